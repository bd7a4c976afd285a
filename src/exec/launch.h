/* launch.h: starting a program many times, with as little as possible between the two readings of
 * the clock. For a helper that runs once, see process.h. */
#ifndef HL_LAUNCH_H
#define HL_LAUNCH_H

#include <sys/types.h>

#include "exec/confine.h"

/* A process group. What its programs leave running lives until it is closed or hotlap ends, even
 * by SIGKILL. An interrupt (io/signals.h) or a time limit kills all of it. */
typedef struct hl_launcher hl_launcher;

bool hl_launcher_open(hl_launcher **out, hl_error *err);
/* Null passes. */
void hl_launcher_close(hl_launcher *launcher);

enum { HL_EXIT_CODES = 256 };

typedef enum {
    HL_OUTPUT_NULL,    /* Standard error is kept for the message, here and unless shown. */
    HL_OUTPUT_PIPE,    /* Read and dropped: some programs do less work for /dev/null. */
    HL_OUTPUT_INHERIT, /* Both streams are hotlap's own. */
    HL_OUTPUT_FILE,
    HL_OUTPUT_KEPT, /* With standard error. */
} hl_output;

typedef struct {
    const char *const *argv;        /* Ends with null. argv[0] is a path, not looked up. */
    const char *const *environment; /* Null for hotlap's own. */
    const char *folder;             /* Null for the current one. */
    const char *input;              /* A file, or null for none. */
    hl_output output;
    const char *output_path;
    int64_t timeout_ns;    /* 0 for no limit. */
    bool shielded;         /* From the first interrupt: for what must not be left half done. */
    bool may_fail;         /* Any exit status will do, or with `tolerated` those that it marks. */
    const bool *tolerated; /* Null, or HL_EXIT_CODES flags. */
    /* Optional, with HL_OUTPUT_PIPE: reads `output` while the program runs. It returns false once
     * the program has ended, and true to have it stopped, which is then no failure. */
    bool (*attend)(void *attendant, pid_t program, pid_t group, int output);
    void *attendant;
    const hl_confinement *confinement; /* Null for none. It needs a `folder`. */
} hl_launch_request;

/* Times and memory cover the descendants that the program waited for. */
typedef struct {
    double wall_s, user_s, system_s;
    double peak_bytes; /* Of the largest process; see hl_peak_floor in machine.h. */
    int exit_code;     /* 128 plus the number of a fatal signal. */
    bool timed_out;
} hl_launch_result;

/* The error says how the program ended and what it last printed, and does not name it. */
bool hl_launch(hl_launcher *launcher, const hl_launch_request *request, hl_launch_result *out,
               hl_error *err);

/* The end of what was kept of the last launch's output. Valid until the next call. */
hl_str hl_launcher_printed(hl_launcher *launcher);

#endif
