/* Turns each track into a chain of nodes, and says in which context each stretch of it is spent. */
#include "analyze/why/build.h"
#include "base/sort.h"

HL_DEFINE_SORT(sort_cuts, hl_cut, a->track != b->track ? a->track < b->track : a->time < b->time)

enum { LEFT_OUT = HL_SPAN_UNCOUNTED | HL_SPAN_TALLY };

hl_meaning hl_meaning_of(hl_graph_builder *build, const hl_span *span)
{
    uint8_t *known = &build->meanings[span->name];
    if (!*known)
        *known = (uint8_t)(1 + build->trace->dialect->meaning_of(
                                   hl_trace_text(build->trace, span->name)));
    return *known - 1U;
}

static hl_work_kind kind_of(const hl_span *span, hl_meaning meaning, hl_work_kind outer)
{
    if (span->flags & HL_SPAN_SERVICE)
        return meaning == HL_MEANS_BLOCKED ? HL_WORK_WAITING : HL_WORK_SERVICE;
    if (meaning == HL_MEANS_COMMUNICATION || (span->flags & HL_SPAN_COLLECTIVE))
        return HL_WORK_COMMUNICATION;
    if (span->flags & HL_SPAN_GPU_WORK)
        return span->flags & HL_SPAN_COPY ? HL_WORK_COPY : HL_WORK_COMPUTE;
    if (outer == HL_WORK_DATA_LOADING || outer == HL_WORK_COMMUNICATION || outer == HL_WORK_LAUNCH)
        return outer;
    if (span->flags & (HL_SPAN_LAUNCH | HL_SPAN_COPY_CALL))
        return HL_WORK_LAUNCH;
    if (meaning == HL_MEANS_DATA_LOADING)
        return HL_WORK_DATA_LOADING;
    return meaning == HL_MEANS_BLOCKED ? HL_WORK_WAITING : HL_WORK_CPU;
}

uint32_t hl_context_of(hl_graph_builder *build, uint32_t parent, uint32_t rank, const hl_span *span)
{
    hl_graph *graph = build->graph;
    uint32_t group = hl_span_group(&graph->names, 0, span);
    /* Kernels of one short name stay apart, since a pattern can match a full name. */
    uint32_t name = span->flags & HL_SPAN_NUMBERED ? group : span->name;
    uint32_t id = hl_map_intern(&build->context_ids, hl_pair(parent, rank),
                                hl_pair(name, span->flags), graph->contexts.len);
    if (id == graph->contexts.len) {
        hl_meaning meaning = hl_meaning_of(build, span);
        hl_work_kind outer = parent == HL_NONE ? HL_WORK_CPU : graph->contexts.at[parent].kind;
        HL_PUSH(graph->contexts,
                (hl_context){span, parent, group, rank, kind_of(span, meaning, outer), meaning});
    }
    return id;
}

uint32_t hl_context_of_copying(hl_graph_builder *build, uint32_t call, hl_meaning meaning)
{
    hl_graph *graph = build->graph;
    hl_context copying = graph->contexts.at[call];
    if (!copying.span || !(copying.span->flags & (HL_SPAN_WAIT | HL_SPAN_COPY_CALL)))
        return call;
    copying.kind = HL_WORK_COPY;
    copying.meaning = meaning;
    return HL_INTERN(&build->context_ids, call, hl_pair(HL_NONE, meaning), graph->contexts,
                     copying);
}

typedef struct {
    int64_t end;
    uint32_t span, context;
} open_span;

typedef struct {
    hl_graph_builder *build;
    uint32_t track, rank;
    uint32_t between; /* The context outside all spans. */
    size_t next_cut;
    HL_VEC(open_span) open;
} layer;

static uint32_t add_node(layer *lay, int64_t time, uint32_t context)
{
    hl_graph *graph = lay->build->graph;
    bool follows =
        graph->nodes.len > HL_LAST(graph->lanes).first && HL_LAST(graph->nodes).time <= time;
    HL_PUSH(graph->nodes, (hl_graph_node){time, follows ? 0 : HL_UNCHAINED, context});
    return (uint32_t)graph->nodes.len - 1;
}

static uint32_t innermost(const layer *lay)
{
    return lay->open.len ? HL_LAST(lay->open).context : lay->between;
}

/* Lays the ends and cuts up to `time`. Of those at one moment the ends come first, and the cuts
 * share a node, so that what a thread receives there precedes what it sends. */
static void advance(layer *lay, int64_t time)
{
    hl_graph_builder *build = lay->build;
    for (;;) {
        const hl_cut *cut = lay->next_cut < build->cuts.len ? &build->cuts.at[lay->next_cut] : NULL;
        bool is_due = cut && cut->track == lay->track && cut->time <= time;
        if (lay->open.len && HL_LAST(lay->open).end <= (is_due ? cut->time : time)) {
            open_span closed = lay->open.at[--lay->open.len];
            build->span_nodes[lay->track][closed.span].end =
                add_node(lay, closed.end, closed.context);
        } else if (is_due) {
            bool repeats =
                lay->next_cut++ && cut[-1].track == cut->track && cut[-1].time == cut->time;
            *cut->node = repeats ? *cut[-1].node : add_node(lay, cut->time, innermost(lay));
        } else {
            return;
        }
    }
}

static void lay_thread(layer *lay, const hl_track *track)
{
    lay->between = lay->build->drives[lay->track] ? HL_CONTEXT_UNTRACED : HL_CONTEXT_IDLE;
    for (uint32_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        if (span->flags & (LEFT_OUT | HL_SPAN_OVERLAPPING))
            continue;
        advance(lay, span->start);
        lay->build->span_nodes[lay->track][i].begin = add_node(lay, span->start, innermost(lay));
        open_span outer = lay->open.len ? HL_LAST(lay->open) : (open_span){INT64_MAX, 0, HL_NONE};
        uint32_t context = hl_context_of(lay->build, outer.context, lay->rank, span);
        HL_PUSH(lay->open, (open_span){HL_MIN(hl_span_end(span), outer.end), i, context});
    }
    advance(lay, INT64_MAX);
}

/* Work on one stream can overlap, as the branches of a graph do. It then keeps its distance from
 * the start of the work before it, and what comes next waits for both. */
static void lay_stream(layer *lay, const hl_track *track)
{
    hl_graph *graph = lay->build->graph;
    uint32_t last_to_end = HL_NONE;
    for (uint32_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        if (!(span->flags & HL_SPAN_GPU_WORK) || (span->flags & LEFT_OUT))
            continue;
        bool is_launched = hl_gpu_launch_of(&lay->build->launches, lay->track, i).track != HL_NONE;
        uint32_t begin =
            add_node(lay, span->start, is_launched ? HL_CONTEXT_QUEUE_GAP : HL_CONTEXT_IDLE);
        uint32_t end =
            add_node(lay, hl_span_end(span), hl_context_of(lay->build, HL_NONE, lay->rank, span));
        lay->build->span_nodes[lay->track][i] = (hl_span_nodes){begin, end};
        const hl_graph_node *nodes = graph->nodes.at;
        if (last_to_end != HL_NONE && nodes[begin].lag == HL_UNCHAINED)
            hl_add_edge(graph, begin - 2, begin, nodes[begin - 1].context);
        else if (last_to_end < begin - 1 && nodes[last_to_end].time <= span->start)
            hl_add_edge(graph, last_to_end, begin, nodes[begin].context);
        if (last_to_end == HL_NONE || nodes[end].time >= nodes[last_to_end].time)
            last_to_end = end;
    }
}

/* A span that crosses another holds no time, but it can be a step or a launch. */
static size_t prepare_track(hl_graph_builder *build, uint32_t index)
{
    const hl_track *track = &build->trace->tracks.at[index];
    hl_span_nodes *nodes = HL_ARENA_NEW(&build->arena, hl_span_nodes, track->spans.len);
    build->span_nodes[index] = nodes;
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        nodes[i] = (hl_span_nodes){HL_NONE, HL_NONE};
        if (track->kind == HL_TRACK_THREAD &&
            (span->flags & (LEFT_OUT | HL_SPAN_OVERLAPPING)) == HL_SPAN_OVERLAPPING) {
            HL_PUSH(build->cuts, (hl_cut){span->start, index, &nodes[i].begin});
            HL_PUSH(build->cuts, (hl_cut){hl_span_end(span), index, &nodes[i].end});
        }
    }
    return 2 * track->spans.len;
}

void hl_lay_nodes(hl_graph_builder *build)
{
    const hl_trace *trace = build->trace;
    hl_graph *graph = build->graph;
    build->span_nodes = HL_ARENA_NEW(&build->arena, hl_span_nodes *, trace->tracks.len);
    size_t most = 2 * (build->steps.len + trace->inputs.len) + graph->ranks.matched.len + 1;
    for (uint32_t t = 0; t < trace->tracks.len; t++)
        most += prepare_track(build, t);
    HL_RESERVE(graph->nodes, most + build->cuts.len + build->side_points.len);
    sort_cuts(build->cuts.at, build->cuts.len);
    layer lay = {build};
    for (; lay.track < trace->tracks.len; lay.track++) {
        const hl_track *track = &trace->tracks.at[lay.track];
        lay.rank = hl_track_process(trace, lay.track)->rank;
        HL_PUSH(graph->lanes, (hl_node_run){(uint32_t)graph->nodes.len});
        if (track->kind != HL_TRACK_ASYNC)
            (track->kind == HL_TRACK_GPU ? lay_stream : lay_thread)(&lay, track);
        HL_LAST(graph->lanes).end = (uint32_t)graph->nodes.len;
    }
    free(lay.open.at);
}
