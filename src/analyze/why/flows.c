/* The links that a trace states as flows, apart from launches. */
#include "analyze/why/build.h"
#include "base/sort.h"

static inline bool is_earlier(const hl_side_point *a, const hl_side_point *b)
{
    uint64_t first = hl_pair(a->child.track, a->child.span);
    uint64_t second = hl_pair(b->child.track, b->child.span);
    return first != second ? first < second : a->time < b->time;
}

HL_DEFINE_SORT(sort_side_points, hl_side_point, is_earlier(a, b))

static const hl_span *span_of(const hl_trace *trace, const hl_flow_point *point)
{
    return &trace->tracks.at[point->track].spans.at[point->span];
}

static bool is_followed(const hl_trace *trace, const hl_flow *flow)
{
    const hl_flow_point *from = &trace->flow_points.at[flow->from];
    const hl_flow_point *to = &trace->flow_points.at[flow->to];
    hl_track_kind source = trace->tracks.at[from->track].kind;
    hl_track_kind target = trace->tracks.at[to->track].kind;
    return from->track != to->track && source != HL_TRACK_ASYNC && target != HL_TRACK_ASYNC &&
           !(source == HL_TRACK_THREAD && target == HL_TRACK_GPU);
}

static bool is_inside(const hl_trace *trace, const hl_flow_point *point)
{
    const hl_span *span = span_of(trace, point);
    return trace->tracks.at[point->track].kind == HL_TRACK_THREAD && point->time > span->start &&
           (point->time < hl_span_end(span) || (span->flags & HL_SPAN_UNFINISHED));
}

/* The child of the point's span that is running at its time, or HL_NONE. */
static uint32_t find_running_child(const hl_trace *trace, const hl_flow_point *point)
{
    enum { MOST_STEPS_UP = 1024 };
    const hl_track *track = &trace->tracks.at[point->track];
    const hl_span *spans = track->spans.at;
    uint32_t at = (uint32_t)HL_COUNT_LEADING(i, track->spans.len, spans[i].start < point->time) - 1;
    for (int steps = 0; at != HL_NONE && at > point->span && steps < MOST_STEPS_UP; steps++) {
        if (spans[at].parent == point->span)
            return hl_span_end(&spans[at]) > point->time ? at : HL_NONE;
        at = spans[at].parent;
    }
    return HL_NONE;
}

static void place_point(hl_graph_builder *build, uint32_t index)
{
    const hl_flow_point *point = &build->trace->flow_points.at[index];
    if (!is_inside(build->trace, point))
        return;
    hl_span_ref child = {point->track, find_running_child(build->trace, point)};
    if (child.span == HL_NONE)
        HL_PUSH(build->cuts, (hl_cut){point->time, point->track, &build->point_nodes[index]});
    else
        HL_PUSH(build->side_points, (hl_side_point){child, point->time, index});
}

void hl_cut_at_flows(hl_graph_builder *build)
{
    const hl_trace *trace = build->trace;
    build->point_nodes = HL_ARENA_NEW(&build->arena, uint32_t, trace->flow_points.len);
    for (size_t i = 0; i < trace->flows.len; i++) {
        if (is_followed(trace, &trace->flows.at[i])) {
            place_point(build, trace->flows.at[i].from);
            place_point(build, trace->flows.at[i].to);
        }
    }
    sort_side_points(build->side_points.at, build->side_points.len);
    HL_EACH (hl_side_point, side, build->side_points)
        HL_PUSH(build->cuts, (hl_cut){hl_span_end(hl_span_at(trace, side->child)),
                                      side->child.track, &side->after_child});
}

/* A span that sends or receives while its child runs, as one with concurrent calls does, goes on
 * beside that child. Those points form a chain from the child's start to just after its end. */
static void link_side_points(hl_graph_builder *build)
{
    hl_graph *graph = build->graph;
    uint32_t last = HL_NONE;
    for (size_t i = 0; i < build->side_points.len; i++) {
        const hl_side_point *side = &build->side_points.at[i];
        const hl_span *child = hl_span_at(build->trace, side->child);
        hl_span_nodes nodes = hl_nodes_of(build, side->child);
        uint32_t parent_end = build->span_nodes[side->child.track][child->parent].end;
        if (nodes.begin == HL_NONE) {
            build->point_nodes[side->point] = HL_NONE;
            continue;
        }
        if (i == 0 || side[-1].child.track != side->child.track ||
            side[-1].child.span != side->child.span)
            last = nodes.begin;
        if (graph->nodes.at[last].time < side->time) {
            uint32_t node = hl_add_junction(graph);
            uint32_t context = graph->nodes.at[nodes.begin].context;
            graph->nodes.at[node] = (hl_graph_node){side->time, HL_UNCHAINED, context};
            hl_add_edge(graph, last, node, context);
            hl_add_edge(graph, node, HL_MIN(side->after_child, parent_end), HL_CONTEXT_INSTANT);
            last = node;
        }
        build->point_nodes[side->point] = last;
    }
}

/* Many writers put a flow at the start of its span, only to say which span they mean. If that span
 * is over when the flow arrives, it is its result that was sent. */
static uint32_t departure(const hl_graph_builder *build, const hl_flow *flow)
{
    const hl_trace *trace = build->trace;
    const hl_flow_point *from = &trace->flow_points.at[flow->from];
    const hl_flow_point *to = &trace->flow_points.at[flow->to];
    if (is_inside(trace, from))
        return build->point_nodes[flow->from];
    const hl_span *span = span_of(trace, from);
    hl_span_nodes nodes = hl_nodes_of(build, (hl_span_ref){from->track, from->span});
    int64_t arrives = HL_MAX(to->time, span_of(trace, to)->start);
    return from->time > span->start || hl_span_end(span) <= arrives ? nodes.end : nodes.begin;
}

static uint32_t arrival(const hl_graph_builder *build, const hl_flow *flow)
{
    const hl_flow_point *to = &build->trace->flow_points.at[flow->to];
    if (is_inside(build->trace, to))
        return build->point_nodes[flow->to];
    const hl_span *span = span_of(build->trace, to);
    hl_span_nodes nodes = hl_nodes_of(build, (hl_span_ref){to->track, to->span});
    return to->time <= span->start || (span->flags & HL_SPAN_GPU_WORK) ? nodes.begin : nodes.end;
}

/* A thread often waits in one span, and has the flow in the next. */
static uint32_t end_of_wait(const hl_graph *graph, uint32_t track, uint32_t from, uint32_t to)
{
    enum { MOST_NODES_BETWEEN = 3 };
    const hl_graph_node *nodes = graph->nodes.at;
    uint32_t end = hl_node_after(graph, track, nodes[from].time - 1);
    if (end >= to || to >= graph->lanes.at[track].end || to - end > MOST_NODES_BETWEEN)
        return to;
    hl_meaning meaning = graph->contexts.at[nodes[end].context].meaning;
    return meaning == HL_MEANS_BLOCKED || meaning == HL_MEANS_DATA_LOADING ? end : to;
}

void hl_link_flows(hl_graph_builder *build)
{
    const hl_trace *trace = build->trace;
    hl_graph *graph = build->graph;
    link_side_points(build);
    HL_EACH (const hl_flow, flow, trace->flows) {
        uint32_t from = is_followed(trace, flow) ? departure(build, flow) : HL_NONE;
        uint32_t to = from == HL_NONE ? HL_NONE : arrival(build, flow);
        if (to == HL_NONE)
            continue;
        const hl_flow_point *target = &trace->flow_points.at[flow->to];
        /* Part of a request that starts the moment it is asked for stands in no queue. Its track is
         * only a place to draw it. */
        if (graph->has_requests && graph->nodes.at[to].context < HL_SPAN_CONTEXTS &&
            trace->flow_points.at[flow->from].time == target->time)
            graph->nodes.at[to].lag = HL_UNCHAINED;
        hl_add_wait(graph, from, end_of_wait(graph, target->track, from, to));
        graph->links.flows++;
    }
}
