/* harness_rounds.h: the figures that a benchmark harness gave in the rounds of `bench`, and what
 * follows from them. They are compared as `diff` compares results, in pairs by round. */
#ifndef HL_HARNESS_ROUNDS_H
#define HL_HARNESS_ROUNDS_H

#include "analyze/diff/diff.h"
#include "analyze/gate/gate.h"
#include "analyze/runs/bench_result.h"

/* All zero is empty. */
typedef struct {
    hl_view_options view;       /* Chooses the metric. */
    hl_capture sides[HL_SIDES]; /* The runs of each subject, of which there are one or two. */
} hl_harness_rounds;

void hl_harness_rounds_free(hl_harness_rounds *rounds);

/* Appends a copy of what a subject's harness gave in one round. */
void hl_harness_rounds_add(hl_harness_rounds *rounds, size_t subject, const hl_runs *figures);

/* Compares two sides at the result's error rate, and judges `gate`, which has no checks yet.
 * Release `out` whatever happens. */
bool hl_harness_compare(const hl_harness_rounds *rounds, const hl_bench_result *result,
                        hl_gate *gate, hl_diff *out, hl_error *err);

/* As hl_bench_look, for every benchmark of two sides. */
bool hl_harness_look(const hl_harness_rounds *rounds, hl_bench_result *result, hl_looks *looks);

#endif
