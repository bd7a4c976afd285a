/* heap_metrics.h: the metrics of heap profiles, whoever recorded them, and their sampling error.
 *
 * A heap recording stores the variance of a metric NAME as the metric NAME_variance. Variances add
 * up as weights do, so they survive filters, merges and other tools. People are never offered one.
 */
#ifndef HL_HEAP_METRICS_H
#define HL_HEAP_METRICS_H

#include "model/profile/profile.h"

typedef enum {
    HL_HEAP_ALLOCATED,   /* Bytes. */
    HL_HEAP_BLOCKS,      /* How many were allocated. */
    HL_HEAP_AT_PEAK,     /* Bytes. */
    HL_HEAP_AT_END,      /* Bytes. */
    HL_HEAP_SHORT_LIVED, /* Blocks that were freed within HL_SHORT_LIFE_NS. */
    HL_HEAP_RECORDED,    /* The number of those above, which are the ones that hotlap records. */
    HL_HEAP_BLOCKS_AT_END = HL_HEAP_RECORDED,
    HL_HEAP_FIGURES, /* Also stands for a metric that is none of these. */
} hl_heap_figure;

#define HL_SHORT_LIFE_NS 1000000
#define HL_VARIANCE_SUFFIX "_variance"

/* As hotlap and Go name it. */
const char *hl_heap_figure_name(hl_heap_figure figure);

static inline bool hl_heap_figure_is_size(hl_heap_figure figure)
{
    return figure == HL_HEAP_ALLOCATED || figure == HL_HEAP_AT_PEAK || figure == HL_HEAP_AT_END;
}

hl_heap_figure hl_heap_figure_of(hl_str metric, hl_str unit);
hl_heap_figure hl_heap_figure_of_metric(const hl_profile *profile, uint32_t metric);

/* The metric that holds this one's variance, or HL_NONE. */
uint32_t hl_variance_metric(const hl_profile *profile, uint32_t metric);
bool hl_metric_is_variance(const hl_profile *profile, uint32_t metric);

/* For each row, the variance of its weight as an estimate of the true figure. It is NaN if the row
 * is of no heap metric, or if the profile does not show it. The caller frees the array. */
double *hl_heap_variances(const hl_profile *profile);

#endif
