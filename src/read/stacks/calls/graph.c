#include "read/stacks/calls/graph.h"

#include "base/sort.h"

/* The paths into a function multiply with depth. So one that carries less than this share of the
 * profile joins the heaviest path through the same call. */
#define LIGHTEST_PATH 5e-5
/* Likewise a line's weight on one path. */
#define LIGHTEST_PIECE 1e-6
/* If a function's callers explain less of its total than this, the rest started outside them. */
#define EXPLAINED 0.999
/* Beyond so many paths, each call gets only one. */
enum { MOST_PATHS = 2000000 };

/* One way to reach a function. */
typedef struct {
    double share;   /* Of the function's weight. */
    uint32_t stack; /* Of its callers. */
} path;

HL_DEFINE_SORT(sort_paths, path, a->share > b->share)

typedef struct {
    size_t first, end;
} path_range;

typedef struct {
    const hl_call_graph *graph;
    hl_profile *profile;
    hl_arc_graph shape;
    double whole;
    HL_VEC(path) paths;
    path_range *paths_of; /* By function. Each has at least one, and the heaviest is first. */
} estimator;

/* Extends the caller's paths through a call that makes up `share` of a function of this `total`. */
static void follow_call(estimator *self, uint32_t arc, double share, double total)
{
    path_range from = self->paths_of[self->graph->arcs.at[arc].from];
    size_t heaviest = self->paths.len;
    for (size_t i = from.first; i < from.end; i++) {
        path next = {self->paths.at[i].share * share, self->paths.at[i].stack};
        if (i > from.first &&
            (next.share * total <= LIGHTEST_PATH * self->whole || self->paths.len > MOST_PATHS))
            break;
        next.stack =
            hl_tree_child(&self->profile->tree, next.stack, self->graph->calls.at[arc].site);
        HL_PUSH(self->paths, next);
    }
    for (size_t i = heaviest; i < self->paths.len; i++)
        share -= self->paths.at[i].share;
    self->paths.at[heaviest].share += share;
}

/* Calls that close a cycle are not followed, so recursion is drawn as one level. Calls whose cost
 * is not known go by their number. */
static void find_paths(estimator *self, uint32_t function)
{
    const hl_call_graph *graph = self->graph;
    const hl_arc_graph *shape = &self->shape;
    double total = (double)graph->functions.at[function].total;
    double explained = 0;
    double followed = 0;
    double calls = 0;
    for (uint32_t arc = shape->in.first[function]; arc != HL_NONE; arc = shape->in.next[arc]) {
        bool is_followed = shape->place[graph->arcs.at[arc].from] < shape->place[function];
        explained += (double)graph->arcs.at[arc].weight;
        followed += is_followed ? (double)graph->arcs.at[arc].weight : 0;
        calls += is_followed ? (double)graph->calls.at[arc].calls + 1e-9 : 0;
    }
    double inside = followed > 0 && explained < EXPLAINED * total ? explained / total : calls > 0;
    size_t first = self->paths.len;
    if (inside < 1)
        HL_PUSH(self->paths, (path){1 - inside, HL_ROOT});
    for (uint32_t arc = shape->in.first[function]; arc != HL_NONE; arc = shape->in.next[arc]) {
        if (shape->place[graph->arcs.at[arc].from] > shape->place[function])
            continue;
        double share = followed > 0 ? (double)graph->arcs.at[arc].weight / followed
                                    : ((double)graph->calls.at[arc].calls + 1e-9) / calls;
        if (share > 0)
            follow_call(self, arc, inside * share, total);
    }
    sort_paths(self->paths.at + first, self->paths.len - first);
    self->paths_of[function] = (path_range){first, self->paths.len};
}

/* In whole units. The heaviest path takes what is left. */
static bool divide_cost(estimator *self, const hl_graph_cost *cost, uint32_t metric, hl_error *err)
{
    path_range range = self->paths_of[cost->function];
    hl_tree *tree = &self->profile->tree;
    hl_row row = {.labels = self->graph->labels, .metric = metric};
    hl_fixed left = cost->weight;
    for (size_t i = range.first + 1; i < range.end; i++) {
        double piece = self->paths.at[i].share * (double)cost->weight;
        row.weight = (hl_fixed)(piece / (double)HL_FIXED_ONE + 0.5) * HL_FIXED_ONE;
        if (piece < LIGHTEST_PIECE * self->whole || row.weight == 0 || row.weight >= left)
            break;
        left -= row.weight;
        row.stack = hl_tree_child(tree, self->paths.at[i].stack, cost->frame);
        if (!hl_profile_add(self->profile, row, err))
            return false;
    }
    row.weight = left;
    row.stack = hl_tree_child(tree, self->paths.at[range.first].stack, cost->frame);
    return hl_profile_add(self->profile, row, err);
}

static bool estimate_stacks(const hl_call_graph *graph, hl_profile *profile, uint32_t metric,
                            hl_error *err)
{
    size_t count = graph->functions.len;
    estimator self = {graph, profile, hl_arc_graph_of(count, graph->arcs.at, graph->arcs.len),
                      .paths_of = HL_NEW(path_range, count)};
    self.paths.at = hl_vec_grow(NULL, &self.paths.cap, count + 1, sizeof(path));
    for (size_t i = 0; i < graph->costs.len; i++)
        self.whole += (double)graph->costs.at[i].weight;
    for (size_t i = 0; i < count; i++)
        find_paths(&self, self.shape.order[i]);
    bool ok =
        HL_ALL(i, graph->costs.len,
               !graph->costs.at[i].weight || divide_cost(&self, &graph->costs.at[i], metric, err));
    hl_arc_graph_free(&self.shape);
    free(self.paths.at);
    free(self.paths_of);
    return ok;
}

static void state_calls(const hl_call_graph *graph, hl_profile *profile, uint32_t metric)
{
    const hl_graph_function *functions = graph->functions.at;
    HL_AUTOFREE hl_fixed *self = HL_NEW(hl_fixed, graph->functions.len);
    for (size_t i = 0; i < graph->costs.len; i++)
        self[graph->costs.at[i].function] += graph->costs.at[i].weight;
    for (size_t i = 0; i < graph->functions.len; i++)
        hl_profile_add_call(profile,
                            (hl_stated_call){HL_NONE, HL_NONE, functions[i].frame, graph->labels,
                                             metric, 0, functions[i].calls, self[i],
                                             HL_MAX(functions[i].total, self[i])});
    for (size_t i = 0; i < graph->arcs.len; i++) {
        const hl_arc *arc = &graph->arcs.at[i];
        const hl_graph_call *call = &graph->calls.at[i];
        if (arc->weight || metric == 0) /* Most calls have no cache miss. */
            hl_profile_add_call(profile,
                                (hl_stated_call){functions[arc->from].frame, call->site,
                                                 functions[arc->to].frame, graph->labels, metric,
                                                 graph->unstated, call->calls, call->self,
                                                 HL_MIN(arc->weight, functions[arc->to].total)});
    }
}

bool hl_call_graph_commit(const hl_call_graph *graph, hl_profile *profile, uint32_t metric,
                          hl_error *err)
{
    if (!estimate_stacks(graph, profile, metric, err))
        return false;
    if (graph->arcs.len || graph->has_counts)
        state_calls(graph, profile, metric);
    return true;
}

bool hl_call_graph_commit_counts(hl_call_graph *graph, hl_profile *profile, hl_error *err)
{
    graph->costs.len = 0;
    graph->unstated = 0;
    for (uint32_t i = 0; i < graph->functions.len; i++) {
        hl_graph_function *function = &graph->functions.at[i];
        function->total = function->calls * HL_FIXED_ONE;
        if (function->calls)
            HL_PUSH(graph->costs, (hl_graph_cost){function->total, i, function->frame});
    }
    for (size_t i = 0; i < graph->arcs.len; i++)
        graph->arcs.at[i].weight = graph->calls.at[i].self =
            graph->calls.at[i].calls * HL_FIXED_ONE;
    return !graph->costs.len ||
           hl_call_graph_commit(
               graph, profile,
               hl_profile_metric(profile, HL_S(HL_CALLS_METRIC), HL_S("count"), false), err);
}

void hl_call_graph_free(hl_call_graph *graph)
{
    free(graph->functions.at);
    free(graph->costs.at);
    free(graph->arcs.at);
    free(graph->calls.at);
    *graph = (hl_call_graph){0};
}

bool hl_call_graph_begin(const hl_read_request *request, hl_capture *out, hl_error *err)
{
    out->profile = hl_profile_new();
    return !request->time.given ||
           hl_fail(err, HL_ERR_INPUT, "it has totals and no times, so --time cannot apply");
}

void hl_call_graph_set_unsampled(hl_profile *profile)
{
    profile->period = (hl_period){hl_profile_string(profile, HL_S("events")),
                                  hl_profile_string(profile, HL_S("count")), 1};
}
