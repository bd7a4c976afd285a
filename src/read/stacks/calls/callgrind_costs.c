#include "read/stacks/calls/callgrind_costs.h"

#include "model/profile/signs.h"

/* Where the context starts, or the name's length. Inside angle brackets, an apostrophe may belong
 * to one of Rust's lifetimes or characters. */
static size_t context_start(hl_str name)
{
    size_t depth = 0;
    for (size_t i = 1; i + 1 < name.len; i++) {
        char before = name.ptr[i - 1];
        depth += before == '<';
        depth -= depth && before == '>' && !(i > 1 && name.ptr[i - 2] == '-');
        if (name.ptr[i] == '\'' &&
            !(depth && (strchr("<& ", before) || strchr(">,", name.ptr[i + 1]))))
            return i;
    }
    return name.len;
}

hl_callgrind_name hl_callgrind_split_name(hl_str name, bool may_have_callers)
{
    size_t start = may_have_callers ? context_start(name) : hl_str_find_last_byte(name, '\'');
    if (start == 0 || start >= name.len)
        return (hl_callgrind_name){name};
    uint64_t level;
    bool is_nested = hl_parse_u64(hl_str_before(hl_str_from(name, start + 1), HL_S("'")), &level);
    return (hl_callgrind_name){
        hl_str_slice(name, 0, is_nested || may_have_callers ? start : name.len), is_nested};
}

uint32_t hl_callgrind_function_id(hl_callgrind_costs *costs, hl_callgrind_function function)
{
    uint32_t id = HL_INTERN(&costs->function_ids, hl_pair(function.file, function.name),
                            function.object, costs->functions, function);
    costs->functions.at[id].is_defined |= function.is_defined;
    return id;
}

static void add_zeros(hl_event_sums *sums, size_t count)
{
    for (size_t i = 0; i < count; i++)
        HL_PUSH(*sums, 0);
}

uint32_t hl_callgrind_site_id(hl_callgrind_costs *costs, hl_callgrind_site site)
{
    uint32_t id = hl_map_intern(&costs->site_ids, hl_pair(site.function, site.file),
                                hl_pair(site.line, site.is_nested), costs->sites.len);
    if (id == costs->sites.len) {
        HL_PUSH(costs->sites, site);
        costs->functions.at[site.function].has_nested_sites |= site.is_nested;
        add_zeros(&costs->site_sums, costs->event_count);
    }
    return id;
}

uint32_t hl_callgrind_call_id(hl_callgrind_costs *costs, hl_callgrind_call call)
{
    uint32_t id = hl_map_intern(&costs->call_ids, hl_pair(call.site, call.callee), call.is_nested,
                                costs->calls.len);
    costs->has_counts |= call.calls > 0;
    if (id < costs->calls.len) {
        costs->calls.at[id].calls += call.calls;
    } else {
        HL_PUSH(costs->calls, call);
        add_zeros(&costs->call_sums, costs->event_count);
    }
    return id;
}

/* Some producers leave out a callee's object or file. Such a callee is taken for the function that
 * is defined with its file and name, or else with its name. */
static void resolve_callees(hl_callgrind_costs *costs)
{
    HL_AUTO(hl_map) defined = {0};
    for (size_t i = 0; i < costs->functions.len; i++) {
        const hl_callgrind_function *function = &costs->functions.at[i];
        if (!function->is_defined)
            continue;
        hl_map_intern(&defined, function->name, function->file, i);
        hl_map_intern(&defined, function->name, HL_NONE, i);
    }
    for (size_t i = 0; i < costs->calls.len; i++) {
        uint32_t *callee = &costs->calls.at[i].callee;
        const hl_callgrind_function *function = &costs->functions.at[*callee];
        if (function->is_defined)
            continue;
        uint32_t found = hl_map_get(&defined, function->name, function->file);
        found = found != HL_NONE ? found : hl_map_get(&defined, function->name, HL_NONE);
        *callee = found != HL_NONE ? found : *callee;
    }
}

static uint32_t frame_at(const hl_callgrind_costs *costs, hl_callgrind_site site)
{
    const hl_callgrind_function *function = &costs->functions.at[site.function];
    hl_str name = hl_profile_text(costs->profile, function->name);
    uint32_t flags = costs->names_symbols ? HL_FRAME_SYMBOL : 0;
    if (hl_str_eq(name, HL_S("???")) || hl_str_starts(name, HL_S("0x")))
        flags = HL_FRAME_UNKNOWN;
    return hl_profile_frame(
        costs->profile, (hl_frame){function->name, function->object, site.file, site.line, flags});
}

/* All that is the same for every event. */
static void shape_graph(hl_callgrind_costs *costs, hl_call_graph *graph)
{
    resolve_callees(costs);
    graph->labels = hl_profile_labels(costs->profile, costs->labels);
    graph->unstated = HL_NO_SELF;
    for (uint32_t i = 0; i < costs->functions.len; i++) {
        uint32_t frame = frame_at(costs, (hl_callgrind_site){i, costs->functions.at[i].file});
        HL_PUSH(graph->functions, (hl_graph_function){.frame = frame});
    }
    for (size_t i = 0; i < costs->sites.len; i++) {
        hl_callgrind_site site = costs->sites.at[i];
        HL_PUSH(graph->costs, (hl_graph_cost){0, site.function, frame_at(costs, site)});
    }
    HL_EACH (hl_callgrind_call, call, costs->calls) {
        const hl_graph_cost *site = &graph->costs.at[call->site];
        /* With --mangle-names=no, a call does not name its callee's level. */
        if (call->callee == site->function) {
            call->is_nested |= costs->functions.at[call->callee].has_nested_sites;
            costs->merges_recursion |= !call->is_nested;
        }
        HL_PUSH(graph->arcs, (hl_arc){0, site->function, call->callee});
        HL_PUSH(graph->calls, (hl_graph_call){0, call->calls, site->frame});
        graph->functions.at[call->callee].calls += call->calls;
    }
}

/* Where the file does not keep the levels of recursion apart, a sum of calls counts the inner ones
 * again. The cycle's total is then the answer for its one way in, and a bound for the rest. */
static void bound_totals(hl_callgrind_costs *costs, hl_call_graph *graph, const hl_fixed *self)
{
    HL_AUTO(hl_arc_graph) shape =
        hl_arc_graph_of(graph->functions.len, graph->arcs.at, graph->arcs.len);
    HL_AUTOFREE hl_fixed *bounds = hl_cycle_totals(&shape, self);
    for (size_t i = 0; i < graph->functions.len; i++) {
        costs->merges_recursion |= graph->functions.at[i].total > bounds[i];
        graph->functions.at[i].total = HL_MIN(graph->functions.at[i].total, bounds[i]);
    }
    for (size_t i = 0; i < graph->arcs.len; i++)
        costs->has_bounds |=
            shape.place[graph->arcs.at[i].from] > shape.place[graph->arcs.at[i].to];
}

/* A function's total is that of its outermost level, which holds the nested ones. */
static void weigh_graph(hl_callgrind_costs *costs, hl_call_graph *graph, size_t event)
{
    hl_graph_function *functions = graph->functions.at;
    HL_AUTOFREE hl_fixed *self = HL_NEW(hl_fixed, graph->functions.len);
    for (size_t i = 0; i < graph->functions.len; i++)
        functions[i].total = 0;
    for (size_t i = 0; i < costs->sites.len; i++) {
        hl_graph_cost *cost = &graph->costs.at[i];
        cost->weight = HL_MAX(costs->site_sums.at[i * costs->event_count + event], 0);
        self[cost->function] = hl_saturating_add(self[cost->function], cost->weight);
        hl_fixed *total = &functions[cost->function].total;
        *total = hl_saturating_add(*total, costs->sites.at[i].is_nested ? 0 : cost->weight);
    }
    for (size_t i = 0; i < costs->calls.len; i++) {
        const hl_callgrind_call *call = &costs->calls.at[i];
        hl_arc *arc = &graph->arcs.at[i];
        bool from_nested = costs->sites.at[call->site].is_nested;
        /* Between two nested levels, the file adds the same cost once for each level. */
        hl_fixed weight = HL_MAX(costs->call_sums.at[i * costs->event_count + event], 0);
        arc->weight = from_nested && call->is_nested ? 0 : weight;
        if (!from_nested && (arc->from != arc->to || call->is_nested))
            functions[arc->from].total = hl_saturating_add(functions[arc->from].total, weight);
        if (!costs->functions.at[arc->to].is_defined)
            functions[arc->to].total = hl_saturating_add(functions[arc->to].total, weight);
    }
    const hl_invocations *each = &costs->invocations;
    if (each->records && !each->is_unusable && event < HL_INVOCATION_EVENTS)
        for (size_t i = 0; i < each->totals.len; i++)
            functions[i].total = HL_MAX(each->totals.at[i].of[event], 0);
    else if (!costs->separates_recursion)
        bound_totals(costs, graph, self);
}

/* As memory that was freed, or the difference of two files. These get no stacks. */
static bool commit_negatives(hl_callgrind_costs *costs, const hl_call_graph *graph, size_t event,
                             hl_error *err)
{
    hl_profile *profile = costs->profile;
    hl_row row = {.labels = graph->labels, .metric = HL_NONE};
    for (size_t i = 0; i < costs->sites.len; i++) {
        row.weight = -costs->site_sums.at[i * costs->event_count + event];
        if (row.weight <= 0)
            continue;
        if (row.metric == HL_NONE) {
            hl_metric metric = profile->metrics.at[costs->events[event].metric];
            HL_AUTO(hl_buf) name = {0};
            hl_buf_printf(&name, HL_NEGATIVE_METRIC "%s",
                          hl_profile_text(profile, metric.name).ptr);
            row.metric = hl_profile_metric(profile, hl_buf_str(&name),
                                           hl_profile_text(profile, metric.unit), false);
        }
        row.stack = hl_tree_child(&profile->tree, HL_ROOT, graph->costs.at[i].frame);
        if (!hl_profile_add(profile, row, err))
            return false;
    }
    return true;
}

static void clear(hl_callgrind_costs *costs)
{
    costs->functions.len = costs->sites.len = costs->calls.len = 0;
    costs->site_sums.len = costs->call_sums.len = 0;
    hl_map_free(&costs->function_ids);
    hl_map_free(&costs->site_ids);
    hl_map_free(&costs->call_ids);
    hl_invocations_free(&costs->invocations);
}

bool hl_callgrind_flush(hl_callgrind_costs *costs, hl_error *err)
{
    hl_invocations_end_record(&costs->invocations);
    if (costs->sites.len == 0) {
        clear(costs);
        return true;
    }
    hl_call_graph graph = {0};
    shape_graph(costs, &graph);
    bool ok = true;
    for (size_t event = 0; ok && event < costs->event_count; event++) {
        weigh_graph(costs, &graph, event);
        ok = hl_call_graph_commit(&graph, costs->profile, costs->events[event].metric, err) &&
             commit_negatives(costs, &graph, event, err);
    }
    ok = ok && hl_call_graph_commit_counts(&graph, costs->profile, err);
    hl_call_graph_free(&graph);
    clear(costs);
    return ok;
}

void hl_callgrind_free(hl_callgrind_costs *costs)
{
    clear(costs);
    free(costs->functions.at);
    free(costs->sites.at);
    free(costs->calls.at);
    free(costs->site_sums.at);
    free(costs->call_sums.at);
}
