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

static inline uint32_t place(hl_perf_rows *rows, hl_perf_path path)
{
    hl_ids *last = &rows->last_nodes[path.slot];
    last->len = path.shared;
    HL_RESERVE(*last, path.count);
    uint32_t node = path.shared ? HL_LAST(*last) : HL_ROOT;
    for (uint32_t i = 0; i < path.count; i++) {
        hl_map_prefetch(&rows->tree.later_children, hl_pair(node, path.sites[i]), 0);
        last->at[last->len++] = node = hl_tree_child(&rows->tree, node, path.sites[i]);
    }
    return node;
}

/* Several at a time, which overlaps their waits for memory. */
static void add_up(hl_perf_rows *rows, const hl_perf_waiting_row *some, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const hl_row *sample = &some[i].row;
        uint32_t first = rows->first_sums.at[sample->stack];
        if (first == HL_NONE)
            continue;
        hl_prefetch(&rows->sums.at[first]);
        hl_prefetch(&rows->sums.at[first].metric);
        hl_map_prefetch(&rows->later_sums, hl_pair(sample->stack, sample->labels), sample->metric);
    }
    for (size_t i = 0; i < count; i++) {
        const hl_row *sample = &some[i].row;
        hl_row *sum = sum_for(rows, sample);
        sum->weight += sample->weight;
        sum->samples += sample->samples;
        if (rows->keeps_times && some[i].ns != HL_PERF_UNDATED)
            hl_sample_times_add(&rows->times,
                                (hl_sample_time){some[i].ns, (uint32_t)(sum - rows->sums.at), 1,
                                                 (uint64_t)sample->weight});
    }
}

static void add_batch(void *context)
{
    enum { AT_ONCE = 32 };
    hl_perf_rows *rows = context;
    hl_perf_batch *batch = &rows->handed_over;
    size_t placed = 0;
    for (size_t first = 0; first < batch->rows.len; first += AT_ONCE) {
        hl_perf_waiting_row *some = batch->rows.at + first;
        size_t count = HL_MIN(batch->rows.len - first, AT_ONCE);
        for (hl_perf_waiting_row *one = some; one < some + count; one++) {
            if (one->slot != HL_NONE)
                one->row.stack = place(rows, (hl_perf_path){batch->sites.at + placed, one->count,
                                                            one->shared, one->slot});
            placed += one->count;
            hl_prefetch(hl_id_at(&rows->first_sums, one->row.stack));
        }
        add_up(rows, some, count);
    }
    batch->rows.len = batch->sites.len = 0;
}

static void hand_over(hl_perf_rows *rows)
{
    hl_helper_finish(&rows->helper);
    hl_perf_batch empty = rows->handed_over;
    rows->handed_over = rows->gathered;
    rows->gathered = empty;
}

void hl_perf_rows_init(hl_perf_rows *rows, size_t threads, size_t batch_size)
{
    *rows = (hl_perf_rows){threads, batch_size};
    hl_tree_init(&rows->tree);
}

void hl_perf_rows_add(hl_perf_rows *rows, hl_row sample, int64_t ns, const hl_perf_path *path)
{
    hl_perf_batch *batch = &rows->gathered;
    hl_perf_path stack = path ? *path : (hl_perf_path){.slot = HL_NONE};
    HL_PUSH(batch->rows, (hl_perf_waiting_row){sample, ns, stack.count, stack.shared, stack.slot});
    HL_RESERVE(batch->sites, stack.count);
    for (uint32_t i = 0; i < stack.count; i++)
        batch->sites.at[batch->sites.len++] = stack.sites[i];
    if (batch->rows.len < rows->batch_size)
        return;
    hand_over(rows);
    rows->helper = hl_helper_start(rows->threads, add_batch, rows);
}

hl_tree *hl_perf_rows_settle(hl_perf_rows *rows)
{
    hand_over(rows);
    add_batch(rows);
    return &rows->tree;
}

uint32_t hl_perf_rows_node(hl_perf_rows *rows, hl_perf_path path)
{
    hl_perf_rows_settle(rows);
    return place(rows, path);
}

void hl_perf_rows_free(hl_perf_rows *rows)
{
    hl_helper_finish(&rows->helper);
    free(rows->gathered.rows.at);
    free(rows->gathered.sites.at);
    free(rows->handed_over.rows.at);
    free(rows->handed_over.sites.at);
    hl_tree_free(&rows->tree);
    for (size_t i = 0; i < HL_COUNT(rows->last_nodes); i++)
        free(rows->last_nodes[i].at);
    free(rows->sums.at);
    hl_sample_times_free(&rows->times);
    free(rows->first_sums.at);
    hl_map_free(&rows->later_sums);
}
