/* graph.h: what waited for what in a trace.
 *
 * A node is a moment on a track: the start or end of a span, or a point of a flow. It follows the
 * node before it on its track, and those that its edges come from, each by a lag:
 *
 *     time(node) = max over its predecessors of (time(predecessor) + lag)
 *
 * The predecessor that came last is the *binding* one, and its lag is the measured one. The others
 * get the lag that is usual for their like, and never more than was measured. So the formula gives
 * back the recorded times, and with some lags scaled it predicts new ones. Waiting is in no lag. */
#ifndef HL_WHY_GRAPH_H
#define HL_WHY_GRAPH_H

#include "analyze/trace/ranks/ranks.h"
#include "model/trace/gpu_launches.h"

typedef enum {
    HL_WORK_CPU,
    HL_WORK_DATA_LOADING,
    HL_WORK_LAUNCH,
    HL_WORK_COMPUTE,
    HL_WORK_COPY,
    HL_WORK_COMMUNICATION,
    HL_WORK_SERVICE, /* A span of a distributed request, which may be working or waiting. */
    HL_WORK_WAITING, /* For something that the trace does not show. */
    HL_WORK_KINDS
} hl_work_kind;

/* In a recording, "[preempted in parse]" is time in which a thread was ready and did not run. */
#define HL_PREEMPTED "preempted"

/* What a lag is spent on: a span's name, within the spans that hold it, on one rank. */
typedef struct {
    const hl_span *span; /* The first such; null in the contexts listed below. */
    uint32_t parent;     /* An earlier context, or HL_NONE. */
    uint32_t name;       /* A group in the graph's `names`. */
    uint32_t rank;
    hl_work_kind kind;
    hl_meaning meaning;
} hl_context;

enum {
    HL_CONTEXT_INSTANT,  /* Of lags that are always 0. */
    HL_CONTEXT_UNTRACED, /* Between the spans of a thread that has steps or launches. */
    HL_CONTEXT_IDLE,     /* Between those of any other track. */
    HL_CONTEXT_HAND_OVER,
    HL_CONTEXT_LAUNCH_LATENCY,
    HL_CONTEXT_QUEUE_GAP,
    HL_CONTEXT_STALL, /* One of the last two that is far too long to be that. */
    HL_SPAN_CONTEXTS  /* The first that has a span. */
};

/* As a node's lag: it does not follow the node before it. With no edge either, its time is fixed.
 */
#define HL_UNCHAINED INT64_MIN

typedef struct {
    int64_t time, lag;
    uint32_t context; /* Of the stretch that ends here. */
    uint32_t edges;   /* Its first. They end where those of the next node begin. */
} hl_graph_node;

typedef struct {
    int64_t lag; /* Negative where two clocks disagree. */
    uint32_t from, to, context;
    bool binds;
    bool is_sync; /* A thread waits for a GPU. */
} hl_edge;

/* Nodes `first` up to `end`. */
typedef struct {
    uint32_t first, end;
} hl_node_run;

/* It lasts from one node to the other. */
typedef struct {
    uint32_t start, finish;
    uint32_t context; /* Of its span, if it has one. */
} hl_graph_step;

/* How complete the links are. */
typedef struct {
    size_t launches, tiny_launches; /* Pieces of GPU work whose launch is known. */
    size_t unlaunched;              /* Leaves out what was queued before the recording began. */
    size_t flows, collectives;
    size_t inferred;         /* Waits that only their timing shows. */
    size_t lone_collectives; /* For which the other ranks are missing. */
    size_t lone_threads;     /* That have spans, and no link with any other track. */
    size_t contradictory;    /* Links that were dropped, since they closed a cycle. */
} hl_link_counts;

typedef struct {
    const hl_trace *trace;
    hl_span_groups names;
    HL_VEC(hl_context) contexts;
    HL_VEC(hl_graph_node) nodes; /* One more lies past the end, for its `edges`. */
    HL_VEC(hl_edge) edges;
    /* One for each track, and then one for each node that only joins others. */
    HL_VEC(hl_node_run) lanes;
    HL_VEC(hl_node_run) order; /* Every node comes after its predecessors. */
    HL_VEC(hl_graph_step) steps;
    hl_str step_name; /* Empty if each file is taken as one step. */
    bool has_requests;
    hl_ranks ranks;
    hl_link_counts links;
} hl_graph;

typedef struct {
    const char *step_name; /* Null finds the obvious one, if there is one. */
    bool whole;            /* Take each file as one step. */
    hl_span_scope scope;   /* Its window chooses the steps. Its patterns must be null. */
} hl_graph_options;

/* A quick guess at whether the trace shows any track waiting for another. */
bool hl_has_known_links(const hl_trace *trace);

/* Release `out` whatever happens. */
bool hl_graph_build(const hl_trace *trace, const hl_graph_options *options,
                    const hl_observer *observer, hl_graph *out, hl_error *err);
void hl_graph_free(hl_graph *graph);

/* The index of the node's lane. */
uint32_t hl_graph_lane_of(const hl_graph *graph, uint32_t node);

/* A change to try. */
typedef struct {
    double *factors; /* For the lags of each context. */
    bool without_syncs;
} hl_scenario;

/* The mean step's length in nanoseconds. `delays` is room for a value for each node. */
double hl_graph_replay(const hl_graph *graph, const hl_scenario *scenario, double *delays);

#endif
