/* sort.h: stable sorts of ids and of records, and binary search. qsort is not stable, and qsort_r
 * differs between systems. */
#ifndef HL_SORT_H
#define HL_SORT_H

#include "base/buf.h"

/* Negative when `a` goes first, positive when `b` does, 0 to keep their order. */
typedef int hl_order_fn(const void *context, uint32_t a, uint32_t b);

void hl_sort_ids(uint32_t *ids, size_t count, hl_order_fn *order, const void *context);

/* The ids 0 to count - 1, sorted. The caller frees them. */
uint32_t *hl_sorted_ids(size_t count, hl_order_fn *order, const void *context);

/* Sorts an array of items of `size` bytes. `order` gets the indexes that they have at the start. */
void hl_sort_items(void *items, size_t count, size_t size, hl_order_fn *order, const void *context);
#define HL_SORT(vector, order, context) \
    hl_sort_items((vector).at, (vector).len, sizeof *(vector).at, order, context)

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

/* Defines `static void name(type *items, size_t count)`: a stable merge sort, which is close to
 * linear when the items are nearly in order, as a trace's are. `before` is an expression that says
 * whether *a must come before *b. The functions below are inlined, and so is the comparison. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define HL_DEFINE_SORT(name, type, before)                                      \
    static inline bool name##_before(const void *first, const void *second)     \
    {                                                                           \
        const type *a = first;                                                  \
        const type *b = second;                                                 \
        return before;                                                          \
    }                                                                           \
    static void name(type *items, size_t count)                                 \
    {                                                                           \
        type held;                                                              \
        hl_merge_sort((char *)items, count, sizeof held, name##_before, &held); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

typedef bool hl_before_fn(const void *a, const void *b);

/* Merges the runs on either side of `middle`. Moves only the items of the left run that the right
 * run's first must pass, through `spare`, which grows to hold them. */
__attribute__((always_inline)) static inline void hl_merge_runs(char *items, size_t middle,
                                                                size_t count, size_t size,
                                                                hl_before_fn *before, hl_buf *spare)
{
    const char *right = items + middle * size;
    char *out = items + size * HL_COUNT_LEADING(i, middle - 1, !before(right, items + i * size));
    size_t moved = (size_t)(right - out);
    const char *left = memcpy(hl_buf_reserve_table(spare, moved), out, moved);
    for (const char *left_end = left + moved; left < left_end; out += size) {
        if (right < items + count * size && before(right, left)) {
            memcpy(out, right, size);
            right += size;
        } else {
            memcpy(out, left, size);
            left += size;
        }
    }
}

/* `held` has room for one item. */
__attribute__((always_inline)) static inline void
hl_insertion_sort(char *items, size_t count, size_t size, hl_before_fn *before, void *held)
{
    for (size_t i = 1; i < count; i++) {
        if (!before(items + i * size, items + (i - 1) * size))
            continue;
        memcpy(held, items + i * size, size);
        size_t at = i;
        for (; at && before(held, items + (at - 1) * size); at--)
            memcpy(items + at * size, items + (at - 1) * size, size);
        memcpy(items + at * size, held, size);
    }
}

/* Two runs are merged as soon as both are whole. Items that are nearly in order are then gone
 * through only once, which matters when they are too many for the cache, or for memory. */
__attribute__((always_inline)) static inline void
hl_merge_sort(char *items, size_t count, size_t size, hl_before_fn *before, void *held)
{
    const size_t first_run = 64;
    hl_buf spare = {0};
    for (size_t start = 0; start < count; start += first_run) {
        size_t end = HL_MIN(start + first_run, count);
        hl_insertion_sort(items + start * size, end - start, size, before, held);
        for (size_t run = first_run; run < count && (end == count || !(end & (2 * run - 1)));
             run *= 2) {
            size_t at = start & ~(2 * run - 1);
            if (at + run < end && before(items + (at + run) * size, items + (at + run - 1) * size))
                hl_merge_runs(items + at * size, run, end - at, size, before, &spare);
        }
    }
    hl_buf_free(&spare);
}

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

#endif
