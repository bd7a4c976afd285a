/* checks.h: what each command puts before the gate. */
#ifndef HL_GATE_CHECKS_H
#define HL_GATE_CHECKS_H

#include "analyze/diff/diff.h"
#include "analyze/gate/gate.h"
#include "analyze/runs/bench_result.h"
#include "analyze/runs/trends.h"

/* Adds the total, or the geometric mean and each benchmark. With `mean_only` the benchmarks are
 * advisory, except those that the mean cannot include because they rose from 0. */
void hl_diff_add_checks(const hl_diff *diff, bool mean_only, hl_gate *gate);

/* Adds the failed runs that the filters keep, and the damage, of the capture of one file. */
void hl_capture_add_checks(const hl_capture *capture, const char *file, const hl_view_options *view,
                           hl_gate *gate);

/* A file of a folder or list. */
typedef struct {
    hl_str path;
    hl_str unpacked; /* The path without the ending of a compression. */
    bool was_read;
} hl_gate_file;

/* Adds the files that were left out as unreadable, if they look like lost results. */
void hl_unread_files_add_checks(const hl_gate_file *files, size_t count, hl_gate *gate);

/* Adds each command's failed runs, and its comparison with its base. */
void hl_bench_add_checks(const hl_bench_result *result, hl_gate *gate);

typedef struct {
    const char *commit; /* The one to judge; null for the last. */
    /* A regression trips the gate if it became sure in so many last commits; 0 for the default. */
    size_t recent;
    const char *arch;     /* Whose results were just added, which may be ""; null if none were. */
    const char *accepted; /* Regressions up to this commit are intended. It may be null. */
    const char *cut_file; /* The history's name if its last line is unreadable; else null. */
} hl_history_question;

/* Whether a history with a gate takes this series. The time of a run that stopped early would make
 * the commit that mends it look slow. */
bool hl_gate_admits(const hl_run_table *table, const hl_run_series *series);

/* Adds each series' last value and its standing regressions. The trends were found with a limit. */
bool hl_history_add_checks(const hl_trends *trends, const hl_history_question *question,
                           hl_gate *gate, hl_error *err);

#endif
