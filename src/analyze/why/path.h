/* path.h: the critical path: the chain of binding predecessors, from each step's finish back to its
 * start. Times are nanoseconds of the mean step, so the parts add up to `length`. */
#ifndef HL_WHY_PATH_H
#define HL_WHY_PATH_H

#include "analyze/why/graph.h"

typedef struct {
    uint32_t name;     /* A group in the graph's `names`. */
    hl_work_kind kind; /* Of its largest part. */
    double time;       /* Not in the spans that it holds. */
} hl_path_row;

/* A stretch that the path spends on one track, on the trace's clock. */
typedef struct {
    uint32_t track;
    int64_t start, end;
} hl_path_leg;

typedef struct {
    double length;
    double by_kind[HL_WORK_KINDS];
    double *by_context;
    HL_VEC(hl_path_row) rows; /* The longest first. */
    HL_VEC(hl_path_leg) legs; /* By step, and within each the last first. */
} hl_critical_path;

hl_critical_path hl_find_critical_path(const hl_graph *graph, bool with_legs);
void hl_critical_path_free(hl_critical_path *path);

#endif
