/* graph.h: a profile that is stated as callers and callees, on its way into the model.
 *
 * The file's figures become the profile's `calls`. Its stacks are estimated as gprof does it: a
 * function's weight is divided among its callers in proportion to what each call cost. Every unit
 * of self weight stays in its own frame, so sums by function or line are the file's own. */
#ifndef HL_CALL_GRAPH_H
#define HL_CALL_GRAPH_H

#include "model/profile/arcs.h"
#include "read/read.h"

typedef struct {
    hl_fixed total;
    uint64_t calls;
    uint32_t frame;
} hl_graph_function;

/* Self weight, at a line of a function. */
typedef struct {
    hl_fixed weight;
    uint32_t function, frame;
} hl_graph_cost;

/* What goes with the hl_arc of the same index. */
typedef struct {
    hl_fixed self;
    uint64_t calls;
    uint32_t site; /* The caller's frame, at the line of the call. */
} hl_graph_call;

/* One metric's figures. None is negative. All zero is empty. */
typedef struct {
    HL_VEC(hl_graph_function) functions;
    HL_VEC(hl_graph_cost) costs;
    HL_VEC(hl_arc) arcs;
    HL_VEC(hl_graph_call) calls;
    uint32_t labels;
    bool has_counts;  /* Of functions, even if no arc leads to them. */
    uint8_t unstated; /* Of the calls, as in hl_stated_call. */
} hl_call_graph;

bool hl_call_graph_commit(const hl_call_graph *graph, hl_profile *profile, uint32_t metric,
                          hl_error *err);
/* Makes the numbers of calls the graph's weights, and commits those as HL_CALLS_METRIC. */
bool hl_call_graph_commit_counts(hl_call_graph *graph, hl_profile *profile, hl_error *err);
void hl_call_graph_free(hl_call_graph *graph);

/* Starts `out->profile`. Fails if the request asks for a stretch of time. */
bool hl_call_graph_begin(const hl_read_request *request, hl_capture *out, hl_error *err);
/* States that every event was counted, and none sampled. */
void hl_call_graph_set_unsampled(hl_profile *profile);

#endif
