#include "base/sort.h"

#include <string.h>

enum { RUN = 8 };

static void insertion_sort(uint32_t *ids, size_t count, hl_order_fn *order, const void *context)
{
    for (size_t i = 1; i < count; i++) {
        uint32_t id = ids[i];
        size_t at = i;
        for (; at > 0 && order(context, ids[at - 1], id) > 0; at--)
            ids[at] = ids[at - 1];
        ids[at] = id;
    }
}

/* Merges the sorted runs on either side of `middle`. */
static void merge(uint32_t *ids, size_t middle, size_t count, uint32_t *spare, hl_order_fn *order,
                  const void *context)
{
    if (order(context, ids[middle - 1], ids[middle]) <= 0)
        return;
    memcpy(spare, ids, middle * sizeof *ids);
    size_t right = middle;
    for (size_t left = 0, out = 0; left < middle; out++) {
        bool right_first = right < count && order(context, spare[left], ids[right]) > 0;
        ids[out] = right_first ? ids[right++] : spare[left++];
    }
}

void hl_sort_ids(uint32_t *ids, size_t count, hl_order_fn *order, const void *context)
{
    for (size_t at = 0; at < count; at += RUN)
        insertion_sort(ids + at, HL_MIN(count - at, RUN), order, context);
    if (count <= RUN)
        return;
    uint32_t *spare = hl_realloc(NULL, count, sizeof *spare);
    for (size_t run = RUN; run < count; run *= 2)
        for (size_t at = 0; at + run < count; at += 2 * run)
            merge(ids + at, run, HL_MIN(count - at, 2 * run), spare, order, context);
    free(spare);
}

uint32_t *hl_sorted_ids(size_t count, hl_order_fn *order, const void *context)
{
    uint32_t *ids = HL_NEW(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = (uint32_t)i;
    hl_sort_ids(ids, count, order, context);
    return ids;
}

void hl_sort_items(void *items, size_t count, size_t size, hl_order_fn *order, const void *context)
{
    if (count < 2)
        return;
    uint32_t *ids = hl_sorted_ids(count, order, context);
    char *sorted = HL_NEW(char, count *size);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * size, (char *)items + ids[i] * size, size);
    memcpy(items, sorted, count * size);
    free(sorted);
    free(ids);
}

void hl_leaders_settle(hl_leaders *leaders)
{
    hl_sort_ids(leaders->ids.at, leaders->ids.len, leaders->order, leaders->context);
    leaders->ids.len = HL_MIN(leaders->ids.len, leaders->most);
}

void hl_leaders_offer(hl_leaders *leaders, uint32_t id)
{
    /* Once some were dropped, the last one that was kept is the one to beat. */
    bool has_bar = leaders->offered++ > leaders->ids.len;
    if (has_bar && leaders->order(leaders->context, leaders->ids.at[leaders->most - 1], id) <= 0)
        return;
    HL_PUSH(leaders->ids, id);
    if (leaders->ids.len / 2 > leaders->most)
        hl_leaders_settle(leaders);
}
