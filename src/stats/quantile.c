#include "stats/quantile.h"

/* Moves the values below `pivot`, or with `or_equal` not above it, to the front, and returns how
 * many there are. It does not branch on the values, which are in no predictable order. */
static size_t partition(int64_t *values, size_t count, int64_t pivot, bool or_equal)
{
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += or_equal ? value <= pivot : value < pivot;
    }
    return front;
}

int64_t hl_select_rank(int64_t *values, size_t count, size_t rank)
{
    for (uint64_t random = count; count > 1;) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        int64_t pivot = values[(random >> 24) % count];
        size_t smaller = partition(values, count, pivot, false);
        if (rank < smaller) {
            count = smaller;
            continue;
        }
        if (smaller < count / 8 + 1) { /* Many may equal the pivot. */
            smaller += partition(values + smaller, count - smaller, pivot, true);
            if (rank < smaller)
                return pivot;
        }
        values += smaller;
        count -= smaller;
        rank -= smaller;
    }
    return values[0];
}

int64_t hl_percentile(int64_t *values, size_t count, unsigned per_mille)
{
    return hl_select_rank(values, count, hl_nearest_rank(count, per_mille));
}

hl_spread hl_spread_of(int64_t *values, size_t count)
{
    hl_spread spread = {.count = count};
    if (count == 0)
        return spread;
    spread.max = values[0];
    for (size_t i = 0; i < count; i++) {
        spread.sum += values[i];
        spread.max = HL_MAX(spread.max, values[i]);
    }
    size_t middle = hl_nearest_rank(count, 500);
    spread.p50 = hl_select_rank(values, count, middle);
    spread.p99 =
        hl_select_rank(values + middle, count - middle, hl_nearest_rank(count, 990) - middle);
    return spread;
}
