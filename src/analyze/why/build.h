/* build.h: the stages of hl_graph_build, in their order, and what they share. */
#ifndef HL_WHY_BUILD_H
#define HL_WHY_BUILD_H

#include "analyze/why/graph.h"
#include "model/trace/iteration_kind.h"

/* No wake-up, launch or other latency is taken to be usually longer than this. */
enum { HL_LONGEST_LATENCY_NS = 50000 };

/* HL_NONE for a span that is not in the graph. */
typedef struct {
    uint32_t begin, end;
} hl_span_nodes;

/* A node that a thread needs in the middle of a span. */
typedef struct {
    int64_t time;
    uint32_t track;
    uint32_t *node; /* Gets its index. */
} hl_cut;

/* A point of a flow that belongs to a span, at a time when a child of that span is running. */
typedef struct {
    hl_span_ref child;
    int64_t time;
    uint32_t point;
    uint32_t after_child; /* The node that follows the child's end. */
} hl_side_point;

typedef struct {
    hl_span_ref span;
    hl_span_ref backlog;           /* Earlier GPU work that the first step waits for, if any. */
    uint32_t first_work, work_end; /* In `last_work`. */
    bool selected;
} hl_step_plan;

typedef struct {
    hl_graph *graph;
    const hl_trace *trace;
    hl_gpu_launches launches;
    HL_VEC(hl_step_plan) steps;
    HL_VEC(hl_span_ref) last_work; /* Of each step on each stream. */
    bool *drives;                  /* For each track: whether it has steps or launches. */
    HL_VEC(hl_cut) cuts;
    HL_VEC(hl_side_point) side_points;
    uint32_t *point_nodes;      /* For each flow point that has a cut. */
    hl_span_nodes **span_nodes; /* By track and span. */
    uint8_t *meanings; /* For each string, its hl_meaning plus one, or 0 if not yet known. */
    hl_map context_ids;
    hl_arena arena;
} hl_graph_builder;

bool hl_plan_steps(hl_graph_builder *build, const hl_graph_options *options,
                   const hl_observer *observer, hl_error *err);
void hl_cut_at_flows(hl_graph_builder *build);
void hl_lay_nodes(hl_graph_builder *build);
void hl_link_threads(hl_graph_builder *build);
void hl_link_flows(hl_graph_builder *build);
void hl_link_gpus(hl_graph_builder *build);
void hl_link_ranks(hl_graph_builder *build);
void hl_link_steps(hl_graph_builder *build, const hl_window *window);
/* Sorts the edges, orders the nodes, and sets the lags. */
void hl_settle_graph(hl_graph *graph);

hl_meaning hl_meaning_of(hl_graph_builder *build, const hl_span *span);
/* The context of `span`, on that rank and within `parent`. */
uint32_t hl_context_of(hl_graph_builder *build, uint32_t parent, uint32_t rank,
                       const hl_span *span);

/* The context of a call like `call` that blocks on a copy, which has that meaning. */
uint32_t hl_context_of_copying(hl_graph_builder *build, uint32_t call, hl_meaning meaning);

/* Whether it is one of many jobs that run side by side. */
static inline bool hl_is_request(const hl_trace *trace, hl_span_ref ref)
{
    uint32_t flags = hl_span_at(trace, ref)->flags;
    return (flags & HL_SPAN_REQUEST) ||
           ((flags & HL_SPAN_ITERATION) && trace->tracks.at[ref.track].iterations->link);
}

static inline hl_span_nodes hl_nodes_of(const hl_graph_builder *build, hl_span_ref ref)
{
    return ref.track == HL_NONE ? (hl_span_nodes){HL_NONE, HL_NONE}
                                : build->span_nodes[ref.track][ref.span];
}

/* The track's first node that is later than `time`, or the end of its lane. */
uint32_t hl_node_after(const hl_graph *graph, uint32_t track, int64_t time);

/* Makes `to` wait for `from`. Its lag will be spent in `context`. Does nothing if either is
 * HL_NONE. */
void hl_add_edge(hl_graph *graph, uint32_t from, uint32_t to, uint32_t context);
/* The same, with the lag in the span that waits, or if there is none as a hand-over. */
void hl_add_wait(hl_graph *graph, uint32_t from, uint32_t to);

/* A node on no track, which happens when the last of those given to hl_join has. */
uint32_t hl_add_junction(hl_graph *graph);
void hl_join(hl_graph *graph, uint32_t from, uint32_t junction);

#endif
