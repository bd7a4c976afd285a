/* The hand-overs that profilers of training jobs do not record: between a process's main thread and
 * those that run its backward pass or its collectives. Also the links between ranks. */
#include "analyze/why/build.h"
#include "base/sort.h"

typedef struct {
    const hl_span *span;
    uint32_t track;
    hl_span_nodes nodes;
} placed_span;

typedef HL_VEC(placed_span) span_list;

HL_DEFINE_SORT(sort_by_start, placed_span, a->span->start < b->span->start)

typedef struct {
    uint32_t main; /* The track with the steps, or else the first to do anything. */
    hl_ids helpers;
    span_list calls, collectives; /* Those on threads. */
} crew;

typedef struct {
    hl_graph_builder *build;
    hl_graph *graph;
    bool *is_delegate; /* For each track: it only ever runs what another thread waits for. */
    hl_map adopted;    /* From a context and a new root to a context. */
    hl_ids chain;
} linker;

static int64_t stretch_before(const hl_graph *graph, uint32_t node)
{
    const hl_graph_node *at = &graph->nodes.at[node];
    return at->lag == HL_UNCHAINED ? INT64_MAX : at->time - at[-1].time;
}

static bool is_quiet_before(const hl_graph *graph, uint32_t node)
{
    const hl_context *context = &graph->contexts.at[graph->nodes.at[node].context];
    return !context->span || context->meaning == HL_MEANS_BLOCKED;
}

/* Whether the stretch before the node is long, and no operator's work. */
static bool could_be_wait(const hl_graph *graph, uint32_t node)
{
    const hl_graph_node *at = &graph->nodes.at[node];
    const hl_context *context = &graph->contexts.at[at->context];
    bool is_whole_span = at[-1].context == context->parent ||
                         (context->parent == HL_NONE && at[-1].context < HL_SPAN_CONTEXTS);
    return stretch_before(graph, node) >= HL_LONGEST_LATENCY_NS &&
           (is_quiet_before(graph, node) || !is_whole_span ||
            (context->span->flags & HL_SPAN_STEP));
}

/* The context as it would be if its outermost span lay in `root`. */
static uint32_t adopt(linker *link, uint32_t context, uint32_t root)
{
    uint32_t known = hl_map_get(&link->adopted, context, root);
    if (known != HL_NONE)
        return known;
    link->chain.len = 0;
    for (uint32_t at = context; at != HL_NONE && at >= HL_SPAN_CONTEXTS;
         at = link->graph->contexts.at[at].parent)
        HL_PUSH(link->chain, at);
    uint32_t moved = root;
    while (link->chain.len) {
        hl_context old = link->graph->contexts.at[link->chain.at[--link->chain.len]];
        moved = hl_context_of(link->build, moved, old.rank, old.span);
    }
    return hl_map_intern(&link->adopted, context, root, moved);
}

/* The main thread shows nothing in the stretch before `resumed`. If a helper wakes in it, works
 * through most of it and falls quiet again, the main thread was waiting for that. Where the waits
 * are spans, each thread wakes the other just before it enters its own. */
static void link_delegation(linker *link, uint32_t resumed, uint32_t helper)
{
    hl_graph *graph = link->graph;
    hl_graph_node *nodes = graph->nodes.at;
    hl_node_run lane = graph->lanes.at[helper];
    hl_context waiting = graph->contexts.at[nodes[resumed].context];
    int64_t leeway = waiting.meaning == HL_MEANS_BLOCKED ? HL_LONGEST_LATENCY_NS : 0;
    uint32_t first = hl_node_after(graph, helper, nodes[resumed - 1].time - 1);
    uint32_t end = hl_node_after(graph, helper, nodes[resumed].time);
    if (first + 1 >= end)
        return;
    for (uint32_t n = first; n-- > lane.first && nodes[n].time > nodes[resumed - 1].time - leeway;)
        first = stretch_before(graph, n) > stretch_before(graph, first) ? n : first;
    for (uint32_t n = end; n < lane.end && nodes[n].time < nodes[resumed].time + leeway; n++)
        if (n + 1 == lane.end || stretch_before(graph, n + 1) > stretch_before(graph, end))
            end = n + 1;
    bool fills = nodes[end - 1].time - nodes[first].time >= stretch_before(graph, resumed) / 2;
    bool wakes = is_quiet_before(graph, first);
    bool is_awaited = link->is_delegate[helper] ? could_be_wait(graph, resumed) || (fills && wakes)
                                                : fills && wakes;
    if (!is_awaited || (end < lane.end && !is_quiet_before(graph, end)))
        return;
    uint32_t outer = waiting.meaning == HL_MEANS_BLOCKED ? waiting.parent : nodes[resumed].context;
    bool in_span = outer != HL_NONE && outer >= HL_SPAN_CONTEXTS;
    if (wakes)
        hl_add_edge(graph, resumed - 1, first, in_span ? outer : HL_CONTEXT_UNTRACED);
    hl_add_edge(graph, end - 1, resumed, in_span ? outer : HL_CONTEXT_UNTRACED);
    graph->links.inferred++;
    for (uint32_t n = first + 1; in_span && n < end; n++)
        nodes[n].context = adopt(link, nodes[n].context, outer);
}

/* A thread that only works for others is woken by what the main thread did last, even if that goes
 * on with work of its own. */
static void link_wake_ups(hl_graph *graph, uint32_t main, uint32_t helper)
{
    enum { SHORTEST_SLEEP_NS = 1000000 };
    for (uint32_t n = graph->lanes.at[helper].first; n < graph->lanes.at[helper].end; n++) {
        if (stretch_before(graph, n) < SHORTEST_SLEEP_NS || !is_quiet_before(graph, n))
            continue;
        uint32_t after = hl_node_after(graph, main, graph->nodes.at[n].time);
        if (after > graph->lanes.at[main].first &&
            graph->nodes.at[n].time - graph->nodes.at[after - 1].time < stretch_before(graph, n))
            hl_add_wait(graph, after - 1, n);
    }
}

static void link_helpers(linker *link, const crew *own)
{
    hl_graph *graph = link->graph;
    hl_node_run lane = graph->lanes.at[own->main];
    for (uint32_t n = lane.first + 1; n < lane.end; n++) {
        const hl_span *span = graph->contexts.at[graph->nodes.at[n].context].span;
        if (stretch_before(graph, n) < HL_LONGEST_LATENCY_NS / 2 ||
            (span && (span->flags & (HL_SPAN_WAIT | HL_SPAN_LAUNCH | HL_SPAN_COPY_CALL))))
            continue;
        for (size_t i = 0; i < own->helpers.len; i++)
            if (own->helpers.at[i] != own->main)
                link_delegation(link, n, own->helpers.at[i]);
    }
    for (size_t i = 0; i < own->helpers.len; i++)
        if (own->helpers.at[i] != own->main && link->is_delegate[own->helpers.at[i]])
            link_wake_ups(graph, own->main, own->helpers.at[i]);
}

/* Where the main thread goes on after waiting for the collective, or HL_NONE. The collective's span
 * can end a little later than that. */
static uint32_t find_resumption(const hl_graph *graph, uint32_t main, const hl_span *collective)
{
    enum { MOST_NODES_BACK = 256 };
    hl_node_run lane = graph->lanes.at[main];
    uint32_t after = hl_node_after(graph, main, hl_span_end(collective) - 1);
    if (after > lane.first && after < lane.end && could_be_wait(graph, after))
        return after;
    for (uint32_t n = after; n-- > lane.first + 1 && after - n < MOST_NODES_BACK;) {
        int64_t waited =
            graph->nodes.at[n].time - HL_MAX(graph->nodes.at[n - 1].time, collective->start);
        if (waited > collective->duration / 2 && could_be_wait(graph, n))
            return n;
    }
    return HL_NONE;
}

/* A collective that nobody is seen to wait for is needed by the end of its step. */
static uint32_t end_of_step(const hl_graph_builder *build, uint32_t main, const hl_span *collective)
{
    const hl_track *track = &build->trace->tracks.at[main];
    uint32_t at = (uint32_t)HL_COUNT_LEADING(i, track->spans.len,
                                             track->spans.at[i].start <= collective->start) -
                  1;
    while (at != HL_NONE && !(track->spans.at[at].flags & HL_SPAN_STEP))
        at = track->spans.at[at].parent;
    bool holds = at != HL_NONE && hl_span_end(&track->spans.at[at]) >= hl_span_end(collective);
    return holds ? build->span_nodes[main][at].end : HL_NONE;
}

/* Calls put collectives in a queue, from which other threads take them. A thread that was already
 * idle at a call has left none from before it. */
static void link_collectives(linker *link, crew *own)
{
    hl_graph *graph = link->graph;
    const placed_span *calls = own->calls.at;
    sort_by_start(own->calls.at, own->calls.len);
    sort_by_start(own->collectives.at, own->collectives.len);
    size_t next = 0;
    for (size_t i = 0; i < own->collectives.len; i++) {
        const hl_span *span = own->collectives.at[i].span;
        hl_span_nodes nodes = own->collectives.at[i].nodes;
        if (own->collectives.at[i].track == own->main)
            continue;
        uint32_t asked = hl_node_after(graph, own->main, span->start);
        asked = asked > graph->lanes.at[own->main].first ? asked - 1 : HL_NONE;
        size_t made = HL_COUNT_LEADING(k, own->calls.len, calls[k].span->start <= span->start);
        if (made) {
            if (next >= made ||
                span->start - calls[made - 1].span->start <= stretch_before(graph, nodes.begin))
                next = made - 1;
            hl_span_nodes call = calls[next++].nodes;
            asked = graph->nodes.at[call.end].time <= span->start ? call.end : call.begin;
        }
        hl_add_edge(graph, asked, nodes.begin, graph->nodes.at[nodes.end].context);
        uint32_t resumed = find_resumption(graph, own->main, span);
        if (resumed != HL_NONE)
            hl_add_wait(graph, nodes.end, resumed);
        else
            hl_add_edge(graph, nodes.end, end_of_step(link->build, own->main, span),
                        HL_CONTEXT_INSTANT);
        graph->links.inferred++;
    }
}

static void enlist(linker *link, crew *own, uint32_t index)
{
    hl_graph_builder *build = link->build;
    const hl_track *track = &build->trace->tracks.at[index];
    bool asks = false;
    link->is_delegate[index] = build->trace->dialect->meaning_of(
                                   hl_trace_text(build->trace, track->name)) == HL_MEANS_DELEGATED;
    for (uint32_t i = 0; i < track->spans.len; i++) {
        placed_span placed = {&track->spans.at[i], index, build->span_nodes[index][i]};
        if (placed.nodes.begin == HL_NONE)
            continue;
        hl_meaning meaning = hl_meaning_of(build, placed.span);
        link->is_delegate[index] |= meaning == HL_MEANS_DELEGATED;
        asks |= meaning == HL_MEANS_COLLECTIVE_CALL;
        if (meaning == HL_MEANS_COLLECTIVE_CALL)
            HL_PUSH(own->calls, placed);
        else if (meaning == HL_MEANS_COMMUNICATION)
            HL_PUSH(own->collectives, placed);
    }
    hl_node_run lane = link->graph->lanes.at[index];
    if (lane.first < lane.end && (build->drives[index] || link->is_delegate[index] || asks))
        HL_PUSH(own->helpers, index);
}

static int64_t first_moment(const hl_graph *graph, uint32_t track)
{
    return graph->nodes.at[graph->lanes.at[track].first].time;
}

void hl_link_threads(hl_graph_builder *build)
{
    const hl_trace *trace = build->trace;
    hl_graph *graph = build->graph;
    linker link = {build, graph, HL_NEW(bool, trace->tracks.len)};
    HL_AUTOFREE crew *crews = HL_NEW(crew, trace->processes.len);
    HL_AUTOFREE bool *has_steps = HL_NEW(bool, trace->tracks.len);
    for (size_t i = 0; i < build->steps.len; i++)
        has_steps[build->steps.at[i].span.track] = true;
    for (uint32_t t = 0; t < trace->tracks.len; t++)
        if (trace->tracks.at[t].kind == HL_TRACK_THREAD)
            enlist(&link, &crews[trace->tracks.at[t].process], t);
    for (crew *own = crews; own < crews + trace->processes.len; own++) {
        size_t loops = 0;
        for (size_t i = 0; i < own->helpers.len; i++) {
            uint32_t t = own->helpers.at[i];
            if (i == 0 || has_steps[t] ||
                (!loops && first_moment(graph, t) < first_moment(graph, own->main)))
                own->main = t;
            loops += has_steps[t];
        }
        /* With steps on several threads, nothing says for which of them a helper works. */
        if (own->helpers.len && loops <= 1) {
            link_helpers(&link, own);
            link_collectives(&link, own);
        }
        free(own->helpers.at);
        free(own->calls.at);
        free(own->collectives.at);
    }
    free(link.is_delegate);
    free(link.chain.at);
    hl_map_free(&link.adopted);
}

/* A collective ends on no rank until the last has entered it. Only a rooted one can. */
void hl_link_ranks(hl_graph_builder *build)
{
    hl_graph *graph = build->graph;
    const hl_ranks *ranks = &graph->ranks;
    size_t lone =
        HL_SUM(size_t, n, graph->nodes.len,
               graph->contexts.at[graph->nodes.at[n].context].meaning == HL_MEANS_COMMUNICATION);
    for (size_t i = 0; i < ranks->matched.len; i++) {
        const hl_rank_part *parts = &ranks->parts.at[ranks->matched.at[i].first];
        uint32_t count = ranks->matched.at[i].count;
        uint32_t all_in = hl_add_junction(graph);
        for (size_t k = 0; k < count; k++)
            hl_join(graph, hl_nodes_of(build, parts[k].span).begin, all_in);
        for (size_t k = 0; k < count; k++) {
            uint32_t end = hl_nodes_of(build, parts[k].span).end;
            if (end != HL_NONE && (!ranks->series.at[parts->series].rooted ||
                                   graph->nodes.at[end].time >= graph->nodes.at[all_in].time))
                hl_add_wait(graph, all_in, end);
        }
        lone -= HL_MIN(lone, count);
    }
    graph->links.collectives = ranks->matched.len;
    graph->links.lone_collectives = lone;
}
