/* quantile.h: percentiles by nearest rank, so that each is one of the values. */
#ifndef HL_QUANTILE_H
#define HL_QUANTILE_H

#include "base/mem.h"

/* The index, in ascending order, of the ceil(count * per_mille / 1000)-th smallest. */
static inline size_t hl_nearest_rank(size_t count, unsigned per_mille)
{
    size_t rank = (count * per_mille + 999) / 1000;
    return rank ? rank - 1 : 0;
}

/* Leaves the value of that rank, counted from 0, at `rank`, with none smaller after it. */
int64_t hl_select_rank(int64_t *values, size_t count, size_t rank);

/* In linear time. Reorders `values`, of which there is at least one. */
int64_t hl_percentile(int64_t *values, size_t count, unsigned per_mille);

typedef struct {
    size_t count;
    __extension__ __int128 sum;
    int64_t p50, p99, max;
} hl_spread;

/* Reorders `values`. With none, all is 0. */
hl_spread hl_spread_of(int64_t *values, size_t count);

/* Turns a double's bits into an integer that sorts as the double does, and back. */
static inline int64_t hl_orderable_bits(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

#endif
