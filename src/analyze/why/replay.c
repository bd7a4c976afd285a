/* Puts the nodes in order, sets the lags, and works out the times again. */
#include <math.h>

#include "analyze/why/build.h"
#include "base/sort.h"

static void sort_edges(hl_graph *graph)
{
    HL_RESERVE(graph->nodes, 1);
    hl_graph_node *nodes = graph->nodes.at;
    nodes[graph->nodes.len] = (hl_graph_node){0};
    for (size_t n = 0; n < graph->nodes.len; n++)
        nodes[n].edges = 0;
    for (size_t i = 0; i < graph->edges.len; i++)
        nodes[graph->edges.at[i].to].edges++;
    for (size_t n = 0; n < graph->nodes.len; n++)
        nodes[n + 1].edges += nodes[n].edges;
    hl_edge *sorted = HL_NEW(hl_edge, graph->edges.len);
    for (size_t i = graph->edges.len; i-- > 0;)
        sorted[--nodes[graph->edges.at[i].to].edges] = graph->edges.at[i];
    free(graph->edges.at);
    graph->edges.at = sorted;
    graph->edges.cap = graph->edges.len;
}

/* A lane that has to be put in order up to a node. */
typedef struct {
    uint32_t lane, end;
} goal;

typedef struct {
    uint32_t node, edge; /* The first of each that is not yet dealt with. */
    bool is_goal;
} progress;

/* Follows a lane until it needs a node that is not in order yet, which it returns as the next goal.
 * If that node's lane is itself held up, the edge closes a cycle, and loses its `from`. */
static goal advance(hl_graph *graph, progress *lanes, bool *is_done, goal now)
{
    progress *own = &lanes[now.lane];
    for (; own->node < now.end; is_done[own->node++] = true) {
        for (; own->edge < graph->nodes.at[own->node + 1].edges; own->edge++) {
            hl_edge *edge = &graph->edges.at[own->edge];
            if (is_done[edge->from])
                continue;
            uint32_t lane = hl_graph_lane_of(graph, edge->from);
            if (!lanes[lane].is_goal)
                return (goal){lane, edge->from + 1};
            edge->from = HL_NONE;
            graph->links.contradictory++;
        }
    }
    return (goal){HL_NONE};
}

static void order_nodes(hl_graph *graph)
{
    HL_AUTOFREE progress *lanes = HL_NEW(progress, graph->lanes.len);
    HL_AUTOFREE bool *is_done = HL_NEW(bool, graph->nodes.len);
    HL_AUTOFREE goal *goals = HL_NEW(goal, graph->lanes.len);
    for (size_t i = 0; i < graph->lanes.len; i++)
        lanes[i] =
            (progress){graph->lanes.at[i].first, graph->nodes.at[graph->lanes.at[i].first].edges};
    for (uint32_t i = 0; i < graph->lanes.len; i++) {
        goals[0] = (goal){i, graph->lanes.at[i].end};
        for (size_t depth = 1; depth;) {
            progress *lane = &lanes[goals[depth - 1].lane];
            uint32_t first = lane->node;
            lane->is_goal = true;
            goal next = advance(graph, lanes, is_done, goals[depth - 1]);
            if (lane->node > first)
                HL_PUSH(graph->order, (hl_node_run){first, lane->node});
            lane->is_goal = next.lane != HL_NONE;
            if (lane->is_goal)
                goals[depth++] = next;
            else
                depth--;
        }
    }
}

/* A lag's class is twice its context, plus one if it is an edge's. */
static size_t class_of(const hl_graph_node *node, const hl_edge *edge)
{
    return edge ? 2 * (size_t)edge->context + 1 : 2 * (size_t)node->context;
}

/* The edge that would be the last to let the node happen if all lags were `usual`, or null if the
 * node before it would. */
static hl_edge *find_binding(const hl_graph *graph, const hl_graph_node *node, const int64_t *usual)
{
    int64_t latest =
        node->lag == HL_UNCHAINED ? INT64_MIN : node[-1].time + usual[class_of(node, NULL)];
    hl_edge *binding = NULL;
    for (uint32_t i = node->edges; i < node[1].edges; i++) {
        hl_edge *edge = &graph->edges.at[i];
        if (edge->from == HL_NONE)
            continue;
        int64_t ready = graph->nodes.at[edge->from].time + usual[class_of(node, edge)];
        if (ready > latest) {
            latest = ready;
            binding = edge;
        }
    }
    return binding;
}

typedef struct {
    uint32_t class, lag;
} lag_sample;

HL_DEFINE_SORT(sort_samples, lag_sample, hl_pair(a->class, a->lag) < hl_pair(b->class, b->lag))

/* What precedes a wait in any other span is that span's work, which has no usual length. */
static bool is_overhead(const hl_context *context)
{
    return !context->span || context->kind == HL_WORK_LAUNCH || context->kind == HL_WORK_WAITING ||
           context->kind == HL_WORK_COPY || (context->span->flags & HL_SPAN_WAIT);
}

/* For each class, the median of its short lags where its predecessor came last. */
static int64_t *find_usual_lags(const hl_graph *graph)
{
    int64_t *usual = HL_NEW(int64_t, 2 * graph->contexts.len);
    HL_AUTOFREE HL_VEC(lag_sample) samples = {0};
    HL_EACH (const hl_graph_node, node, graph->nodes) {
        if (node->edges == node[1].edges)
            continue;
        const hl_edge *edge = find_binding(graph, node, usual);
        if (!edge &&
            (node->lag == HL_UNCHAINED || !is_overhead(&graph->contexts.at[node->context])))
            continue;
        int64_t lag = node->time - (edge ? graph->nodes.at[edge->from] : node[-1]).time;
        if (lag >= 0 && lag <= HL_LONGEST_LATENCY_NS)
            HL_PUSH(samples, (lag_sample){(uint32_t)class_of(node, edge), (uint32_t)lag});
    }
    sort_samples(samples.at, samples.len);
    for (size_t first = 0, end = 0; first < samples.len; first = end) {
        while (end < samples.len && samples.at[end].class == samples.at[first].class)
            end++;
        usual[samples.at[first].class] = samples.at[(first + end - 1) / 2].lag;
    }
    return usual;
}

static uint32_t context_of_lag(uint32_t context, int64_t lag)
{
    bool is_latency = context == HL_CONTEXT_LAUNCH_LATENCY || context == HL_CONTEXT_QUEUE_GAP;
    return is_latency && lag / 4 > HL_LONGEST_LATENCY_NS ? HL_CONTEXT_STALL : context;
}

static void set_lags(hl_graph *graph, hl_graph_node *node, const int64_t *usual)
{
    const hl_edge *binding = find_binding(graph, node, usual);
    if (node->lag != HL_UNCHAINED) {
        int64_t measured = node->time - node[-1].time;
        node->lag = binding ? HL_MIN(measured, usual[class_of(node, NULL)]) : measured;
        node->context = context_of_lag(node->context, node->lag);
    }
    for (uint32_t i = node->edges; i < node[1].edges; i++) {
        hl_edge *edge = &graph->edges.at[i];
        if (edge->from == HL_NONE)
            continue;
        int64_t measured = node->time - graph->nodes.at[edge->from].time;
        edge->binds = edge == binding;
        edge->lag = edge->binds ? measured : HL_MIN(measured, usual[class_of(node, edge)]);
        edge->context = context_of_lag(edge->context, edge->lag);
    }
}

void hl_settle_graph(hl_graph *graph)
{
    sort_edges(graph);
    order_nodes(graph);
    HL_AUTOFREE int64_t *usual = find_usual_lags(graph);
    for (size_t n = 0; n < graph->nodes.len; n++)
        set_lags(graph, &graph->nodes.at[n], usual);
}

/* How much later than it was recorded a node happens, if it follows `from`. Such differences stay
 * exact as doubles, which times do not. */
static inline double delay_after(const hl_graph *graph, const double *delays, uint32_t from,
                                 const hl_graph_node *node, int64_t lag, double factor)
{
    int64_t slack = node->time - graph->nodes.at[from].time - lag;
    return delays[from] - (double)slack + (lag > 0 ? (double)lag * (factor - 1) : 0);
}

static inline double replay_node(const hl_graph *graph, const hl_scenario *scenario,
                                 const double *delays, uint32_t index)
{
    const hl_graph_node *node = &graph->nodes.at[index];
    double delay = node->lag == HL_UNCHAINED
                       ? -INFINITY
                       : delay_after(graph, delays, index - 1, node, node->lag,
                                     scenario->factors[node->context]);
    for (uint32_t i = node->edges; i < node[1].edges; i++) {
        const hl_edge *edge = &graph->edges.at[i];
        if (edge->from == HL_NONE || (edge->is_sync && scenario->without_syncs))
            continue;
        double other = delay_after(graph, delays, edge->from, node, edge->lag,
                                   scenario->factors[edge->context]);
        delay = HL_MAX(delay, other);
    }
    return delay == -INFINITY ? 0 : delay;
}

double hl_graph_replay(const hl_graph *graph, const hl_scenario *scenario, double *delays)
{
    for (size_t i = 0; i < graph->order.len; i++)
        for (uint32_t n = graph->order.at[i].first; n < graph->order.at[i].end; n++)
            delays[n] = replay_node(graph, scenario, delays, n);
    double sum = 0;
    HL_EACH (const hl_graph_step, step, graph->steps) {
        int64_t recorded = graph->nodes.at[step->finish].time - graph->nodes.at[step->start].time;
        sum += fmax((double)recorded + delays[step->finish] - delays[step->start], 0);
    }
    return sum / (double)graph->steps.len;
}
