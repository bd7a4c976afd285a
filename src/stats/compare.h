/* compare.h: the comparison of two sets of measurements, for one benchmark or for a suite of them.
 * It sees numbers and how they were taken, and nothing of where they came from:
 * analyze/runs/compare.h gets those from measurements. */
#ifndef HL_COMPARE_H
#define HL_COMPARE_H

#include "stats/estimate.h"
#include "stats/rerun.h"

/* Values that are independent, or nearly so. */
typedef struct {
    const double *values;
    size_t count; /* At least 1. */
    /* If only a summary is known, the one value is the median of this many, whose standard
     * deviation is `variation` times their mean. Otherwise both are 0. */
    double stands_for, variation;
} hl_sample;

typedef enum {
    HL_AS_REPEATS, /* A side's values are of one run, or follow each other within one session. */
    HL_AS_RUNS,    /* Each value is of a run of its own. */
    HL_AS_PHASES,  /* Each is of a stretch of one run, in which the sides took turns. */
    HL_AS_PAIRS,   /* Values with the same index were taken side by side, and are all positive. */
} hl_design;

/* One benchmark. */
typedef struct {
    hl_sample base, new;
    hl_design design;
    double error_rate; /* For the interval of pairs. */
} hl_samples;

typedef struct {
    hl_run_order order; /* Of HL_AS_RUNS. */
    double noise;       /* A fraction that replaces the allowance for reruns; NaN for none. */
    bool more_is_better;
    bool is_steady; /* The machine's speed has no bearing on it, as on bytes allocated. */
    bool is_exact;  /* One measurement is all there is to know. */
    bool skips_p;   /* Every p is NaN, which saves most of the time. */
} hl_compare_rules;

typedef struct {
    hl_estimate base, new; /* Geometric means; the variance is NaN for a single measurement. */
    hl_change change;      /* Without an interval where the data shows nothing of its noise. */
    double p;              /* Not adjusted for the number of benchmarks; NaN if there is no test. */
    double allowance;      /* The part of the half width that is for reruns, as a logarithm. */
    double unconfirmed;    /* The part of |log(new / base)| that the best repeats do not show. */
} hl_outcome;

/* What a suite shows of the machine, as logarithms. */
typedef struct {
    double moved;  /* How far the best repeats moved: the `tail` of hl_rerun_signs. */
    double spread; /* The typical standard deviation of a benchmark's repeats; 0 if none. */
} hl_unsteadiness;

typedef struct {
    /* Of the `compared` benchmarks that are positive on both sides. It has no p. */
    hl_outcome mean;
    size_t compared;
    hl_unsteadiness machine;
} hl_suite_outcome;

/* The geometric mean of a sample, with its variance. */
hl_estimate hl_sample_mean(hl_sample sample);

/* Fills `each` with an outcome for every benchmark. They serve as each other's controls, so give
 * all that were measured together. */
hl_suite_outcome hl_compare(const hl_samples *benchmarks, size_t count,
                            const hl_compare_rules *rules, hl_outcome *each);

#endif
