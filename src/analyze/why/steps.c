/* Finds the nodes at which each step starts and finishes. Steps are timed as `frames` times them
 * (analyze/frames/pace.c), in a replay too. */
#include "analyze/frames/iterations.h"
#include "analyze/why/build.h"

static hl_span_ref ref_of(const hl_trace *trace, uint32_t track, const hl_span *span)
{
    return (hl_span_ref){track, (uint32_t)(span - trace->tracks.at[track].spans.at)};
}

static hl_span_ref find_work_ending_at(const hl_trace *trace, uint32_t input, int64_t time)
{
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        if (track->kind != HL_TRACK_GPU || hl_track_process(trace, t)->input != input)
            continue;
        for (uint32_t i = 0; i < track->spans.len && track->spans.at[i].start <= time; i++)
            if ((track->spans.at[i].flags & HL_SPAN_GPU_WORK) &&
                hl_span_end(&track->spans.at[i]) == time)
                return (hl_span_ref){t, i};
    }
    return (hl_span_ref){HL_NONE};
}

/* `slots` has, for each stream, its latest place in `last_work`. */
static void plan_step(hl_graph_builder *build, const hl_iteration *iteration, uint32_t *slots)
{
    const hl_trace *trace = build->trace;
    hl_step_plan plan = {ref_of(trace, iteration->track, iteration->span),
                         {HL_NONE},
                         (uint32_t)build->last_work.len,
                         .selected = iteration->selected};
    HL_EACH_OF (const hl_iteration_member, member, iteration->members, iteration->member_count) {
        int64_t end = hl_span_end(member->span);
        if (!(member->span->flags & HL_SPAN_GPU_WORK) || end > iteration->finish)
            continue;
        hl_span_ref work = ref_of(trace, member->track, member->span);
        uint32_t *slot = &slots[member->track];
        if (*slot == HL_NONE || *slot < plan.first_work) {
            *slot = (uint32_t)build->last_work.len;
            HL_PUSH(build->last_work, work);
        } else if (end >= hl_span_end(hl_span_at(trace, build->last_work.at[*slot]))) {
            build->last_work.at[*slot] = work;
        }
    }
    plan.work_end = (uint32_t)build->last_work.len;
    if (slots[iteration->track] == HL_NONE && iteration->timed_from > iteration->start)
        plan.backlog = find_work_ending_at(trace, hl_track_process(trace, iteration->track)->input,
                                           iteration->timed_from);
    slots[iteration->track] = 0;
    HL_PUSH(build->steps, plan);
}

bool hl_plan_steps(hl_graph_builder *build, const hl_graph_options *options,
                   const hl_observer *observer, hl_error *err)
{
    const hl_trace *trace = build->trace;
    hl_iterations_options wanted = {{options->step_name},
                                    .scope = options->scope,
                                    .grouping = build->graph->names.grouping,
                                    .no_guess = true};
    HL_AUTO(hl_iterations) found = {0};
    bool ok = hl_iterations_find(trace, &wanted, NULL, &found, err);
    HL_AUTOFREE uint32_t *slots = hl_alloc_ids(trace->tracks.len);
    for (size_t i = 0; ok && i < found.all.len; i++) {
        const hl_iteration *iteration = &found.all.at[i];
        if (iteration->span && trace->tracks.at[iteration->track].kind == HL_TRACK_THREAD &&
            !(iteration->span->flags & (HL_SPAN_UNCOUNTED | HL_SPAN_TALLY)))
            plan_step(build, iteration, slots);
    }
    hl_strings *names = &build->graph->names.names;
    if (build->steps.len)
        build->graph->step_name = hl_strings_get(names, hl_strings_intern(names, found.name));
    else if (ok)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "'%s' is no span on a thread, so the whole trace is taken as one step",
                  found.name.ptr);
    ok |= !options->step_name && found.all.len == 0;
    return ok;
}

/* Requests that several threads serve come when they come, however long others take. */
static bool arrive_on_their_own(const hl_graph_builder *build)
{
    for (size_t i = 1; i < build->steps.len; i++)
        if (build->steps.at[i].span.track != build->steps.at[0].span.track)
            return hl_is_request(build->trace, build->steps.at[i].span);
    return false;
}

static void link_planned_steps(hl_graph_builder *build)
{
    hl_graph *graph = build->graph;
    bool are_independent = arrive_on_their_own(build);
    HL_AUTOFREE uint32_t *finishes =
        hl_alloc_ids(build->trace->tracks.len); /* The latest on each. */
    HL_EACH (const hl_step_plan, plan, build->steps) {
        hl_span_nodes own = hl_nodes_of(build, plan->span);
        hl_graph_step step = {.context = graph->nodes.at[own.end].context};
        step.start = hl_add_junction(graph);
        step.finish = hl_add_junction(graph);
        hl_join(graph, own.begin, step.start);
        hl_join(graph, hl_nodes_of(build, plan->backlog).end, step.start);
        if (are_independent)
            graph->nodes.at[own.begin].lag = HL_UNCHAINED;
        else
            hl_join(graph, finishes[plan->span.track], step.start);
        hl_join(graph, own.end, step.finish);
        for (uint32_t k = plan->first_work; k < plan->work_end; k++)
            hl_join(graph, hl_nodes_of(build, build->last_work.at[k]).end, step.finish);
        hl_join(graph, step.start, step.finish);
        finishes[plan->span.track] = step.finish;
        if (plan->selected)
            HL_PUSH(graph->steps, step);
    }
}

/* In a program that launches GPU work, threads that launch none mostly sleep until it exits. */
static void link_whole_files(hl_graph_builder *build, const hl_window *window)
{
    const hl_trace *trace = build->trace;
    hl_graph *graph = build->graph;
    HL_AUTOFREE bool *launches = HL_NEW(bool, trace->inputs.len);
    HL_AUTOFREE uint32_t *steps = hl_alloc_ids(trace->inputs.len);
    for (size_t t = 0; t < trace->tracks.len; t++)
        launches[hl_track_process(trace, t)->input] |= build->drives[t];
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        uint32_t input = hl_track_process(trace, t)->input;
        uint32_t first = hl_node_after(graph, t, HL_MAX(window->from, -INT64_MAX) - 1);
        uint32_t end = hl_node_after(graph, t, window->to);
        if (first >= end || trace->tracks.at[t].is_background ||
            (launches[input] && !build->drives[t] && trace->tracks.at[t].kind != HL_TRACK_GPU))
            continue;
        if (steps[input] == HL_NONE) {
            steps[input] = (uint32_t)graph->steps.len;
            HL_PUSH(graph->steps, (hl_graph_step){first, hl_add_junction(graph)});
        }
        hl_graph_step *step = &graph->steps.at[steps[input]];
        if (graph->nodes.at[first].time < graph->nodes.at[step->start].time)
            step->start = first;
        uint32_t latest = end - 1; /* On a stream, earlier work can end later. */
        for (uint32_t n = first; n < end; n++)
            latest = graph->nodes.at[n].time > graph->nodes.at[latest].time ? n : latest;
        hl_join(graph, end - 1, step->finish);
        hl_join(graph, latest, step->finish);
    }
}

void hl_link_steps(hl_graph_builder *build, const hl_window *window)
{
    if (build->steps.len)
        link_planned_steps(build);
    else
        link_whole_files(build, window);
}
