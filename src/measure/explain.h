/* explain.h: profiling the commands that `bench` found to differ, in turns. */
#ifndef HL_EXPLAIN_H
#define HL_EXPLAIN_H

#include "analyze/runs/explanation.h"
#include "measure/runner.h"

/* Adds an explanation for each subject that is slower or faster than its base. Call it between the
 * setups and the clean-ups. What goes wrong is a warning, since the timings still stand. */
void hl_explain(hl_runner *runner, const hl_bench_result *result, hl_explanations *out);

#endif
