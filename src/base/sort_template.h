/* sort_template.h: a stable merge sort of large records, which is close to linear when they are
 * nearly in order, as a trace's are. Define these three, then include this file:
 *
 *     HL_SORT_NAME          static void HL_SORT_NAME(HL_SORT_TYPE *items, size_t count)
 *     HL_SORT_TYPE
 *     HL_SORT_BEFORE(a, b)  whether *a must come before *b */
#include <string.h>

#include "base/mem.h"

#define HL_SORT_PASTE(a, b) a##b
#define HL_SORT_JOIN(a, b) HL_SORT_PASTE(a, b)
#define HL_SORT_MERGE HL_SORT_JOIN(HL_SORT_NAME, _merge)

/* Moves only the items of the left run that the right run's first must pass. */
static void HL_SORT_MERGE(HL_SORT_TYPE *items, size_t middle, size_t count, HL_SORT_TYPE **spare,
                          size_t *spare_count)
{
    size_t out = 0;
    for (size_t high = middle - 1; out < high;) {
        size_t probe = out + (high - out) / 2;
        if (HL_SORT_BEFORE(&items[middle], &items[probe]))
            high = probe;
        else
            out = probe + 1;
    }
    size_t moved = middle - out;
    if (!*spare || moved > *spare_count)
        *spare = hl_realloc(*spare, *spare_count = moved * 2, sizeof *items);
    HL_SORT_TYPE *left = memcpy(*spare, items + out, moved * sizeof *items);
    for (size_t taken = 0, right = middle; taken < moved; out++) {
        if (right < count && HL_SORT_BEFORE(&items[right], &left[taken]))
            items[out] = items[right++];
        else
            items[out] = left[taken++];
    }
}

static void HL_SORT_NAME(HL_SORT_TYPE *items, size_t count)
{
    const size_t first_run = 64;
    for (size_t i = 1; i < count; i++) {
        if (i % first_run == 0 || !HL_SORT_BEFORE(&items[i], &items[i - 1]))
            continue;
        HL_SORT_TYPE item = items[i];
        size_t at = i;
        for (; at % first_run && HL_SORT_BEFORE(&item, &items[at - 1]); at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
    HL_SORT_TYPE *spare = NULL;
    size_t spare_count = 0;
    for (size_t run = first_run; run < count; run *= 2)
        for (size_t at = 0; at + run < count; at += 2 * run)
            if (HL_SORT_BEFORE(&items[at + run], &items[at + run - 1]))
                HL_SORT_MERGE(items + at, run, HL_MIN(count - at, 2 * run), &spare, &spare_count);
    free(spare);
}

#undef HL_SORT_MERGE
#undef HL_SORT_NAME
#undef HL_SORT_TYPE
#undef HL_SORT_BEFORE
