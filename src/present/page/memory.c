#include "present/page/memory.h"

#include <math.h>

#include "analyze/heap/over_time.h"

enum { MOST_AT_PEAK = 4, MOST_AT_END = 2, MOST_SITES = 10 };

uint32_t hl_metric_with_history(const hl_profile *profile)
{
    const hl_heap_history *history = &profile->heap;
    return history->changes.len ? profile->rows.at[history->changes.at->row].metric : HL_NONE;
}

void hl_pack_heap_changes(hl_pack *pack, const hl_view *view, const hl_packed_tree *tree)
{
    const hl_heap_history *history = &view->profile->heap;
    uint32_t *nodes = hl_packed_nodes_of(view, tree);
    hl_numbers node = {0};
    hl_numbers moment = {0};
    hl_numbers bytes = {0};
    HL_EACH (const hl_heap_change, change, history->changes) {
        uint32_t row = hl_view_row_of(view, change->row);
        if (row == HL_NONE)
            continue;
        HL_PUSH(node, nodes[view->rows.at[row].stack]);
        HL_PUSH(moment, change->moment);
        HL_PUSH(bytes, (double)change->bytes);
    }
    free(nodes);
    hl_pack_open(pack, "changes", '{');
    hl_pack_rising_column(pack, "node", &node);
    hl_pack_column(pack, "moment", &moment);
    hl_pack_column(pack, "bytes", &bytes);
    hl_pack_close(pack, '}');
}

/* Adds those of the first `most` of `ranking` that are new, while there is room, and frees it. */
static void choose_from(hl_ids *chosen, hl_ids ranking, size_t most)
{
    for (size_t i = 0; i < HL_MIN(ranking.len, most) && chosen->len < MOST_SITES; i++) {
        bool is_new = true;
        for (size_t k = 0; k < chosen->len; k++)
            is_new &= chosen->at[k] != ranking.at[i];
        if (is_new)
            HL_PUSH(*chosen, ranking.at[i]);
    }
    free(ranking.at);
}

/* Those that held most at the peak and at the end, and then those that held most at any moment. */
static hl_ids choose_sites(const hl_heap_sites *heap)
{
    hl_ids chosen = {0};
    choose_from(&chosen, hl_heap_rank(heap, HL_HEAP_AT_PEAK), MOST_AT_PEAK);
    choose_from(&chosen, hl_heap_rank(heap, HL_HEAP_AT_END), MOST_AT_END);
    choose_from(&chosen, hl_heap_rank_by_most_held(heap), SIZE_MAX);
    return chosen;
}

static void add_series(hl_pack *pack, const char *key, const double *values, size_t count)
{
    hl_numbers column = {0};
    for (size_t i = 0; i < count; i++)
        HL_PUSH(column, values[i]);
    hl_pack_rising_column(pack, key, &column);
}

static void add_sites(hl_pack *pack, const hl_heap_sites *heap)
{
    size_t moments = heap->profile->heap.moments.len;
    HL_AUTOFREE hl_ids chosen = choose_sites(heap);
    HL_AUTOFREE double *bytes = hl_heap_live_bytes(heap, chosen.at, chosen.len);
    HL_AUTO(hl_buf) name = {0};
    hl_pack_open(pack, "sites", '[');
    for (size_t i = 0; i < chosen.len; i++) {
        const hl_heap_site *site = &heap->sites.at[chosen.at[i]];
        name.len = 0;
        hl_name_source_line(&name, site->function, hl_str_basename(site->file), site->line);
        hl_pack_open(pack, NULL, '{');
        hl_pack_text(pack, "name", hl_buf_str(&name));
        add_series(pack, "bytes", bytes + i * moments, moments);
        hl_pack_close(pack, '}');
    }
    hl_pack_close(pack, ']');
    add_series(pack, "live", bytes + chosen.len * moments, moments);
}

bool hl_html_add_memory(hl_sink *sink, const hl_profile *profile, const hl_view_options *options,
                        hl_error *err)
{
    const hl_heap_history *history = &profile->heap;
    HL_AUTO(hl_heap_sites) heap = {0};
    bool ok = hl_heap_sites_build(profile, options, &heap, err);
    if (ok) {
        hl_pack pack = {0};
        hl_numbers time = {0};
        hl_numbers resident = {0};
        for (size_t i = 0; i < history->moments.len; i++) {
            HL_PUSH(time, (double)history->moments.at[i].ns);
            HL_PUSH(resident, (double)history->moments.at[i].resident_bytes);
        }
        hl_pack_rising_column(&pack, "time", &time);
        hl_pack_rising_column(&pack, "resident", &resident);
        hl_pack_value(&pack, "peak", hl_count(history->peak));
        hl_estimate peak = heap.totals[HL_HEAP_AT_PEAK];
        double margin = hl_heap_margin(peak) * sqrt((double)heap.runs) / peak.value;
        hl_pack_value(&pack, "peakMargin", hl_real(isfinite(margin) ? margin : 0));
        hl_pack_value(&pack, "metric", hl_count(hl_metric_with_history(profile)));
        hl_pack_value(&pack, "isFirstRun", hl_bool(heap.runs > 1));
        add_sites(&pack, &heap);
        hl_html_add(sink, "memory", &pack);
    }
    return ok;
}
