/* variance.h: what a sampled block stands for, and what it adds to the variance of a figure.
 *
 * A stratum that is all of one stack's blocks has no sampling error. One draw cannot show that, but
 * the draws of neighbouring strata can. So samples of one thread and class of sizes that follow
 * each other with the same stack form a *run*, and only the first of a run adds to the variance.
 * This is the successive-difference estimator. For live memory, a freed sample cuts its run in two.
 */
#ifndef HL_HEAP_VARIANCE_H
#define HL_HEAP_VARIANCE_H

#include "agent/protocol.h"
#include "base/map.h"
#include "measure/record/heap/blocks.h"

/* How many blocks this one stands for, if it was drawn with that weight. */
double hl_heap_copies(const hl_heap_block *block, uint32_t weight);
/* The variance of that number, for a sample that starts a run. */
double hl_heap_variance(double copies);

/* The latest sample of each thread and class. All zero is none. */
typedef struct {
    HL_VEC(hl_heap_block) latest;
    hl_map ids;
    /* Over the samples that were not certain: the sum of their weights, and of weight x interval.
     */
    double weights, intervals;
} hl_heap_series;

/* What a new sample adds to the variances of the bytes and of the blocks that were allocated. */
typedef struct {
    double bytes, blocks;
} hl_heap_variances_added;

/* Takes a sample that is about to join `live`. If it continues a run whose latest sample is still
 * live, the two are linked. `thread` is any id of its thread. */
hl_heap_variances_added hl_heap_series_add(hl_heap_series *series, uint32_t thread,
                                           uint32_t interval, hl_heap_blocks *live,
                                           hl_heap_block *block);

/* Returns the live sample that starts a run now that this one is freed, or null. */
const hl_heap_block *hl_heap_cut_run(hl_heap_blocks *live, const hl_heap_block *freed);

void hl_heap_series_free(hl_heap_series *series);

#endif
