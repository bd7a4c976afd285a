#include "model/profile/times.h"

enum { FIRST_REVIEW = 1 << 17, FEWEST_TICKS = 1000 };

int64_t hl_power_of_ten_within(uint64_t limit)
{
    int64_t power = 1;
    for (limit = HL_MIN(limit, (uint64_t)INT64_MAX); limit >= 10; limit /= 10)
        power *= 10;
    return power;
}

static void put(hl_sample_times *times, hl_sample_time time)
{
    if (times->tick_ns) {
        time.ns -= time.ns % times->tick_ns;
        uint32_t *latest = hl_id_at(&times->latest, time.row);
        hl_sample_time *entry = *latest == HL_NONE ? NULL : &times->at[*latest];
        if (entry && entry->ns == time.ns && entry->samples <= UINT32_MAX - time.samples) {
            entry->samples += time.samples;
            uint32_t billionths = entry->billionths + time.billionths;
            entry->weight += time.weight + billionths / (uint32_t)HL_FIXED_ONE;
            entry->billionths = billionths % (uint32_t)HL_FIXED_ONE;
            return;
        }
        *latest = (uint32_t)times->len;
    }
    HL_PUSH(*times, time);
}

static void review_tick(hl_sample_times *times)
{
    int64_t first = INT64_MAX;
    int64_t last = INT64_MIN;
    for (size_t i = 0; i < times->len; i++) {
        first = HL_MIN(first, times->at[i].ns);
        last = HL_MAX(last, times->at[i].ns);
    }
    int64_t tick = hl_power_of_ten_within(((uint64_t)last - (uint64_t)first) / FEWEST_TICKS);
    if (tick > times->tick_ns) {
        size_t count = times->len;
        times->tick_ns = tick;
        times->len = 0;
        for (size_t i = 0; i < times->latest.len; i++)
            times->latest.at[i] = HL_NONE;
        for (size_t i = 0; i < count; i++)
            put(times, times->at[i]);
    }
    times->review_at = 2 * times->len;
}

void hl_sample_times_add(hl_sample_times *times, hl_sample_time time)
{
    if (times->are_saved) {
        HL_PUSH(*times, time);
        return;
    }
    if (times->len >= FIRST_REVIEW && times->len >= times->review_at)
        review_tick(times);
    put(times, time);
}

void hl_sample_times_free(hl_sample_times *times)
{
    free(times->at);
    free(times->latest.at);
    *times = (hl_sample_times){0};
}
