/* Spans have parents and no threads. As far as it can, a request lies on one track, through all
 * the services that it calls, so that self times and stacks follow the calls. A child that runs
 * beside a sibling, or outside its parent's time, starts a track of its own. */
#include "base/sort.h"
#include "read/traces/lanes.h"
#include "read/traces/otlp/spans.h"

static bool is_root(const hl_otlp_span *span)
{
    return !span->parent_id.low;
}

/* A span whose parent is not in the file hangs from its trace's root. If that is missing too, as in
 * one service's own file, it is a request itself. */
static void find_parents(hl_otlp_spans *all)
{
    hl_map roots = {0};
    for (size_t i = 0; i < all->spans.len; i++)
        if (is_root(&all->spans.at[i]))
            hl_map_intern(&roots, all->spans.at[i].id.high, 0, i);
    for (size_t i = 0; i < all->spans.len; i++) {
        hl_otlp_span *span = &all->spans.at[i];
        span->request = span->parent = HL_NONE;
        if (is_root(span))
            continue;
        span->parent = hl_map_get(&all->ids, span->parent_id.low, span->parent_id.high);
        if (span->parent == HL_NONE)
            span->parent = hl_map_get(&roots, span->id.high, 0);
    }
    hl_map_free(&roots);
}

static int by_parent_and_end(const void *context, uint32_t a, uint32_t b)
{
    const hl_otlp_span *spans = context;
    int order = HL_COMPARE(spans[a].parent, spans[b].parent);
    order = order ? order : HL_COMPARE(spans[a].end, spans[b].end);
    return order ? order : HL_COMPARE(spans[a].start, spans[b].start);
}

/* Nests those of the `children`, which are in order of their ends, that cover the most of their
 * parent without overlapping. That is weighted interval scheduling: `best[i]` is the most that the
 * first i can cover. Each counts 1 ns extra, so that one with no length nests too. */
static void choose_nested(hl_otlp_span *spans, const hl_otlp_span *parent, const uint32_t *children,
                          size_t count, int64_t *best)
{
    best[0] = 0;
    for (size_t i = 0; i < count; i++) {
        const hl_otlp_span *child = &spans[children[i]];
        size_t before = HL_COUNT_LEADING(k, i, spans[children[k]].end <= child->start);
        bool fits = child->start >= parent->start && child->end <= parent->end &&
                    child->start < parent->end;
        best[i + 1] = HL_MAX(best[i], fits ? best[before] + child->end - child->start + 1 : 0);
    }
    while (count) {
        hl_otlp_span *child = &spans[children[--count]];
        child->nests = best[count + 1] > best[count];
        if (child->nests)
            count = HL_COUNT_LEADING(k, count, spans[children[k]].end <= child->start);
    }
}

/* Returns the spans that have a request, each after its parent. */
static hl_ids walk_down(hl_otlp_span *spans, size_t count)
{
    uint32_t *sorted = hl_sorted_ids(count, by_parent_and_end, spans);
    int64_t *best = HL_NEW(int64_t, count + 1);
    hl_ids order = {0};
    for (uint32_t i = 0; i < count; i++)
        if (spans[i].parent == HL_NONE)
            HL_PUSH(order, i);
    for (size_t next = 0; next < order.len; next++) {
        uint32_t index = order.at[next];
        hl_otlp_span *span = &spans[index];
        span->request = span->parent == HL_NONE ? index : spans[span->parent].request;
        size_t first = HL_COUNT_LEADING(k, count, spans[sorted[k]].parent < index);
        size_t end = first;
        for (; end < count && spans[sorted[end]].parent == index; end++)
            HL_PUSH(order, sorted[end]);
        choose_nested(spans, span, sorted + first, end - first, best);
    }
    free(sorted);
    free(best);
    return order;
}

hl_ids hl_otlp_lay_out(hl_otlp_spans *all, hl_trace *trace)
{
    hl_otlp_span *spans = all->spans.at;
    find_parents(all);
    hl_ids order = walk_down(spans, all->spans.len);
    hl_lane_use *uses = HL_NEW(hl_lane_use, order.len);
    size_t count = 0;
    for (size_t i = 0; i < order.len; i++) {
        const hl_otlp_span *span = &spans[order.at[i]];
        if (span->nests)
            continue;
        uint32_t service = spans[span->request].service;
        uint32_t process = hl_trace_process(trace, (hl_identity){HL_NO_ID, service});
        trace->processes.at[process].name = service;
        /* With a gap after it, a flow from its end cannot be taken for the next span's. */
        uses[count++] = (hl_lane_use){span->start, span->end + 1, process};
    }
    hl_assign_lanes(trace, uses, count, "lane");
    for (size_t i = 0, use = 0; i < order.len; i++) {
        hl_otlp_span *span = &spans[order.at[i]];
        span->track = span->nests ? spans[span->parent].track : uses[use++].track;
    }

    free(uses);
    return order;
}
