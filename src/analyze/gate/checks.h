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

/* Adds each command's failed runs, and its comparison with its base. */
void hl_bench_add_checks(const hl_bench_result *result, hl_gate *gate);

typedef struct {
    size_t recent;    /* A regression trips the gate if it became sure in so many last commits. */
    const char *arch; /* Whose results were just added, which may be ""; null if none were. */
    const char *accepted; /* Regressions up to this commit are intended. It may be null. */
} hl_history_question;

/* Adds each series' last value and its standing regressions. The trends were found with a limit. */
bool hl_history_add_checks(const hl_trends *trends, const hl_history_question *question,
                           hl_gate *gate, hl_error *err);

#endif
