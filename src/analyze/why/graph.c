#include "analyze/why/build.h"
#include "base/sort.h"

uint32_t hl_graph_lane_of(const hl_graph *graph, uint32_t node)
{
    return (uint32_t)HL_COUNT_LEADING(i, graph->lanes.len, graph->lanes.at[i].end <= node);
}

uint32_t hl_node_after(const hl_graph *graph, uint32_t track, int64_t time)
{
    hl_node_run lane = graph->lanes.at[track];
    return lane.first + (uint32_t)HL_COUNT_LEADING(i, lane.end - lane.first,
                                                   graph->nodes.at[lane.first + i].time <= time);
}

void hl_add_edge(hl_graph *graph, uint32_t from, uint32_t to, uint32_t context)
{
    if (from != HL_NONE && to != HL_NONE)
        HL_PUSH(graph->edges, (hl_edge){.from = from, .to = to, .context = context});
}

void hl_add_wait(hl_graph *graph, uint32_t from, uint32_t to)
{
    if (to == HL_NONE)
        return;
    uint32_t context = graph->nodes.at[to].context;
    bool is_named = context >= HL_SPAN_CONTEXTS || context == HL_CONTEXT_QUEUE_GAP;
    hl_add_edge(graph, from, to, is_named ? context : HL_CONTEXT_HAND_OVER);
}

uint32_t hl_add_junction(hl_graph *graph)
{
    uint32_t node = (uint32_t)graph->nodes.len;
    HL_PUSH(graph->nodes, (hl_graph_node){-HL_TIME_LIMIT, HL_UNCHAINED});
    HL_PUSH(graph->lanes, (hl_node_run){node, node + 1});
    return node;
}

void hl_join(hl_graph *graph, uint32_t from, uint32_t junction)
{
    if (from == HL_NONE)
        return;
    hl_graph_node *nodes = graph->nodes.at;
    nodes[junction].time = HL_MAX(nodes[junction].time, nodes[from].time);
    hl_add_edge(graph, from, junction, HL_CONTEXT_INSTANT);
}

static void add_plain_contexts(hl_graph *graph)
{
    static const struct {
        const char *name;
        hl_work_kind kind;
    } plain[HL_SPAN_CONTEXTS] = {
        [HL_CONTEXT_INSTANT] = {"", HL_WORK_WAITING},
        [HL_CONTEXT_UNTRACED] = {"[outside any span]", HL_WORK_CPU},
        [HL_CONTEXT_IDLE] = {"[idle]", HL_WORK_WAITING},
        [HL_CONTEXT_HAND_OVER] = {"[hand-over]", HL_WORK_WAITING},
        [HL_CONTEXT_LAUNCH_LATENCY] = {"[launch latency]", HL_WORK_LAUNCH},
        [HL_CONTEXT_QUEUE_GAP] = {"[between kernels]", HL_WORK_LAUNCH},
        [HL_CONTEXT_STALL] = {"[queued, cause unknown]", HL_WORK_WAITING},
    };
    for (size_t i = 0; i < HL_SPAN_CONTEXTS; i++) {
        uint32_t name = hl_strings_intern(&graph->names.names, hl_str_of(plain[i].name));
        HL_PUSH(graph->contexts, (hl_context){NULL, HL_NONE, name, HL_NONE, plain[i].kind});
    }
}

static void find_drivers(hl_graph_builder *build)
{
    const hl_trace *trace = build->trace;
    build->drives = HL_ARENA_NEW(&build->arena, bool, trace->tracks.len);
    for (size_t i = 0; i < build->steps.len; i++)
        build->drives[build->steps.at[i].span.track] = true;
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        for (uint32_t i = 0; i < trace->tracks.at[t].spans.len; i++) {
            uint32_t launcher = hl_gpu_launch_of(&build->launches, t, i).track;
            if (launcher != HL_NONE)
                build->drives[launcher] = true;
            build->graph->has_requests |= hl_is_request(trace, (hl_span_ref){t, i});
        }
    }
}

static void count_lone_threads(hl_graph *graph)
{
    HL_AUTOFREE bool *is_linked = HL_NEW(bool, graph->nodes.len);
    for (size_t i = 0; i < graph->edges.len; i++)
        is_linked[graph->edges.at[i].from] = is_linked[graph->edges.at[i].to] = true;
    for (size_t t = 0; t < graph->trace->tracks.len; t++) {
        hl_node_run lane = graph->lanes.at[t];
        graph->links.lone_threads += graph->trace->tracks.at[t].kind == HL_TRACK_THREAD &&
                                     lane.first < lane.end &&
                                     !memchr(is_linked + lane.first, true, lane.end - lane.first);
    }
}

bool hl_has_known_links(const hl_trace *trace)
{
    for (size_t t = 0; t < trace->tracks.len && trace->flows.len == 0; t++)
        for (size_t i = 0; i < trace->tracks.at[t].spans.len; i++)
            if (trace->tracks.at[t].spans.at[i].flags & (HL_SPAN_LAUNCH | HL_SPAN_COLLECTIVE))
                return true;
    return trace->flows.len > 0;
}

bool hl_graph_build(const hl_trace *trace, const hl_graph_options *options,
                    const hl_observer *observer, hl_graph *out, hl_error *err)
{
    *out = (hl_graph){trace, hl_span_groups_by_name(trace, options->scope.view, false)};
    hl_graph_builder build = {out, trace};
    bool ok = options->whole || hl_plan_steps(&build, options, observer, err);
    if (ok) {
        hl_span_scope all_time = options->scope;
        all_time.window = HL_ALL_TIME;
        out->ranks = hl_measure_ranks(trace, &all_time);
        build.launches = hl_find_gpu_launches(trace);
        build.meanings = HL_ARENA_NEW(&build.arena, uint8_t, hl_strings_count(&trace->strings));
        add_plain_contexts(out);
        find_drivers(&build);
        hl_cut_at_flows(&build);
        hl_lay_nodes(&build);
        hl_link_threads(&build);
        hl_link_flows(&build);
        hl_link_gpus(&build);
        hl_link_ranks(&build);
        count_lone_threads(out);
        hl_link_steps(&build, &options->scope.window);
    }
    hl_gpu_launches_free(&build.launches);
    hl_map_free(&build.context_ids);
    hl_arena_free(&build.arena);
    free(build.steps.at);
    free(build.last_work.at);
    free(build.cuts.at);
    free(build.side_points.at);
    if (ok && out->steps.len == 0)
        return hl_fail(err, HL_ERR_INPUT, "no thread or GPU has a finished span%s",
                       out->nodes.len ? " within --time; widen it" : "");
    if (ok)
        hl_settle_graph(out);
    return ok;
}

void hl_graph_free(hl_graph *graph)
{
    hl_span_groups_free(&graph->names);
    hl_ranks_free(&graph->ranks);
    free(graph->contexts.at);
    free(graph->nodes.at);
    free(graph->edges.at);
    free(graph->lanes.at);
    free(graph->order.at);
    free(graph->steps.at);
}
