/* rerun.h: how far a rerun of the same code might have moved, where the two sides did not run in
 * turns and so no test can measure it. The other rows of the comparison serve as controls: a change
 * of code moves few of them, and a busy machine moves most, each by a different amount.
 *
 * All figures are logarithms of ratios. An allowance is the half width of a further 95% interval.
 * docs/internals/statistics.md has the formulas, and bench/diff_calibration.py checks the
 * constants. */
#ifndef HL_RERUN_H
#define HL_RERUN_H

#include "base/mem.h"

/* In which order the runs of the two sides were taken. */
typedef enum {
    HL_ORDER_UNKNOWN,
    HL_IN_BLOCKS, /* Mostly one side, and then the other. */
    HL_IN_TURNS,
} hl_run_order;

/* When a run was taken, in nanoseconds. If that is unknown, `to` is not after `from`. */
typedef struct {
    int64_t from, to;
    bool is_base;
} hl_run_time;

/* Going by the date of the run's file, which is 0 if unknown. */
hl_run_time hl_run_time_of_file(int64_t written_ns, bool is_base);

/* Sorts the runs. The order is unknown unless each side has two or more, and none overlap. */
hl_run_order hl_order_of_runs(hl_run_time *runs, size_t count);

/* The allowance for a move of all rows alike, which no control can tell from a change of all the
 * code. It is 21%, so that a rise of 50% is surely one of more than 20%. */
#define HL_COMMON_ALLOWANCE 0.19
/* The least allowance with one run a side. */
#define HL_LEAST_ALLOWANCE 0.03

typedef struct {
    double shift;    /* log(new / base) */
    double variance; /* Of the shift by chance alone, as from sampling. */
    double weight;   /* Positive. */
    double spread;   /* The standard deviation of its repeats; NaN if there are none. */
} hl_control;

/* What the controls show of the machine. Sizes are typical ones, which leave out the control that
 * is furthest off, since that may be the change itself. */
typedef struct {
    size_t count;
    double common; /* The median shift; of two, that nearer to 0. */
    double moved;  /* How far they are from 0, beyond chance. */
    double uneven; /* How far they are from `common`, beyond chance. */
    double unrest; /* `uneven` with chance left in, and less if there are over four controls. */
    double tail;   /* `moved`, or of many controls about the third largest distance from 0. */
    double second_rise, second_fall; /* The second largest each way; at least 0. */
    double scatter;      /* The weighted standard deviation of all shifts, beyond chance. */
    double spread;       /* Of those that have one; otherwise NaN. */
    double worst_spread; /* The largest, up to three times the next: one may always be erratic. */
    double widest; /* The largest spread as a multiple of their median; infinite if unknown. */
} hl_rerun_signs;

hl_rerun_signs hl_rerun_signs_of(const hl_control *controls, size_t count);

/* The most of a total's change that the controls can put down to the machine. */
double hl_allowance_for_all_parts(const hl_rerun_signs *signs);
/* For the total of a profile or trace. `spread` is its relative standard deviation within a run,
 * and `apart` the share of it that ran in phases, each with one part alone. */
double hl_allowance_for_total(const hl_rerun_signs *signs, double spread, double apart);
/* For one of its parts, beside the common move. */
double hl_allowance_for_part(const hl_rerun_signs *signs, double apart);
/* Code that is bound by the cache can take twice as long in one phase while the others stand still.
 * This is the least size at which a part's `shift` can be significant. If `apart` is not known, a
 * few parts are taken as phases, unless they stood stiller than real ones do. */
double hl_threshold_for_part(const hl_rerun_signs *signs, double shift, double apart,
                             bool apart_is_known);
/* The least allowance for a total, for the same reason. */
double hl_least_allowance_for_total(const hl_rerun_signs *signs, double apart, bool apart_is_known);
/* Another, with several runs a side. */
double hl_allowance_for_few_phases(const hl_rerun_signs *signs, double apart);
/* For a benchmark of a suite or for their mean, with several runs a side. */
double hl_allowance_for_benchmark(const hl_rerun_signs *signs);

/* With one run a side whose repeats vary by `spread`. What moves one repeat can move a whole run,
 * however many repeats that has. */
double hl_allowance_for_repeats(double spread);

/* The root mean square of two sides' `spread`. */
double hl_spread_of_sides(const hl_rerun_signs *one, const hl_rerun_signs *other);

/* How much worse than it is a benchmark's best repeat may look on one side, which would raise the
 * shift if `is_rise`. The controls of `side` and `other` are the shifts between best repeats, each
 * with the spreads of its own run. `gap` is from the best repeat to the end of the best third: a
 * best time that others confirm was hardly disturbed. `other_spread` is this benchmark's own, on
 * the other side. */
double hl_allowance_for_best(const hl_rerun_signs *side, const hl_rerun_signs *other, bool is_rise,
                             double gap, double other_spread, double repeats);

/* For a benchmark that ran only once on a side, or for the mean of such, where the controls are all
 * there is. */
double hl_allowance_without_repeats(const hl_rerun_signs *signs, bool is_mean);

/* With several runs a side that vary by `spread`. `from_controls` is one of those above. */
double hl_allowance_between_runs(const hl_rerun_signs *signs, double from_controls, double spread,
                                 hl_run_order order);

#endif
