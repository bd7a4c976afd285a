#include "model/profile/arcs.h"

#include "base/base.h"
#include "base/sort.h"

static int heaviest_first(const void *context, uint32_t a, uint32_t b)
{
    const hl_arc *arcs = context;
    return HL_COMPARE(arcs[b].weight, arcs[a].weight);
}

static void prepend(hl_arc_lists lists, uint32_t function, uint32_t arc)
{
    lists.next[arc] = lists.first[function];
    lists.first[function] = arc;
}

typedef struct {
    hl_arc_graph *graph;
    bool *seen;
    size_t unplaced;
    hl_ids path, pending; /* The functions being visited, and the next arc of each. */
} search;

static void enter(search *self, uint32_t function)
{
    if (self->seen[function])
        return;
    self->seen[function] = true;
    HL_PUSH(self->path, function);
    HL_PUSH(self->pending, self->graph->out.first[function]);
}

/* Depth first. The order is the reverse of that in which functions are left. */
static void visit(search *self, uint32_t root)
{
    hl_arc_graph *graph = self->graph;
    for (enter(self, root); self->path.len;) {
        uint32_t arc = HL_LAST(self->pending);
        if (arc != HL_NONE) {
            HL_LAST(self->pending) = graph->out.next[arc];
            enter(self, graph->arcs[arc].to);
            continue;
        }
        uint32_t function = self->path.at[--self->path.len];
        self->pending.len--;
        graph->place[function] = (uint32_t)--self->unplaced;
        graph->order[self->unplaced] = function;
    }
}

hl_arc_graph hl_arc_graph_of(size_t functions, const hl_arc *arcs, size_t count)
{
    hl_arc_graph graph = {functions,
                          arcs,
                          {hl_alloc_ids(functions), hl_alloc_ids(count)},
                          {hl_alloc_ids(functions), hl_alloc_ids(count)},
                          hl_alloc_ids(functions),
                          hl_alloc_ids(functions)};
    HL_AUTOFREE uint32_t *by_weight = hl_sorted_ids(count, heaviest_first, arcs);
    for (size_t i = count; i-- > 0;) {
        const hl_arc *arc = &arcs[by_weight[i]];
        if (arc->from == arc->to)
            continue;
        prepend(graph.out, arc->from, by_weight[i]);
        prepend(graph.in, arc->to, by_weight[i]);
    }
    search self = {&graph, HL_NEW(bool, functions), functions};
    for (uint32_t function = 0; function < functions; function++)
        if (graph.in.first[function] == HL_NONE)
            visit(&self, function);
    for (size_t i = 0; i < count; i++) /* Cycles that nothing calls. */
        visit(&self, arcs[by_weight[i]].from);
    free(self.seen);
    free(self.path.at);
    free(self.pending.at);
    return graph;
}

void hl_arc_graph_free(hl_arc_graph *graph)
{
    free(graph->out.first);
    free(graph->out.next);
    free(graph->in.first);
    free(graph->in.next);
    free(graph->order);
    free(graph->place);
}

/* Kosaraju's second pass: for each function, the first member of its cycle. */
static uint32_t *find_cycles(const hl_arc_graph *graph)
{
    uint32_t *leaders = hl_alloc_ids(graph->functions);
    HL_AUTOFREE hl_ids waiting = {0};
    for (size_t i = 0; i < graph->functions; i++) {
        for (HL_PUSH(waiting, graph->order[i]); waiting.len;) {
            uint32_t member = waiting.at[--waiting.len];
            if (leaders[member] != HL_NONE)
                continue;
            leaders[member] = graph->order[i];
            for (uint32_t arc = graph->in.first[member]; arc != HL_NONE; arc = graph->in.next[arc])
                HL_PUSH(waiting, graph->arcs[arc].from);
        }
    }
    return leaders;
}

hl_fixed *hl_cycle_totals(const hl_arc_graph *graph, const hl_fixed *self)
{
    HL_AUTOFREE uint32_t *leaders = find_cycles(graph);
    hl_fixed *totals = HL_NEW(hl_fixed, graph->functions);
    for (size_t i = 0; i < graph->functions; i++) {
        hl_fixed *total = &totals[leaders[i]];
        *total = hl_saturating_add(*total, self[i]);
        for (uint32_t arc = graph->out.first[i]; arc != HL_NONE; arc = graph->out.next[arc])
            if (leaders[graph->arcs[arc].to] != leaders[i])
                *total = hl_saturating_add(*total, graph->arcs[arc].weight);
    }
    for (size_t i = 0; i < graph->functions; i++)
        totals[i] = totals[leaders[i]];
    return totals;
}
