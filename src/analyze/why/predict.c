#include "analyze/why/predict.h"

#include "base/sort.h"

enum { NAMES_TRIED = 12, ANNOTATIONS_TRIED = 6, MANY_LAUNCHES = 20 };
#define LEAST_GAIN 0.005
#define NEARLY_ALL 0.98

typedef struct {
    const hl_graph *graph;
    const hl_context *contexts;
    size_t count;
    hl_scenario scenario;
    bool *chosen; /* For each context. */
    double *delays;
} trial;

static void reset(trial *test)
{
    test->scenario.without_syncs = false;
    for (size_t i = 0; i < test->count; i++)
        test->scenario.factors[i] = 1;
}

static trial begin_trial(const hl_graph *graph)
{
    size_t count = graph->contexts.len;
    trial test = {graph,
                  graph->contexts.at,
                  count,
                  {HL_NEW(double, count)},
                  HL_NEW(bool, count),
                  HL_NEW(double, graph->nodes.len)};
    reset(&test);
    return test;
}

static void end_trial(trial *test)
{
    free(test->scenario.factors);
    free(test->chosen);
    free(test->delays);
}

/* Scales the chosen contexts and those inside them, once each. Says whether there are any. */
static bool scale_chosen(trial *test, double factor)
{
    bool any = false;
    for (size_t i = 0; i < test->count; i++) {
        uint32_t parent = test->contexts[i].parent;
        test->chosen[i] |= parent != HL_NONE && test->chosen[parent];
        test->scenario.factors[i] *= test->chosen[i] ? factor : 1;
        any |= test->chosen[i];
    }
    return any;
}

static bool matches(const hl_graph *graph, const hl_context *context, hl_regex *pattern)
{
    const hl_span *span = context->span;
    return context->name &&
           (hl_regex_matches(pattern, hl_span_group_name(&graph->names, context->name)) ||
            (span && !(span->flags & HL_SPAN_NUMBERED) &&
             hl_regex_matches(pattern, hl_span_name(graph->trace, span))));
}

static bool is_made_up(const hl_graph *graph, size_t context)
{
    return context < HL_SPAN_CONTEXTS ||
           (graph->trace->is_sampled &&
            hl_str_starts(hl_span_name(graph->trace, graph->contexts.at[context].span), HL_S("[")));
}

bool hl_predict(const hl_graph *graph, const hl_what_if *changes, size_t count, double *length,
                hl_error *err)
{
    trial test = begin_trial(graph);
    bool ok = true;
    for (const hl_what_if *change = changes; ok && change < changes + count; change++) {
        for (size_t i = 0; i < test.count; i++)
            test.chosen[i] = (change->matches_brackets || !is_made_up(graph, i)) &&
                             matches(graph, &test.contexts[i], change->pattern);
        ok = hl_regex_check(change->pattern, err) &&
             (scale_chosen(&test, change->factor) ||
              hl_fail(err, HL_ERR_INPUT,
                      "--what-if: '%s' matches no span; `hotlap top` lists their names, in which a "
                      "bracket needs a backslash",
                      hl_regex_pattern(change->pattern)));
    }
    *length = hl_graph_replay(graph, &test.scenario, test.delays);
    end_trial(&test);
    return ok;
}

/* A graph replaces the launches, and the operators that make them. */
static bool cure_launches(trial *test)
{
    const hl_link_counts *links = &test->graph->links;
    for (size_t i = 0; i < test->count; i++)
        test->chosen[i] =
            test->contexts[i].span && (test->contexts[i].span->flags & HL_SPAN_LAUNCH);
    for (size_t i = test->count; i-- > HL_SPAN_CONTEXTS;) {
        uint32_t parent = test->contexts[i].parent;
        const hl_context *outer = parent == HL_NONE ? NULL : &test->contexts[parent];
        if (test->chosen[i] && outer && outer->kind == HL_WORK_CPU &&
            !(outer->span->flags & HL_SPAN_STEP) &&
            test->graph->trace->dialect->is_operator(
                hl_trace_text(test->graph->trace, outer->span->category)))
            test->chosen[parent] = true;
    }
    return links->tiny_launches >= MANY_LAUNCHES * test->graph->steps.len &&
           2 * links->tiny_launches >= links->launches && scale_chosen(test, 0);
}

static bool cure_pageable_copies(trial *test)
{
    for (size_t i = 0; i < test->count; i++)
        test->chosen[i] = test->contexts[i].meaning == HL_MEANS_PAGEABLE_COPY;
    return scale_chosen(test, 0);
}

static bool remove_kind(trial *test, hl_work_kind kind)
{
    for (size_t i = 0; i < test->count; i++)
        test->chosen[i] = test->contexts[i].kind == kind;
    return scale_chosen(test, 0);
}

/* As hl_rank_excess spells it. */
static hl_str name_among_ranks(const trial *test, uint32_t index)
{
    if (index == HL_NONE || (test->contexts[index].span->flags & HL_SPAN_STATED_STEP))
        return HL_S("");
    hl_str name = hl_span_group_name(&test->graph->names, test->contexts[index].name);
    return hl_str_before(name, HL_S(" at 0x"));
}

/* The straggler's slow spans take as long as they do on the other ranks. */
static bool cure_straggler(trial *test)
{
    const hl_ranks *ranks = &test->graph->ranks;
    for (uint32_t i = HL_SPAN_CONTEXTS; ranks->excess.len && i < test->count; i++) {
        if (test->contexts[i].rank != ranks->all.at[ranks->straggler].number)
            continue;
        uint32_t around = test->contexts[i].parent;
        while (around != HL_NONE && !(test->contexts[around].span->flags & HL_SPAN_ANNOTATION))
            around = test->contexts[around].parent;
        bool on_gpu = test->contexts[i].span->flags & HL_SPAN_GPU_WORK;
        HL_EACH (const hl_rank_excess, excess, ranks->excess)
            if (hl_str_eq(excess->name, name_among_ranks(test, i)) &&
                (on_gpu || hl_str_eq(excess->within, name_among_ranks(test, around))))
                test->scenario.factors[i] = excess->typical / excess->own;
    }
    return ranks->excess.len > 0;
}

static bool is_preemption(const hl_graph *graph, const hl_context *context)
{
    return graph->trace->is_sampled && context->span &&
           hl_str_starts(hl_span_name(graph->trace, context->span), HL_S("[" HL_PREEMPTED " in "));
}

/* Sets up the change, and says whether the trace has the pattern. */
static bool cure(trial *test, hl_trouble trouble)
{
    switch (trouble) {
    case HL_TROUBLE_TINY_LAUNCHES:
        return cure_launches(test);
    case HL_TROUBLE_PAGEABLE_COPY:
        return cure_pageable_copies(test);
    case HL_TROUBLE_SYNC:
        test->scenario.without_syncs = true;
        return test->graph->links.launches > 0;
    case HL_TROUBLE_INPUT:
        return remove_kind(test, HL_WORK_DATA_LOADING);
    case HL_TROUBLE_COMMUNICATION:
        return remove_kind(test, HL_WORK_COMMUNICATION);
    case HL_TROUBLE_PREEMPTION:
        for (size_t i = 0; i < test->count; i++)
            test->chosen[i] = is_preemption(test->graph, &test->contexts[i]);
        return scale_chosen(test, 0);
    default:
        return cure_straggler(test);
    }
}

static hl_advice weigh(trial *test, const hl_critical_path *path, hl_trouble trouble, uint32_t name)
{
    double length = hl_graph_replay(test->graph, &test->scenario, test->delays);
    return (hl_advice){trouble, name, path->length - length};
}

static int heaviest_first(const void *context, uint32_t a, uint32_t b)
{
    const double *times = context;
    return HL_COMPARE(times[b], times[a]);
}

/* The names with the most time on the path, and the annotations with the most inside them. No name
 * can gain more than that. Removing a step itself, or a range around all of it, is no advice. */
static hl_ids find_candidates(const hl_graph *graph, const hl_critical_path *path)
{
    size_t names = hl_strings_count(&graph->names.names);
    HL_AUTOFREE double *inside = HL_NEW(double, graph->contexts.len);
    HL_AUTOFREE double *annotated = HL_NEW(double, names);
    HL_AUTOFREE bool *is_open = HL_NEW(bool, names);
    HL_AUTOFREE bool *holds_step = HL_NEW(bool, graph->contexts.len);
    for (size_t i = 0; i < graph->steps.len; i++)
        holds_step[graph->steps.at[i].context] = true;
    for (size_t i = graph->contexts.len; i-- > HL_SPAN_CONTEXTS;) {
        const hl_context *context = &graph->contexts.at[i];
        inside[i] += path->by_context[i];
        is_open[context->name] |= !holds_step[i];
        annotated[context->name] += context->span->flags & HL_SPAN_ANNOTATION ? inside[i] : 0;
        if (context->parent != HL_NONE) {
            inside[context->parent] += inside[i];
            holds_step[context->parent] |= holds_step[i];
        }
    }
    hl_ids found = {0};
    for (size_t i = 0; i < path->rows.len && found.len < NAMES_TRIED; i++) {
        if (is_open[path->rows.at[i].name])
            HL_PUSH(found, path->rows.at[i].name);
        is_open[path->rows.at[i].name] = false;
    }
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(names, heaviest_first, annotated);
    for (size_t i = 0, most = found.len + ANNOTATIONS_TRIED; i < names && found.len < most; i++)
        if (is_open[order[i]] && annotated[order[i]] > 0 &&
            annotated[order[i]] < NEARLY_ALL * path->length)
            HL_PUSH(found, order[i]);
    return found;
}

static hl_trouble trouble_of(const hl_graph *graph, const hl_context *context)
{
    if (is_preemption(graph, context))
        return HL_TROUBLE_PREEMPTION;
    if (context->meaning == HL_MEANS_PAGEABLE_COPY)
        return HL_TROUBLE_PAGEABLE_COPY;
    if (context->meaning == HL_MEANS_DATA_LOADING)
        return HL_TROUBLE_INPUT;
    return context->kind == HL_WORK_COMMUNICATION ? HL_TROUBLE_COMMUNICATION : HL_TROUBLE_NONE;
}

static hl_advice try_removing(trial *test, const hl_critical_path *path, uint32_t name)
{
    size_t largest = HL_CONTEXT_INSTANT;
    reset(test);
    for (size_t i = 0; i < test->count; i++) {
        test->chosen[i] = test->contexts[i].name == name;
        if (test->chosen[i] && path->by_context[i] >= path->by_context[largest])
            largest = i;
        test->scenario.factors[i] = !test->chosen[i];
    }
    /* Among sampled calls, the outermost would always gain the most, so only self time counts. */
    if (!test->graph->trace->is_sampled)
        scale_chosen(test, 0);
    return weigh(test, path, trouble_of(test->graph, &test->contexts[largest]), name);
}

HL_DEFINE_SORT(sort_by_gain, hl_advice, a->gain > b->gain)

hl_advice_list hl_advise(const hl_graph *graph, const hl_critical_path *path)
{
    trial test = begin_trial(graph);
    hl_advice_list list = {0};
    double by_one_name[HL_TROUBLES] = {0};
    HL_AUTOFREE hl_ids names = find_candidates(graph, path);
    for (size_t i = 0; i < names.len; i++) {
        hl_advice advice = try_removing(&test, path, names.at[i]);
        by_one_name[advice.trouble] = HL_MAX(by_one_name[advice.trouble], advice.gain);
        HL_PUSH(list, advice);
    }
    /* A pattern gets a row of its own unless one name accounts for nearly all of it. */
    for (hl_trouble trouble = HL_TROUBLE_NONE + 1; trouble < HL_TROUBLES; trouble++) {
        reset(&test);
        if (!cure(&test, trouble))
            continue;
        hl_advice advice = weigh(&test, path, trouble, HL_NONE);
        if (0.9 * advice.gain > by_one_name[trouble])
            HL_PUSH(list, advice);
    }
    sort_by_gain(list.at, list.len);
    while (list.len && HL_LAST(list).gain <= LEAST_GAIN * path->length)
        list.len--;
    end_trial(&test);
    return list;
}
