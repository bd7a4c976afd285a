/* logs.h: names the generated code of a recording in progress, from the logs that its runtimes
 * write meanwhile (agent/jit_protocol.h).
 *
 * A sampled address becomes a *place*: one piece of code and an offset in it. So a place stays
 * right when the address is reused, and an interpreted method of the JVM can have one too. */
#ifndef HL_JIT_LOGS_H
#define HL_JIT_LOGS_H

#include "model/profile/profile.h"
#include "read/stacks/jit/code_table.h"
#include "read/stacks/jit/v8_log.h"

typedef struct {
    uint32_t pid;
    int fd;
    bool is_v8;
    int64_t origin_ns; /* As in hl_v8_log_read. */
    hl_buf unread;     /* The start of a record that is still being written. */
} hl_jit_log;

/* All zero follows nothing. */
typedef struct {
    const char *folder; /* The owner sets it. Logs are removed from it as soon as they are open. */
    HL_VEC(hl_jit_log) open;
    hl_map pids;     /* That have had a log. */
    int64_t read_ns; /* When the logs were last read. */
    hl_jit_table table;
    hl_v8_scripts scripts;
} hl_jit_logs;

void hl_jit_logs_free(hl_jit_logs *logs);

/* Reads what has been written since the last call, if that was before `time_ns`. */
void hl_jit_logs_follow(hl_jit_logs *logs, int64_t time_ns);

static inline bool hl_jit_logs_cover(const hl_jit_logs *logs, uint32_t pid)
{
    return hl_map_get(&logs->pids, pid, 0) != HL_NONE;
}

static inline uint64_t hl_jit_place(uint32_t code, uint64_t offset)
{
    return hl_pair(code, (uint32_t)offset);
}

/* Appends the frames of a place, outermost first: always at least one. */
void hl_jit_add_frames(hl_jit_logs *logs, uint64_t place, hl_profile *profile,
                       hl_jit_frames *frames);

/* Adds all of a recording's such frames to the profile, and gives their ids. JavaScript's functions
 * get names that tell them apart. */
void hl_jit_intern_frames(const hl_jit_frames *frames, hl_profile *profile, uint32_t *ids);

#endif
