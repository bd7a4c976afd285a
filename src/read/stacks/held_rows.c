#include "read/stacks/held_rows.h"

void hl_hold_row(hl_held_rows *held, hl_row row, int64_t since_start_ns)
{
    held->kinds |= 1U << row.metric;
    if (!hl_time_range_holds(&held->request->time, since_start_ns))
        return;
    uint32_t id =
        hl_map_intern(&held->ids, hl_pair(row.stack, row.labels), row.metric, held->rows.len);
    if (id == held->rows.len) {
        HL_PUSH(held->rows, row);
    } else {
        held->rows.at[id].weight += row.weight;
        held->rows.at[id].samples += row.samples;
    }
    if (held->request->needs.parts & HL_NEED_SAMPLE_TIMES)
        hl_sample_times_add(&held->times,
                            hl_sample_time_of(since_start_ns, id, row.samples, row.weight));
}

bool hl_release_rows(hl_held_rows *held, const uint32_t *metrics, hl_profile *profile,
                     hl_error *err)
{
    for (size_t i = 0; i < held->rows.len; i++)
        held->rows.at[i].metric = metrics[held->rows.at[i].metric];
    if (!hl_profile_add_all(profile, held->rows.at, held->rows.len, err))
        return false;
    hl_profile_add_times(profile, held->rows.at, &held->times);
    return true;
}

void hl_held_rows_free(hl_held_rows *held)
{
    free(held->rows.at);
    hl_sample_times_free(&held->times);
    hl_map_free(&held->ids);
}
