/* ranking.h: the functions of a view, or one function's callers or callees, by weight. */
#ifndef HL_RANKING_H
#define HL_RANKING_H

#include "analyze/profile/view.h"

typedef enum { HL_ALL_FUNCTIONS, HL_CALLERS, HL_CALLEES } hl_relation;

typedef struct {
    hl_relation relation;
    uint32_t function; /* Whose direct callers or callees. */
    bool by_total;     /* Otherwise by self. */
    size_t most;       /* Of the rows to return; 0 for all. */
} hl_ranking_options;

/* For a caller or callee, the figures are those of the call: `total` is the weight of the stacks
 * that hold it, and `self` of those that end with it. */
typedef struct {
    hl_fixed self;
    hl_fixed total;   /* Counts a stack once, however often the function recurs in it. */
    uint64_t samples; /* Behind `self`. */
    uint32_t function;
    uint64_t calls; /* If hl_view_states_calls. */
} hl_ranked;

typedef struct {
    hl_ranked *at; /* The caller frees it. */
    size_t len;
    size_t all; /* Before the rows were cut to `most`. */
    uint32_t
        unstated; /* As in hl_stated_call: the figures that the file lacks, which are 0 here. */
} hl_ranking;

/* Each has an item for every function of a view. */
typedef struct {
    hl_fixed *self, *total;
    uint64_t *samples; /* Null unless they are counted. */
    uint64_t *calls;   /* Null unless they are stated. */
} hl_function_figures;

void hl_function_figures_free(hl_function_figures *figures);

/* Heaviest first, whatever the sign, and ties by name. Functions with no weight of their own go by
 * total. */
hl_ranking hl_rank(const hl_view *view, const hl_ranking_options *options);

/* The same order for figures that are known. */
hl_ranking hl_ranking_of(const hl_view *view, const hl_function_figures *figures,
                         const hl_ranking_options *options);

#endif
