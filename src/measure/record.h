/* record.h: sampling a program through perf_event_open or with CPU timers, into a profile that has
 * its names. */
#ifndef HL_RECORD_H
#define HL_RECORD_H

#include "base/observer.h"
#include "exec/confine.h"
#include "model/capture.h"

typedef enum {
    HL_UNWIND_AUTO, /* Frame pointers where the code keeps them, else DWARF. */
    HL_UNWIND_FRAME_POINTERS,
    HL_UNWIND_DWARF,
} hl_unwinding;

typedef enum {
    HL_SAMPLER_AUTO, /* perf events, or where the system refuses them, timers. */
    HL_SAMPLER_PERF,
    HL_SAMPLER_TIMER, /* CPU timers, from an agent that is preloaded into the command. */
} hl_sampler_choice;

/* All zero but `argv` is a usable request. */
typedef struct {
    /* Ends with null; argv[0] is looked up on PATH. It may be null with `pids` or `whole_machine`,
     * and otherwise then only sets how long they are sampled. */
    const char *const *argv;
    const char *const *environment; /* Null for hotlap's own. */
    const char *folder;             /* Null for the current one. */
    /* Files for the command's input, and for both of its outputs, such as "/dev/null". Null leaves
     * it hotlap's own. */
    const char *input, *output;
    size_t runs; /* The command is run this often into one profile, up to a failure. 0 is once. */
    bool keeps_instructions; /* Keep each frame's offset in its binary, for `top --asm`. */
    bool keeps_times;        /* Keep each sample's time, and with several `runs` its run. */

    const uint32_t *pids; /* Running processes to sample. */
    size_t pid_count;
    bool whole_machine;
    int64_t duration_ns; /* Stop after this long, and end the command; 0 for no limit. */

    hl_sampler_choice sampler;
    const char *const *events; /* As `perf list` names them; none for cycles, else cpu-clock. */
    size_t event_count;
    size_t rate_hz; /* 0 for 999. */
    size_t period;  /* A sample for this many events, in place of a rate. */
    bool off_cpu;   /* Sample where threads wait. That is the first metric, in nanoseconds. */
    /* With `off_cpu`: count only the time in which no thread can run, and give it to the wait that
     * ends it. Threads that wait at once then count once, and one that waits for work counts not at
     * all. */
    bool stalls_only;
    /* Sample allocations in place of time. Without an interval, in bytes, one is adapted to the
     * program; 0 takes every allocation. */
    bool heap, has_heap_interval;
    size_t heap_interval;
    hl_unwinding unwinding;
    size_t stack_bytes;      /* Copied with each sample for DWARF; 0 for the default. */
    size_t buffer_bytes;     /* For each processor; 0 for the default. */
    bool addresses;          /* As in hl_read_request. */
    bool interpreter_frames; /* Keep CPython's own native frames among Python's. */
    const hl_observer *observer;
    /* For the command, which then needs a `folder`. Symbols are read by the paths that the command
     * sees, so it must replace no folder. */
    const hl_confinement *confinement;
} hl_record_request;

typedef struct {
    /* Always has a profile, with a metric for each event even if it took no samples. Frames have
     * file, line and start line where the program has debug information. */
    hl_capture capture;
    int exit_code;  /* The command's, or 128 plus the number of a fatal signal. */
    bool timed_out; /* The duration ended it, so `exit_code` is 0. */
} hl_recording;

/* A command that fails is no error here, nor is Ctrl-C: see `exit_code` and hl_interrupted. On
 * success the caller releases `out->capture`. Where the system refuses or has no sampler, the error
 * says what to change. */
bool hl_record(const hl_record_request *request, hl_recording *out, hl_error *err);

/* Whether the system lets this user open perf events at all. */
bool hl_perf_is_allowed(void);

/* Whether the limit on locked memory keeps the kernel's buffers so small that a program with
 * hundreds of busy threads would overflow them. */
bool hl_sampler_buffers_are_small(void);

#endif
