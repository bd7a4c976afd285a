#include "model/profile/saved_times.h"

enum { FINEST_TICK_NS = 1000000 };

static bool times_add_up(const hl_profile *profile)
{
    HL_AUTOFREE hl_fixed *sums = HL_NEW(hl_fixed, profile->rows.len);
    for (size_t i = 0; i < profile->times.len; i++)
        sums[profile->times.at[i].row] += profile->times.at[i].weight;
    bool add_up = profile->times.len > 0;
    for (size_t i = 0; add_up && i < profile->rows.len; i++)
        add_up = sums[i] <= INT64_MAX / 2 && sums[i] * HL_FIXED_ONE == profile->rows.at[i].weight;
    return add_up && HL_ALL(i, profile->metrics.len,
                            profile->metrics.at[i].total / HL_FIXED_ONE <= INT64_MAX / 2);
}

void hl_profile_settle_times(hl_profile *profile, int64_t from_ns)
{
    hl_sample_times *given = &profile->times;
    hl_sample_times settled = {.tick_ns = HL_MAX(given->tick_ns, FINEST_TICK_NS),
                               .are_weighed = times_add_up(profile)};
    for (size_t i = 0; i < given->len; i++) {
        hl_sample_time time = given->at[i];
        hl_fixed ns = (hl_fixed)time.ns - given->origin_ns - HL_MAX(from_ns, 0);
        time.ns = (int64_t)HL_MIN(HL_MAX(ns, 0), INT64_MAX / 2);
        hl_sample_times_add(&settled, time);
    }
    hl_sample_times_free(given);
    *given = settled;
}
