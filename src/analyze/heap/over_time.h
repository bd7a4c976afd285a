/* over_time.h: live memory at the moments of a heap profile's history, and the sites that only
 * grow. A profile without a history has no moments, and so no such sites. */
#ifndef HL_HEAP_OVER_TIME_H
#define HL_HEAP_OVER_TIME_H

#include "analyze/heap/sites.h"

/* The live bytes of each of `count` sites at every moment, followed by those of all sites together.
 * Site `sites[s]` at moment m is item s * moments + m. The caller frees the array. */
double *hl_heap_live_bytes(const hl_heap_sites *heap, const uint32_t *sites, size_t count);

/* The sites by the most that each held at any moment, largest first. Those that allocated under 1%
 * of the peak in all are left out. The caller frees them. */
hl_ids hl_heap_rank_by_most_held(const hl_heap_sites *heap);

typedef struct {
    uint32_t site;
    double most_bytes;
    double bytes_per_s; /* From the start to when it held most. */
} hl_heap_growth;

typedef HL_VEC(hl_heap_growth) hl_heap_growths;

/* Largest first. docs/reference/heap.md has the rule. The caller frees them. */
hl_heap_growths hl_heap_find_growth(const hl_heap_sites *heap);

#endif
