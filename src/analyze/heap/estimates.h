/* estimates.h: the figures of a heap profile, each with its error. The summary, `top` and `diff`
 * all take theirs from here. docs/reference/heap.md has the formulas. */
#ifndef HL_HEAP_ESTIMATES_H
#define HL_HEAP_ESTIMATES_H

#include "model/profile/heap_metrics.h"
#include "stats/estimate.h"

/* Puts the rows of all of a profile's metrics into groups, such as sites or stacks. */
typedef struct {
    const hl_profile *profile;
    const double *variances;      /* From hl_heap_variances. */
    const uint32_t *group_of_row; /* Below `count`, or HL_NONE to leave the row out. */
    size_t count;
    size_t runs; /* The figures are the means of this many. */
} hl_heap_groups;

/* Each group's figure for a heap metric, and last the total. A variance is NaN if the profile does
 * not show it. A group without rows has one too, and the variances do not add up to the total's.
 * `grain`, unless it is null, gets what one sample weighs. The caller frees the array. */
hl_estimate *hl_heap_estimate(const hl_heap_groups *groups, uint32_t metric, double *grain);

/* Half the width of a figure's 95% interval; NaN if it is unknown. */
double hl_heap_margin(hl_estimate figure);

#endif
