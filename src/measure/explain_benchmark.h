/* explain_benchmark.h: the functions behind the change of one benchmark, from profiles of its whole
 * harness.
 *
 * A harness does as much work as fits its time, so the totals of its profiles say nothing. But a
 * function's share of the samples under the benchmark, times the benchmark's time for an iteration,
 * is that function's time in an iteration. */
#ifndef HL_EXPLAIN_BENCHMARK_H
#define HL_EXPLAIN_BENCHMARK_H

#include "analyze/runs/explanation.h"

/* `captures` are `each` profiles of the base and then as many of the new side, whose first metric
 * is CPU time in nanoseconds; their weights get scaled. `row` is the benchmark's in `figures`.
 * Release `out` whatever happens. */
bool hl_explain_benchmark(hl_capture *captures, size_t each, const hl_diff *figures, size_t row,
                          hl_explanation *out, hl_error *err);

#endif
