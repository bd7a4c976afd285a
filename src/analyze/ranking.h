/* ranking.h: the functions of a view, or one function's callers or callees, by weight. */
#ifndef HL_RANKING_H
#define HL_RANKING_H

#include "analyze/view.h"

typedef enum { HL_ALL_FUNCTIONS, HL_CALLERS, HL_CALLEES } hl_relation;

typedef struct {
    hl_relation relation;
    uint32_t function; /* Whose direct callers or callees. */
    bool by_total;     /* Otherwise by self. */
} hl_ranking_options;

/* For a caller or callee, the figures are those of the call: `total` is the weight of the stacks
 * that hold it, and `self` of those that end with it. */
typedef struct {
    hl_fixed self;
    hl_fixed total;   /* Counts a stack once, however often the function recurs in it. */
    uint64_t samples; /* Behind `self`. */
    uint32_t function;
} hl_ranked;

typedef HL_VEC(hl_ranked) hl_ranking;

/* Heaviest first, and ties by name. Functions with no weight of their own go by total. */
hl_ranking hl_rank(const hl_view *view, const hl_ranking_options *options);

/* The same order for figures that are known, one for each of the view's functions. */
hl_ranking hl_ranking_of(const hl_view *view, hl_ranked *figures, bool by_total);

#endif
