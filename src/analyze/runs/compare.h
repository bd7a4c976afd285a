/* compare.h: the one comparison of two sets of measurements. `diff`, `bench`, `board`, A/B phases
 * and `pgo` all call it, so the same data gets the same answer. It reads from the labels how the
 * measurements were taken, and stats/compare.h does the arithmetic. docs/internals/statistics.md
 * has the rules. */
#ifndef HL_RUNS_COMPARE_H
#define HL_RUNS_COMPARE_H

#include "analyze/runs/series.h"
#include "stats/compare.h"

/* The least change that counts, unless the user gives another. */
#define HL_DEFAULT_MARGIN 0.01

/* One side of a benchmark: its series from each file that has it. */
typedef struct {
    const hl_run_series *at;
    size_t len;
} hl_series_list;

/* One benchmark. The caller sets the sides, and hl_compare_runs sets the rest. */
typedef struct {
    hl_series_list base, new; /* If one is empty, the outcome has only the other's mean. */
    hl_samples samples;       /* The numbers that were compared, and how they were taken. */
    bool with_overhead;       /* Too little was left of some value without it. */
    hl_outcome outcome;
    hl_verdict verdict;
} hl_match;

static inline bool hl_match_has_both_sides(const hl_match *match)
{
    return match->base.len && match->new.len;
}

typedef struct {
    double margin;      /* The least change that counts, as a fraction. */
    double noise;       /* A fraction that replaces the allowance for reruns; NaN for none. */
    hl_run_order order; /* Of the files, where both sides have several. */
    double error_rate;  /* Of an interval over rounds; 0 for the measurements' own, or else 5%. */
    bool skips_p;       /* For a caller that needs only intervals, and many of them. */
    bool shares_rounds; /* The sides' files number the same rounds. */
} hl_compare_options;

typedef struct {
    hl_suite_outcome suite; /* The geometric mean of the benchmarks. */
    hl_compare_rules rules; /* What the metric turned out to be like. */
} hl_runs_comparison;

/* Benchmarks serve as each other's controls, so give all that were measured together, and at least
 * one. They have one metric. Times in several units are converted to that of the first series. The
 * samples live in `arena`. */
hl_runs_comparison hl_compare_runs(hl_match *matches, size_t count,
                                   const hl_compare_options *options, hl_arena *arena);

/* hl_compare_runs for one benchmark. A series without values counts as an empty side. */
hl_match hl_compare_series(hl_run_series base, hl_run_series new, const hl_compare_options *options,
                           hl_arena *arena);

/* The change of a whole suite, where every round ran all of its benchmarks on both sides. A round's
 * pair is the geometric mean of each side, so no benchmark outweighs another. The matches have been
 * compared. */
hl_change hl_compare_round_means(const hl_match *matches, size_t count, double error_rate);

/* For a caller that runs rounds and looks at them as stats/paired.h plans: whether more rounds
 * would add little. That takes a verdict, a sharp interval, and all of it on one side of `gate`,
 * which is a rise as a fraction, or NaN. */
bool hl_match_is_settled(const hl_match *match, double margin, double gate);

#endif
