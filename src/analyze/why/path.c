#include "analyze/why/path.h"

#include "base/sort.h"

/* The link to the node's binding predecessor. Its `from` is HL_NONE if there is none. */
static hl_edge binding_of(const hl_graph *graph, uint32_t index)
{
    const hl_graph_node *node = &graph->nodes.at[index];
    for (uint32_t i = node->edges; i < node[1].edges; i++)
        if (graph->edges.at[i].binds)
            return graph->edges.at[i];
    if (node->lag == HL_UNCHAINED)
        return (hl_edge){.from = HL_NONE, .context = HL_CONTEXT_IDLE};
    return (hl_edge){.from = index - 1, .context = node->context};
}

static void add_leg(hl_critical_path *path, hl_path_leg leg)
{
    hl_path_leg *later = path->legs.len ? &HL_LAST(path->legs) : NULL;
    if (later && later->track == leg.track && later->start == leg.end)
        later->start = leg.start;
    else
        HL_PUSH(path->legs, leg);
}

static void walk_back(const hl_graph *graph, hl_graph_step step, bool with_legs,
                      hl_critical_path *path)
{
    const hl_graph_node *nodes = graph->nodes.at;
    int64_t start = nodes[step.start].time;
    int64_t now = nodes[step.finish].time;
    for (uint32_t at = step.finish; now > start;) {
        hl_edge link = binding_of(graph, at);
        int64_t then = link.from == HL_NONE ? start : HL_MAX(nodes[link.from].time, start);
        if (then < now) {
            path->by_context[link.context] += (double)(now - then);
            uint32_t lane = with_legs ? hl_graph_lane_of(graph, at) : HL_NONE;
            if (lane < graph->trace->tracks.len)
                add_leg(path, (hl_path_leg){lane, then, now});
            now = then;
        }
        at = link.from;
    }
}

HL_DEFINE_SORT(sort_longest_first, hl_path_row, a->time > b->time)

hl_critical_path hl_find_critical_path(const hl_graph *graph, bool with_legs)
{
    hl_critical_path path = {.by_context = HL_NEW(double, graph->contexts.len)};
    for (size_t i = 0; i < graph->steps.len; i++)
        walk_back(graph, graph->steps.at[i], with_legs, &path);
    size_t names = hl_strings_count(&graph->names.names);
    HL_AUTOFREE uint32_t *rows = hl_alloc_ids(names);
    HL_AUTOFREE double *largest = HL_NEW(double, names);
    for (size_t i = 0; i < graph->contexts.len; i++) {
        const hl_context *context = &graph->contexts.at[i];
        path.length += path.by_context[i];
        double time = path.by_context[i] /= (double)graph->steps.len;
        if (time == 0)
            continue;
        path.by_kind[context->kind] += time;
        if (rows[context->name] >= path.rows.len) {
            rows[context->name] = (uint32_t)path.rows.len;
            HL_PUSH(path.rows, (hl_path_row){context->name});
        }
        hl_path_row *row = &path.rows.at[rows[context->name]];
        row->time += time;
        row->kind = time > largest[context->name] ? context->kind : row->kind;
        largest[context->name] = HL_MAX(largest[context->name], time);
    }
    path.length /= (double)graph->steps.len;
    sort_longest_first(path.rows.at, path.rows.len);
    return path;
}

void hl_critical_path_free(hl_critical_path *path)
{
    free(path->by_context);
    free(path->rows.at);
    free(path->legs.at);
}
