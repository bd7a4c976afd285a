/* distribution.h: how iteration times are spread. Percentiles are by nearest rank. */
#ifndef HL_DISTRIBUTION_H
#define HL_DISTRIBUTION_H

#include "base/mem.h"

enum { HL_MOST_BINS = 16 };

typedef struct {
    double from_us, to_us; /* An iteration of exactly `to_us` is in the next. */
    size_t iterations;
} hl_iteration_bin;

typedef struct {
    size_t iterations, over_budget;
    double mean_us, min_us, p50_us, p90_us, p99_us, p999_us, max_us;
    /* The means of the slowest 1% and 0.1% of the iterations, their number rounded up. */
    double slowest_1_us, slowest_01_us;
    /* Of one round width, except that one at either end may hold a long tail. */
    hl_iteration_bin bins[HL_MOST_BINS];
    size_t bin_count;
} hl_iteration_distribution;

/* Half a nanosecond of grace keeps rounding from putting an iteration of exactly the budget over
 * it. */
static inline bool hl_is_over_budget(double time_us, double budget_us)
{
    return budget_us > 0 && time_us > budget_us + 0.0005;
}

/* There is at least one time. A budget of 0 is none. */
hl_iteration_distribution hl_iteration_distribution_of(const double *times_us, size_t count,
                                                       double budget_us);

#endif
