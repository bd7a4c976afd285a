/* python.h: puts a sample's Python frames among its native ones, and hides the interpreter's. */
#ifndef HL_PERF_PYTHON_H
#define HL_PERF_PYTHON_H

#include "read/stacks/perf/code.h"
#include "symbol/python/stack.h"

/* Has the Python stacks of samples that do not carry their own. The result, which is empty for a
 * sample that it does not know, lasts until the next call. */
typedef struct {
    hl_perf_python_stack (*find)(void *context, uint32_t tid, uint64_t time);
    void *context;
} hl_python_source;

/* All zero is ready. */
typedef struct {
    hl_python_source source; /* The owner may set these two. */
    bool keeps_interpreter;

    /* Counts of samples in Python. */
    uint64_t unread, cut;
    uint64_t moved, without_native; /* Read after the thread ran on; of those, in native code. */
    uint64_t unwatched;             /* Nothing looked for their frames. */
    struct {
        uint64_t samples;
        uint8_t minor;
    } refused[HL_PYTHON_SUPPORT_COUNT];

    hl_ids module_roles, site_roles;
    hl_ids roles, places; /* Of one sample. */
    hl_perf_steps merged;
} hl_perf_python;

/* Rewrites `steps`, which are innermost first. Says whether they now reach the thread's first
 * Python frame. */
bool hl_perf_python_merge(hl_perf_python *python, hl_perf_code *code,
                          const hl_perf_process *process, const hl_perf_record *record,
                          hl_perf_steps *steps);
void hl_perf_python_free(hl_perf_python *python);

/* Sets `frames[i]` to the profile's frame for `sites[i]`, which are those of HL_MODULE_PYTHON. Call
 * it when the profile has its native frames, whose names it avoids. */
void hl_perf_python_frames(const hl_perf_code *code, const hl_ids *sites, hl_profile *profile,
                           uint32_t *frames);

/* Whether the file is named as an interpreter or its library is. */
bool hl_is_python_binary(hl_str path);
/* The same, or as an extension module is. */
bool hl_may_be_of_python(hl_str path);

#endif
