/* sort.h: a stable sort of ids. qsort is not stable, and qsort_r differs between systems. */
#ifndef HL_SORT_H
#define HL_SORT_H

#include "base/mem.h"

/* Negative when `a` goes first, positive when `b` does, 0 to keep their order. */
typedef int hl_order_fn(const void *context, uint32_t a, uint32_t b);

void hl_sort_ids(uint32_t *ids, size_t count, hl_order_fn *order, const void *context);

/* The ids 0 to count - 1, sorted. The caller frees them. */
uint32_t *hl_sorted_ids(size_t count, hl_order_fn *order, const void *context);

#endif
