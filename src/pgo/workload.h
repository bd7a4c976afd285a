/* workload.h: a command that exercises a program, from the command line or a suite file. */
#ifndef HL_WORKLOAD_H
#define HL_WORKLOAD_H

#include "base/observer.h"
#include "exec/confine.h"
#include "exec/words.h"
#include "measure/suite.h"

typedef struct {
    const char *name;               /* Any text, and no two alike. */
    const char *command;            /* For sh. */
    const char *setup;              /* Runs before each attempt and trains nothing; or null. */
    const char *folder;             /* Null for the current one. */
    const char *const *environment; /* Changes, as for hl_environment_with; or null. */
    double weight;                  /* 0 counts as 1. */
    int64_t timeout_ms;             /* For the command alone; 0 for none. */
    const char *recipe; /* The workload in words that hold on every machine; null for `command`. */
    const hl_confinement *confinement; /* Null for none. It needs a `folder`. */
} hl_workload;

typedef HL_VEC(hl_workload) hl_workloads;

#define HL_BETWEEN_WORDS " \t\n;&|()<>=\"'"

/* `line` with `new` for each `path` that is whole: a word, or the folder of one. */
const char *hl_with_path(hl_arena *arena, const char *line, const char *path, const char *new);

/* Puts `binary`, which may be null, for each {} in the workload's commands. */
bool hl_workload_bind(hl_workload *workload, const char *binary, hl_arena *arena, hl_error *err);

/* Appends the suite's workloads, less those of weight 0. They run under the `variant` of that name,
 * or with null under the only one. `has_binary` says that {} stands in for the variants. */
bool hl_workloads_of_suite(hl_suite *suite, const char *variant, bool has_binary,
                           const hl_observer *observer, hl_workloads *out, hl_error *err);

/* Appends the absolute paths of the programs that words of the command name. */
void hl_workload_programs(const hl_workload *workload, hl_arena *arena, hl_paths *out);

/* Whether a word of the command names the file at `path`. */
bool hl_workload_names(const hl_workload *workload, const char *path, hl_arena *arena);

/* Runs the setup, then the command with `changes` to its environment. `output`, which may be null,
 * gets what the command prints. A complaint of a profiling runtime is a failure. */
bool hl_workload_run(const hl_workload *workload, const char *const *changes, bool shows_output,
                     hl_buf *output, const hl_observer *observer, hl_error *err);

#endif
