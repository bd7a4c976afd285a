/* paired.h: comparing values that were measured in pairs, and when to look at them.
 *
 * If the order within each pair is drawn by lot and the two sides do not differ, the logarithm of
 * a pair's ratio is as likely positive as negative, whatever else the machine does. The signed-rank
 * interval needs no more than that, and stays narrow when some pairs are far off. */
#ifndef HL_PAIRED_H
#define HL_PAIRED_H

#include "stats/change.h"

#define HL_ERROR_RATE 0.05

/* The Hodges-Lehmann estimate of the log-ratios with Wilcoxon's interval, which misses the truth
 * at most `error_rate` of the time. Where the pairs are too few for ranks to promise that (under
 * six, at 5%), it is hl_change_paired_mean. */
hl_change hl_change_paired(const double *base, const double *new, size_t count, double error_rate);

/* The mean log-ratio with Student's interval. Both need positive values. */
hl_change hl_change_paired_mean(const double *base, const double *new, size_t count,
                                double error_rate);

/* Planned looks at a growing sample. The early looks share at most half of HL_ERROR_RATE and the
 * last look gets all that is left, so whichever interval ends the run is a 95% one. All zero is the
 * start. */
typedef struct {
    size_t taken, next_count;
    double spent;
} hl_looks;

/* The error rate for an early look at `count` pairs, which is then spent; 0 if none is due. */
double hl_looks_take(hl_looks *looks, size_t count);

static inline double hl_looks_left(const hl_looks *looks)
{
    return HL_ERROR_RATE - looks->spent;
}

/* Whether the interval is narrow enough to stop for: on either side no more than `margin`, or a
 * fifth of the change. Stopping at the first sign of a change would overstate it. */
bool hl_change_is_sharp(hl_change change, double margin);

#endif
