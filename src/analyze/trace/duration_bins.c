#include "analyze/trace/duration_bins.h"

/* A rounded duration is the middle of a bin that is at most 1/256 as wide, so it is off by 0.2% at
 * most. Whether to round depends on the set of durations, and not on their order. */
enum { MOST_EXACT_BINS = 1 << 16, KEPT_BITS = 9 };

static int64_t rounded(int64_t duration)
{
    int dropped = 64 - __builtin_clzll((uint64_t)duration | 1) - KEPT_BITS;
    return dropped <= 0 ? duration : (duration >> dropped << dropped) | (int64_t)1 << (dropped - 1);
}

static inline void add_to_bin(hl_duration_bins *bins, uint32_t group, int64_t duration,
                              uint64_t count)
{
    duration = bins->rounded ? rounded(duration) : duration;
    uint32_t id = hl_map_intern(&bins->ids, (uint64_t)duration, group, bins->all.len);
    if (id == bins->all.len)
        HL_PUSH(bins->all, (hl_duration_bin){duration, count, group});
    else
        bins->all.at[id].count += count;
}

static void start_rounding(hl_duration_bins *bins)
{
    size_t exact = bins->all.len;
    bins->rounded = true;
    bins->all.len = 0;
    hl_map_free(&bins->ids);
    for (size_t i = 0; i < exact; i++) /* In place, since no bin moves up. */
        add_to_bin(bins, bins->all.at[i].group, bins->all.at[i].duration, bins->all.at[i].count);
}

void hl_duration_bins_add(hl_duration_bins *bins, uint32_t group, const int64_t *durations,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        add_to_bin(bins, group, durations[i], 1);
        if (bins->all.len > MOST_EXACT_BINS && !bins->rounded)
            start_rounding(bins);
    }
}

static int by_group_and_duration(const void *a, const void *b)
{
    const hl_duration_bin *x = a;
    const hl_duration_bin *y = b;
    return x->group != y->group ? HL_COMPARE(x->group, y->group)
                                : HL_COMPARE(x->duration, y->duration);
}

hl_spread *hl_duration_bins_finish(hl_duration_bins *bins, size_t groups)
{
    hl_spread *spreads = HL_NEW(hl_spread, groups);
    for (size_t i = 0; i < bins->all.len; i++)
        spreads[bins->all.at[i].group].count += bins->all.at[i].count;
    if (bins->all.len)
        qsort(bins->all.at, bins->all.len, sizeof *bins->all.at, by_group_and_duration);
    uint64_t shorter = 0;
    for (size_t i = 0; i < bins->all.len; i++) {
        const hl_duration_bin *bin = &bins->all.at[i];
        hl_spread *spread = &spreads[bin->group];
        shorter = i && bin[-1].group == bin->group ? shorter + bin[-1].count : 0;
        if (shorter <= hl_nearest_rank(spread->count, 500))
            spread->p50 = bin->duration;
        if (shorter <= hl_nearest_rank(spread->count, 990))
            spread->p99 = bin->duration;
    }
    hl_map_free(&bins->ids);
    free(bins->all.at);
    return spreads;
}
