/* arcs.h: the order and the cycles of a graph of calls. Its functions are numbered from 0. */
#ifndef HL_ARCS_H
#define HL_ARCS_H

#include "base/number.h"

typedef struct {
    hl_fixed weight;
    uint32_t from, to;
} hl_arc;

/* The arcs of each function as a list of indexes, heaviest first, which HL_NONE ends. */
typedef struct {
    uint32_t *first; /* By function. */
    uint32_t *next;  /* By arc. */
} hl_arc_lists;

typedef struct {
    size_t functions;
    const hl_arc *arcs;
    hl_arc_lists out, in;
    /* A caller comes before its callees, except along an arc that closes a cycle. */
    uint32_t *order;
    uint32_t *place; /* Of each function, in `order`. */
} hl_arc_graph;

/* Borrows the arcs. */
hl_arc_graph hl_arc_graph_of(size_t functions, const hl_arc *arcs, size_t count);
void hl_arc_graph_free(hl_arc_graph *graph);

/* For each function, the weight of its cycle as a whole: the `self` of the members, and the arcs
 * that leave it. No member's total is above that. A function that is in no cycle with others gets
 * its self and its calls to others. The caller frees the result. */
hl_fixed *hl_cycle_totals(const hl_arc_graph *graph, const hl_fixed *self);

/* a + b for weights that a file may overstate without limit. */
static inline hl_fixed hl_saturating_add(hl_fixed a, hl_fixed b)
{
    const hl_fixed most = (hl_fixed)1 << 125;
    return HL_MAX(HL_MIN(a + b, most), -most);
}

#endif
