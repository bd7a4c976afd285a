#include "read/stacks/perf/rows.h"

#include "read/stacks/perf/events.h"

static hl_row *sum_for(hl_perf_rows *rows, const hl_row *sample)
{
    uint32_t id = rows->first_sums.at[sample->stack];
    if (id == HL_NONE)
        id = rows->first_sums.at[sample->stack] = (uint32_t)rows->sums.len;
    else if (rows->sums.at[id].labels != sample->labels ||
             rows->sums.at[id].metric != sample->metric)
        id = hl_map_intern(&rows->later_sums, hl_pair(sample->stack, sample->labels),
                           sample->metric, rows->sums.len);
    if (id == rows->sums.len)
        HL_PUSH(rows->sums, (hl_row){0, 0, sample->stack, sample->labels, sample->metric});
    return &rows->sums.at[id];
}

void hl_perf_rows_settle(hl_perf_rows *rows)
{
    const hl_row *end = rows->waiting + rows->waiting_count;
    for (const hl_row *sample = rows->waiting; sample < end; sample++) {
        uint32_t first = rows->first_sums.at[sample->stack];
        if (first == HL_NONE)
            continue;
        hl_prefetch(&rows->sums.at[first]);
        hl_prefetch(&rows->sums.at[first].metric);
        hl_map_prefetch(&rows->later_sums, hl_pair(sample->stack, sample->labels), sample->metric);
    }
    for (const hl_row *sample = rows->waiting; sample < end; sample++) {
        hl_row *sum = sum_for(rows, sample);
        sum->weight += sample->weight;
        sum->samples += sample->samples;
        int64_t ns = rows->waiting_ns[sample - rows->waiting];
        if (rows->keeps_times && ns != HL_PERF_UNDATED)
            hl_sample_times_add(&rows->times, (hl_sample_time){ns, (uint32_t)(sum - rows->sums.at),
                                                               1, (uint64_t)sample->weight});
    }
    rows->waiting_count = 0;
}

void hl_perf_rows_add(hl_perf_rows *rows, hl_row sample, int64_t ns)
{
    hl_prefetch(hl_id_at(&rows->first_sums, sample.stack));
    rows->waiting_ns[rows->waiting_count] = ns;
    rows->waiting[rows->waiting_count++] = sample;
    if (rows->waiting_count == HL_COUNT(rows->waiting))
        hl_perf_rows_settle(rows);
}

void hl_perf_rows_free(hl_perf_rows *rows)
{
    free(rows->sums.at);
    hl_sample_times_free(&rows->times);
    free(rows->first_sums.at);
    hl_map_free(&rows->later_sums);
}
