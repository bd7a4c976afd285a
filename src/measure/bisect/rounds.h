/* rounds.h: the rounds of a bisection, which are run, or else replayed from the journal. */
#ifndef HL_BISECT_ROUNDS_H
#define HL_BISECT_ROUNDS_H

#include "analyze/bisect/search.h"
#include "measure/bisect/store.h"
#include "measure/runner.h"

/* Times the commit in one place of a trial. */
typedef struct {
    hl_bench_plan plan;
    hl_runner runner;
} hl_lane;

typedef struct {
    const hl_subject_spec *subject;
    double value;
} hl_known_count;

/* Set the first two, and leave the rest zero. */
typedef struct {
    const hl_bench_plan *plan;
    hl_bisect_store *store;

    hl_lane lanes[HL_MOST_IN_TRIAL];
    hl_strings metric;  /* Of a harness, once it has run: its one text. */
    hl_strings figures; /* Likewise its benchmarks; figure N has the id N + 1. */
    bool more_is_better;
    bool knows_shell;
    double shell; /* What its start adds to the metric. */
    HL_VEC(double) values;
    size_t runs;
    HL_VEC(hl_known_count) counts; /* Of simulated instructions, from each subject's first run. */
    unsigned count_doubts;         /* HL_COUNT_ bits, of all runs. */
    bool count_repeated;           /* Some subject has been counted twice. */
} hl_bisect_rounds;

void hl_rounds_free(hl_bisect_rounds *rounds);

/* `key` names the trial's commits. False if the journal's next round is not of those. */
bool hl_rounds_replay(hl_bisect_rounds *rounds, const char *key, size_t count, hl_trial_round *out);

/* Runs each subject of a trial once, in an order drawn by lot. On failure `failed` is the one at
 * fault. The subjects must last as long as `rounds`. */
bool hl_rounds_run(hl_bisect_rounds *rounds, const hl_subject_spec *const *subjects,
                   const hl_trial *trial, hl_trial_round *out, size_t *failed, hl_error *err);

/* Adds a round that was run, or is void, to the journal. */
void hl_rounds_note(hl_bisect_rounds *rounds, const char *key, size_t count,
                    const hl_trial_round *round);

#endif
