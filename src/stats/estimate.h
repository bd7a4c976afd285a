/* estimate.h: figures with their uncertainty, and tests of the difference between two. */
#ifndef HL_ESTIMATE_H
#define HL_ESTIMATE_H

#include "stats/change.h"

typedef struct {
    double value;
    double variance; /* Of `value` itself, not of one observation. NaN if it is unknown. */
    double dof;      /* The degrees of freedom of `variance`; infinite if that comes from theory. */
} hl_estimate;

/* Of independent values, of which there is at least one. */
hl_estimate hl_mean_of(const double *values, size_t count);
/* Its variance over its square is that of the mean logarithm. Unless all values are positive, it
 * is the plain mean. */
hl_estimate hl_geometric_mean_of(const double *values, size_t count);

/* The median of independent values, of which there is at least one. Its variance comes from the
 * ranks that bound its 95% interval, and so holds for any distribution. Reorders `values`. */
hl_estimate hl_median_of(int64_t *values, size_t count);

/* Into how many blocks to cut a series whose neighbours are alike, so that the blocks' means are
 * nearly independent. Value `i` is in block `i * blocks / count`. */
size_t hl_block_count(size_t count);
enum { HL_MOST_BLOCKS = 10 };

/* a + weight * b, for independent estimates, with Welch-Satterthwaite degrees of freedom. */
hl_estimate hl_estimate_add(hl_estimate a, hl_estimate b, double weight);

/* A shift is log(new / base). Its value is NaN unless both are positive. */
hl_estimate hl_shift_between(hl_estimate base, hl_estimate new);

/* The mean of the values from `base_count` on, less that of those before, at equal `covariate`: an
 * analysis of covariance, for four values or more. One value's variance is taken as at least
 * `least_variance`. The covariate must vary within a side. */
hl_estimate hl_adjusted_difference(const double *values, const double *covariate, size_t base_count,
                                   size_t count, double least_variance);

/* Half the width of the 95% interval. `assumed` is the half width of a further, normal error that
 * the data cannot show, and the two combine as √(a² + b²). */
double hl_half_width(hl_estimate estimate, double assumed);
hl_change hl_change_of_shift(hl_estimate shift, double assumed);
/* The level at which such an interval just holds 0. It is 1 if the variance is unknown. */
double hl_p_value(hl_estimate difference, double assumed);

/* Replaces p-values with Benjamini and Hochberg's: of those at or under a level, that share is
 * expected to be false at most. A NaN stands for no test, and stays. */
void hl_adjust_p_values(double *p, size_t count);

#endif
