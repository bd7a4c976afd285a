/* sort.h: a stable sort of ids, and binary search. qsort is not stable, and qsort_r differs between
 * systems. */
#ifndef HL_SORT_H
#define HL_SORT_H

#include "base/mem.h"

/* Negative when `a` goes first, positive when `b` does, 0 to keep their order. */
typedef int hl_order_fn(const void *context, uint32_t a, uint32_t b);

void hl_sort_ids(uint32_t *ids, size_t count, hl_order_fn *order, const void *context);

/* The ids 0 to count - 1, sorted. The caller frees them. */
uint32_t *hl_sorted_ids(size_t count, hl_order_fn *order, const void *context);

/* Sorts an array of items of `size` bytes. `order` gets the indexes that they have at the start. */
void hl_sort_items(void *items, size_t count, size_t size, hl_order_fn *order, const void *context);
#define HL_SORT(vector, order, context) \
    hl_sort_items((vector).at, (vector).len, sizeof *(vector).at, order, context)

/* The first `most` of many ids, found without holding or sorting them all. */
typedef struct {
    hl_order_fn *order;
    const void *context;
    size_t most; /* At least 1. */
    hl_ids ids;  /* Those first ones in order, after hl_leaders_settle. The caller frees them. */
    size_t offered;
} hl_leaders;

void hl_leaders_offer(hl_leaders *leaders, uint32_t id);
void hl_leaders_settle(hl_leaders *leaders);

/* For how many `index` below `count` the `condition` holds, given that those come first. */
#define HL_COUNT_LEADING(index, count, condition)                                              \
    __extension__({                                                                            \
        size_t low_ = 0;                                                                       \
        for (size_t high_ = (count); low_ < high_;) {                                          \
            size_t index = low_ + (high_ - low_) / 2; /* NOLINT(bugprone-macro-parentheses) */ \
            if (condition)                                                                     \
                low_ = (index) + 1;                                                            \
            else                                                                               \
                high_ = (index);                                                               \
        }                                                                                      \
        low_;                                                                                  \
    })

#endif
