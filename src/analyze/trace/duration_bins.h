/* duration_bins.h: a histogram of span durations for each group, which gives percentiles in bounded
 * memory. It is exact until it has very many different durations, and then rounds them by at most
 * 0.2%. */
#ifndef HL_DURATION_BINS_H
#define HL_DURATION_BINS_H

#include "base/map.h"
#include "stats/quantile.h"

typedef struct {
    int64_t duration;
    uint64_t count;
    uint32_t group;
} hl_duration_bin;

/* All zero is empty. */
typedef struct {
    HL_VEC(hl_duration_bin) all;
    hl_map ids;
    bool rounded;
} hl_duration_bins;

void hl_duration_bins_add(hl_duration_bins *bins, uint32_t group, const int64_t *durations,
                          size_t count);

/* The count, p50 and p99 of each of the groups, which the caller frees. Releases the bins. */
hl_spread *hl_duration_bins_finish(hl_duration_bins *bins, size_t groups);

#endif
