/* process.h: running another program, which ends when hotlap does. */
#ifndef HL_PROCESS_H
#define HL_PROCESS_H

#include "base/base.h"
#include "base/observer.h"
#include "exec/confine.h"

typedef struct {
    const char *const *argv;     /* Ends with null. argv[0] is a path, not looked up. */
    int64_t timeout_ms;          /* 0 for no limit. */
    const hl_observer *observer; /* Told `activity` while the program runs. */
    const char *activity;
    bool shows_output; /* All that it prints goes to hotlap's standard error. */

    bool echoes;                    /* What the two buffers below get goes there too. */
    const char *name;               /* What errors call it; null for argv[0]. */
    const char *folder;             /* Null for the current one. */
    const char *const *environment; /* Null for hotlap's own; see hl_environment_with. */
    hl_buf *output;                 /* If given, all of its standard output is appended here. */
    hl_buf *errors;                 /* Likewise its standard error. It may be the same buffer. */
    int *exit_status;               /* If given, gets the status, or -1 if it did not exit. */

    /* It gets hotlap's own three streams, except a terminal as input: a process group in the
     * background cannot read one. */
    bool inherits_streams;
    int64_t linger_ms;   /* How long what it leaves running may take to end by itself. */
    int64_t grace_ms;    /* Between SIGTERM and SIGKILL; 0 for SIGKILL alone. */
    bool *had_leftovers; /* If given, is set when something outlasted `linger_ms`. */

    /* Texts, ending with null. If it prints one, the run fails with that line. */
    const char *const *alarms;

    const hl_confinement *confinement; /* Null for none. It needs a `folder`. */
} hl_process_request;

/* Runs the program with no input and, unless asked, with its output kept from the terminal, then
 * ends whatever it left running. Unless it exits with 0, the error holds how it ended and what it
 * last printed.
 */
bool hl_process_run(const hl_process_request *request, hl_error *err);

/* The environment `base`, or with null hotlap's own, after `changes`, which end with null:
 * NAME=VALUE sets a variable, and NAME removes it. The last change to a name wins. The texts are
 * not copied. */
const char *const *hl_environment_from(hl_arena *arena, const char *const *base,
                                       const char *const *changes);

static inline const char *const *hl_environment_with(hl_arena *arena, const char *const *changes)
{
    return hl_environment_from(arena, NULL, changes);
}

/* The variables by which git tells a hook of its repository and index. Remove them for a program
 * that runs in another tree, or its git would work on the user's. The list ends with null. */
extern const char *const hl_git_variables[];

bool hl_is_program(const char *path);

/* Looks for `name` on the PATH of `environment`, which may be null for hotlap's own. Null if it is
 * not there. */
const char *hl_find_program(hl_arena *arena, const char *const *environment, const char *name);

/* The variable's value in `environment`, or with null in hotlap's own. Null if it is not set. */
const char *hl_environment_value(const char *const *environment, hl_str name);

/* Rounds up, since a limit of 0 is none. */
static inline int64_t hl_limit_ms(int64_t ns)
{
    return (ns + 999999) / 1000000;
}

#endif
