#include "analyze/ranking.h"

#include "base/sort.h"

typedef struct {
    const hl_view *view;
    const hl_ranking_options *options;
    hl_ranked *figures; /* For each function. */
} ranker;

/* The function whose row a node counts towards, or HL_NONE. */
static uint32_t row_of(const ranker *rank, uint32_t id)
{
    const hl_node *nodes = rank->view->tree.nodes.at;
    uint32_t function = nodes[id].frame;
    if (id == HL_ROOT || rank->options->relation == HL_ALL_FUNCTIONS)
        return function;
    uint32_t caller = nodes[nodes[id].parent].frame;
    if (rank->options->relation == HL_CALLERS)
        return function == rank->options->function ? caller : HL_NONE;
    return caller == rank->options->function ? function : HL_NONE;
}

static void add_totals(ranker *rank)
{
    const hl_view *view = rank->view;
    hl_fixed *totals = hl_view_totals(view);
    uint32_t *open = HL_NEW(uint32_t, view->functions.len);
    for (hl_walk at = {0}; at.node != HL_NONE; hl_walk_step(&view->tree, &at)) {
        uint32_t row = row_of(rank, at.node);
        if (row == HL_NONE)
            continue;
        if (at.leaving)
            open[row]--;
        else if (open[row]++ == 0)
            rank->figures[row].total += totals[at.node];
    }
    free(open);
    free(totals);
}

static int heaviest_first(const void *context, uint32_t a, uint32_t b)
{
    const ranker *rank = context;
    int by_self = HL_COMPARE(rank->figures[b].self, rank->figures[a].self);
    int by_total = HL_COMPARE(rank->figures[b].total, rank->figures[a].total);
    if (rank->options->by_total && by_total)
        return by_total;
    if (by_self)
        return by_self;
    /* Of two leaves that tie, the first in byte order wins; the rest are more use by total. */
    if (by_total && rank->figures[a].self == 0)
        return by_total;
    return hl_str_compare(hl_view_name(rank->view, a), hl_view_name(rank->view, b));
}

hl_ranking hl_rank(const hl_view *view, const hl_ranking_options *options)
{
    ranker rank = {view, options, HL_NEW(hl_ranked, view->functions.len)};
    add_totals(&rank);
    for (size_t i = 0; i < view->rows.len; i++) {
        uint32_t row = row_of(&rank, view->rows.at[i].stack);
        if (row != HL_NONE) {
            rank.figures[row].self += view->rows.at[i].weight;
            rank.figures[row].samples += view->rows.at[i].samples;
        }
    }
    hl_ranking ranking = hl_ranking_of(view, rank.figures, options->by_total);
    free(rank.figures);
    return ranking;
}

hl_ranking hl_ranking_of(const hl_view *view, hl_ranked *figures, bool by_total)
{
    ranker rank = {view, &(hl_ranking_options){.by_total = by_total}, figures};
    hl_ids order = {0};
    for (uint32_t id = 0; id < view->functions.len; id++) {
        rank.figures[id].function = id;
        if (rank.figures[id].total || (view->counted && rank.figures[id].samples))
            HL_PUSH(order, id);
    }
    hl_sort_ids(order.at, order.len, heaviest_first, &rank);
    hl_ranking ranking = {0};
    for (size_t i = 0; i < order.len; i++)
        HL_PUSH(ranking, rank.figures[order.at[i]]);
    free(order.at);
    return ranking;
}
