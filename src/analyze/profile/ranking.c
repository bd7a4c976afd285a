#include "analyze/profile/ranking.h"

#include "base/sort.h"
#include "model/profile/arcs.h"

typedef struct {
    const hl_view *view;
    const hl_ranking_options *options;
    hl_function_figures figures;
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

void hl_function_figures_free(hl_function_figures *figures)
{
    free(figures->self);
    free(figures->total);
    free(figures->samples);
    free(figures->calls);
}

/* A function's total is the weight that the walk passes while inside its outermost calls. */
static void add_totals(const ranker *rank)
{
    const hl_view *view = rank->view;
    HL_AUTOFREE uint32_t *weights = hl_view_rows_by_node(view);
    HL_AUTOFREE uint32_t *open = HL_NEW(uint32_t, view->functions.len);
    hl_fixed passed = 0;
    for (hl_walk at = {0}; at.node != HL_NONE; hl_walk_step(&view->tree, &at)) {
        uint32_t row = row_of(rank, at.node);
        if (row != HL_NONE && at.leaving && --open[row] == 0)
            rank->figures.total[row] += passed;
        else if (row != HL_NONE && !at.leaving && open[row]++ == 0)
            rank->figures.total[row] -= passed;
        if (!at.leaving && weights[at.node] != HL_NONE)
            passed += view->rows.at[weights[at.node]].weight;
    }
}

static int heaviest_first(const void *context, uint32_t a, uint32_t b)
{
    const ranker *rank = context;
    int by_self =
        HL_COMPARE(hl_fixed_abs(rank->figures.self[b]), hl_fixed_abs(rank->figures.self[a]));
    int by_total =
        HL_COMPARE(hl_fixed_abs(rank->figures.total[b]), hl_fixed_abs(rank->figures.total[a]));
    if (rank->options->by_total && by_total)
        return by_total;
    if (by_self)
        return by_self;
    /* Of two leaves that tie, the first in byte order wins; the rest are more use by total. */
    if (by_total && rank->figures.self[a] == 0)
        return by_total;
    return hl_str_compare(hl_view_name(rank->view, a), hl_view_name(rank->view, b));
}

/* The callers or callees that the file states. */
static hl_ranking rank_stated_calls(const hl_view *view, const hl_ranking_options *options)
{
    size_t count = view->functions.len;
    HL_AUTO(hl_function_figures) figures = {HL_NEW(hl_fixed, count), HL_NEW(hl_fixed, count),
                                            .calls = HL_NEW(uint64_t, count)};
    bool of_callers = options->relation == HL_CALLERS;
    uint32_t unstated = 0;
    HL_EACH (const hl_stated_call, call, view->calls) {
        if ((of_callers ? call->callee : call->caller) != options->function)
            continue;
        uint32_t row = of_callers ? call->caller : call->callee;
        hl_fixed most = HL_MIN(view->stated[call->callee].total, view->total);
        figures.self[row] = hl_saturating_add(figures.self[row], call->self);
        figures.total[row] =
            HL_MIN(hl_saturating_add(figures.total[row], call->total), HL_MAX(most, call->total));
        figures.calls[row] += call->count;
        unstated |= call->unstated;
    }
    hl_ranking ranking = hl_ranking_of(view, &figures, options);
    ranking.unstated = unstated;
    return ranking;
}

static void take_stated_totals(ranker *rank)
{
    const hl_view *view = rank->view;
    rank->figures.calls = HL_NEW(uint64_t, view->functions.len);
    for (size_t i = 0; i < view->functions.len; i++) {
        if (view->functions.at[i].flags & HL_FRAME_THREAD)
            continue;
        rank->figures.total[i] = view->stated[i].total;
        rank->figures.calls[i] = view->stated[i].calls;
    }
}

hl_ranking hl_rank(const hl_view *view, const hl_ranking_options *options)
{
    if (hl_view_states_calls(view) && options->relation != HL_ALL_FUNCTIONS)
        return rank_stated_calls(view, options);
    ranker rank = {view, options, {.total = HL_NEW(hl_fixed, view->functions.len)}};
    add_totals(&rank);
    if (view->stated && options->relation == HL_ALL_FUNCTIONS)
        take_stated_totals(&rank);
    /* Only now, so that these take the place of that walk's tables. */
    rank.figures.self = HL_NEW(hl_fixed, view->functions.len);
    rank.figures.samples = view->counted ? HL_NEW(uint64_t, view->functions.len) : NULL;
    for (size_t i = 0; i < view->rows.len; i++) {
        uint32_t row = row_of(&rank, view->rows.at[i].stack);
        if (row != HL_NONE)
            rank.figures.self[row] += view->rows.at[i].weight;
        if (row != HL_NONE && rank.figures.samples)
            rank.figures.samples[row] += view->rows.at[i].samples;
    }
    hl_ranking ranking = hl_ranking_of(view, &rank.figures, options);
    hl_function_figures_free(&rank.figures);
    return ranking;
}

hl_ranking hl_ranking_of(const hl_view *view, const hl_function_figures *figures,
                         const hl_ranking_options *options)
{
    ranker rank = {view, options, *figures};
    const uint64_t *samples = view->counted ? figures->samples : NULL;
    hl_leaders leaders = {heaviest_first, &rank, options->most ? options->most : SIZE_MAX};
    for (uint32_t id = 0; id < view->functions.len; id++)
        if (figures->total[id] || figures->self[id] || (samples && samples[id]) ||
            (figures->calls && figures->calls[id]))
            hl_leaders_offer(&leaders, id);
    hl_leaders_settle(&leaders);
    hl_ranking ranking = {HL_NEW(hl_ranked, leaders.ids.len), leaders.ids.len, leaders.offered};
    for (size_t i = 0; i < ranking.len; i++) {
        uint32_t id = leaders.ids.at[i];
        ranking.at[i] =
            (hl_ranked){figures->self[id], figures->total[id], samples ? samples[id] : 0, id,
                        figures->calls ? figures->calls[id] : 0};
    }
    free(leaders.ids.at);
    return ranking;
}
