/* times.h: when a profile's samples were taken.
 *
 * Times start out exact. Once there are many, they are rounded down to a tick of at most a
 * thousandth of the recording, and a row's samples of one tick share an entry. So memory follows
 * the distinct stacks of each tick, and not the recording's length. */
#ifndef HL_PROFILE_TIMES_H
#define HL_PROFILE_TIMES_H

#include "base/number.h"
#include "base/sort.h"

typedef struct {
    int64_t ns; /* On any clock, but on the same throughout a recording. */
    uint32_t row, samples;
    uint64_t weight;     /* In whole units of the metric. */
    uint32_t billionths; /* The rest of it. */
} hl_sample_time;

/* All zero is empty, and exact. */
typedef struct {
    hl_sample_time *at; /* Roughly in order. */
    size_t len, cap;
    int64_t tick_ns;   /* A power of ten, or 0 while the times are exact. */
    int64_t origin_ns; /* What --time counts from. */
    bool are_weighed;  /* The entries of each row add up to its weight, so they can be saved. */
    /* They come from a file that hotlap saved, so they are few enough, and stay as they are. */
    bool are_saved;
    hl_ids latest;    /* By row, its last entry. */
    size_t review_at; /* The length at which the tick is next chosen. */
} hl_sample_times;

/* The entry for samples that weigh `weight`, which is not negative. */
static inline hl_sample_time hl_sample_time_of(int64_t ns, uint32_t row, uint64_t samples,
                                               hl_fixed weight)
{
    return (hl_sample_time){ns, row, (uint32_t)HL_MIN(samples, UINT32_MAX),
                            (uint64_t)(weight / HL_FIXED_ONE), (uint32_t)(weight % HL_FIXED_ONE)};
}

void hl_sample_times_add(hl_sample_times *times, hl_sample_time time);
void hl_sample_times_free(hl_sample_times *times);

/* The largest power of ten that is at most `limit`, and at least 1. */
int64_t hl_power_of_ten_within(uint64_t limit);

#endif
