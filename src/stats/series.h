/* series.h: what stands out in a series of durations: spikes, a slow start, and drift. */
#ifndef HL_SERIES_H
#define HL_SERIES_H

#include "base/mem.h"

void hl_sort_reals(double *values, size_t count);

/* With an even count, the mean of the middle two; with none, NaN. Sorts `values`. */
double hl_median(double *values, size_t count);

/* By nearest rank, in linear time. There is at least one value. */
double hl_percentile_of_reals(const double *values, size_t count, unsigned per_mille);

/* A value is judged against this many around it, itself included. Their median follows a step in
 * the level at once, and ignores up to half as many spikes in a row. */
enum { HL_NEIGHBOURHOOD = 15 };

/* The first index of the neighbourhood of `at`, which stays inside the series. */
static inline size_t hl_neighbourhood_of(size_t at, size_t count)
{
    size_t first = at - HL_MIN(at, (size_t)HL_NEIGHBOURHOOD / 2);
    return HL_MIN(first, count - HL_MIN(count, (size_t)HL_NEIGHBOURHOOD));
}

/* Sets each of `typical` to the median of that value's neighbourhood. */
void hl_running_median(const double *values, size_t count, double *typical);

typedef struct {
    double noise; /* The standard deviation of value / typical, judged so that spikes add none. */
    double limit; /* A spike is more than this many times its typical value. Can be infinite. */
} hl_spike_rule;

/* The limit lies this many `deviations` up, and at least HL_LEAST_SPIKE. */
#define HL_LEAST_SPIKE 0.15
hl_spike_rule hl_spike_rule_for(const double *values, const double *typical, size_t count,
                                double deviations);

/* The higher of the medians of the half neighbourhoods before and after `at`. A value at the edge
 * of a noisy step can pass for a spike, but does not stand out from this. */
double hl_higher_side(const double *values, size_t count, size_t at);

/* How many values at the start are a warm-up: the first would be a spike beside the median of the
 * series, all are above its noise, and they are at most a third of it. */
size_t hl_warm_up_length(const double *values, size_t count, hl_spike_rule rule);

typedef struct {
    size_t from;   /* Where the level leaves that of the start; `count` if there is no drift. */
    double change; /* The level at the end / that at the start - 1. */
} hl_drift;

/* Finds a lasting move of 5% or more, gradual or sudden, that is well beyond the moves between
 * neighbouring parts of the series. */
hl_drift hl_drift_of(const double *values, size_t count);

#endif
