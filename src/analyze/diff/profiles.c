/* Compares profiles. Samples fall as a Poisson process, so a weight's variance is the sum of the
 * squares of its samples' weights. Heap profiles are tallied by heaps.c. */
#include <math.h>

#include "analyze/diff/heaps.h"
#include "analyze/diff/paths.h"
#include "analyze/diff/rows.h"
#include "analyze/diff/steps.h"
#include "analyze/heap/sites.h"
#include "model/trace/stacks.h"
#include "model/units.h"
#include "stats/series.h"

typedef struct {
    hl_profile *converted; /* From a trace. */
    hl_view view;
    bool is_bare;
    bool by_samples;     /* Its sample counts are compared, not its weights. */
    double scale;        /* Into the result's unit. */
    double grain;        /* What one sample weighs, in the result's unit; 0 if all was counted. */
    uint32_t *names;     /* For each function of the view, its id in the result. */
    float *shares_apart; /* Likewise, or null. */
} stacks;

/* Whether it has only numbers, and does not say of what. */
static bool is_bare(const hl_profile *profile)
{
    if (!profile || !profile->metrics.len || profile->metrics.at[0].counted)
        return false;
    hl_str name = hl_profile_text(profile, profile->metrics.at[0].name);
    return hl_str_eq(name, HL_S("count")) || hl_str_eq(name, HL_S("after")) ||
           hl_str_starts(name, HL_S("@"));
}

static bool build_view(hl_comparison *comparison, size_t index, stacks *all, hl_error *err)
{
    const hl_diff_input *input = &comparison->inputs[index];
    stacks *own = &all[index];
    const hl_profile *profile = input->capture->profile;
    if (!profile)
        profile = own->converted = hl_trace_to_profile(input->capture->trace, &input->scope.window,
                                                       input->scope.with_async);
    hl_view_options options = *comparison->options->view;
    if (comparison->alone && !(own->is_bare && hl_profile_has_metric(profile, HL_S("before"))))
        return hl_fail(err, HL_ERR_USAGE,
                       "%s holds only one side; name a second file, as in `hotlap diff BASE NEW`",
                       input->name);
    if (comparison->alone)
        options.metric = index ? "after" : "before";
    else if (comparison->drops_marks && own->is_bare)
        options.metric = NULL;
    else if (index && !options.metric && hl_profile_has_metric(profile, all->view.metric))
        options.metric = all->view.metric.ptr;
    /* Beside folded stacks, spell perf's as they would be folded. */
    if (comparison->drops_marks && profile->rooted_at_threads) {
        options.thread_roots = true;
        options.names = options.names ? options.names : HL_NAMES_PERF;
    }
    return hl_view_build(profile, &options, comparison->observer, &own->view, err) ||
           hl_fail_within(err, "%s", input->name);
}

/* A few round counts have a common divisor too, so with few stacks it must be as large as perf's
 * default period in nanoseconds. */
static bool is_period(double divisor, size_t count)
{
    return (count >= 20 && divisor >= 10000) || (count >= 3 && divisor >= 250000);
}

/* Folded stacks hold counts of samples, or sums of their periods. A large common divisor is a
 * fixed period. Without one, weights too large to be counts have varying periods, and then most
 * light stacks are single samples. */
static double guess_grain(const hl_view *view)
{
    enum { FEWEST_FOR_QUARTILE = 8 };
    const double most_samples = 1e8;
    double *weights = HL_NEW(double, view->rows.len);
    size_t count = 0;
    hl_fixed divisor = 0;
    for (size_t i = 0; i < view->rows.len; i++) {
        divisor = hl_common_divisor(view->rows.at[i].weight, divisor);
        if (view->rows.at[i].weight)
            weights[count++] = hl_fixed_to_double(view->rows.at[i].weight);
    }
    double grain = 1;
    bool are_counts = divisor % HL_FIXED_ONE == 0 && hl_str_eq(view->unit, HL_S("count")) &&
                      hl_fixed_to_double(view->unfiltered_total) < most_samples;
    if (is_period(hl_fixed_to_double(divisor), count)) {
        grain = hl_fixed_to_double(divisor);
    } else if (!are_counts && count >= FEWEST_FOR_QUARTILE) {
        hl_sort_reals(weights, count);
        grain = weights[count / 4];
    } else if (!are_counts) {
        grain = 0;
    }
    free(weights);
    return grain;
}

static bool is_cpu_time(const hl_view *view)
{
    return !isnan(hl_seconds_in(view->unit)) && (hl_str_starts(view->metric, HL_S("cpu")) ||
                                                 hl_str_starts(view->metric, HL_S("task-clock")));
}

static bool refuse(const hl_comparison *comparison, const stacks *all, size_t a, size_t b,
                   hl_error *err)
{
    return hl_fail(err, HL_ERR_INPUT,
                   "cannot compare %s, which measures %.*s (%.*s), with %s, which measures %.*s "
                   "(%.*s); choose a metric that both have with --metric, or compare their shares "
                   "with --normalize",
                   comparison->inputs[a].name, HL_STR_ARG(all[a].view.metric),
                   HL_STR_ARG(all[a].view.unit), comparison->inputs[b].name,
                   HL_STR_ARG(all[b].view.metric), HL_STR_ARG(all[b].view.unit));
}

/* The nanoseconds that one unit of the metric stands for, if it counts samples; else 0. */
static double interval_of(const hl_view *view)
{
    const hl_period *period = &view->profile->period;
    bool applies = hl_str_eq(view->unit, HL_S("samples")) &&
                   hl_str_eq(view->metric, hl_profile_text(view->profile, period->type));
    int64_t unit_ns = hl_unit_nanoseconds(hl_profile_text(view->profile, period->unit));
    return applies ? (double)period->length * (double)unit_ns : 0;
}

/* Sets the scale that turns the weights of `own` into the unit of `model`, if there is one. */
static bool convert(hl_diff *diff, const stacks *model, stacks *own)
{
    own->scale = 1;
    if (own->is_bare)
        return true;
    bool same_metric = hl_str_eq(own->view.metric, model->view.metric);
    if (!same_metric && !(is_cpu_time(&own->view) && is_cpu_time(&model->view)))
        return false;
    if (!same_metric)
        HL_DIFF_NOTE(diff, "%s and %s are taken as the same CPU time.", model->view.metric.ptr,
                     own->view.metric.ptr);
    double intervals[] = {interval_of(&model->view), interval_of(&own->view)};
    if (intervals[0] > 0 && intervals[1] > 0 && intervals[0] != intervals[1]) {
        own->scale = intervals[1] / intervals[0];
        HL_DIFF_NOTE(diff, "Samples taken every %g ms are scaled to the base's interval of %g ms.",
                     intervals[1] / 1e6, intervals[0] / 1e6);
    }
    if (hl_str_eq(own->view.unit, model->view.unit))
        return true;
    double scale = hl_seconds_in(own->view.unit) / hl_seconds_in(model->view.unit);
    own->scale = isnan(scale) ? 1 : scale;
    return !isnan(scale);
}

/* Takes bare numbers for the model's weights or for its samples, whichever they are near. */
static bool interpret_bare(hl_comparison *comparison, stacks *all, const stacks *model,
                           const stacks *bare)
{
    hl_diff *diff = comparison->diff;
    double total = hl_fixed_to_double(bare->view.total);
    double from_weight = fabs(log10(total / hl_fixed_to_double(model->view.total)));
    double from_samples = model->view.counted && !model->view.counts_spans
                              ? fabs(log10(total / (double)model->view.samples))
                              : INFINITY;
    if (from_samples < from_weight) {
        diff->metric = HL_S("samples");
        diff->unit = HL_S("count");
        for (size_t i = 0; i < comparison->count; i++)
            all[i].by_samples = all[i].view.counted;
    }
    HL_DIFF_NOTE(diff,
                 "%s does not say what it counts; from its total, that is taken to be %s (%s).",
                 comparison->inputs[bare - all].name, diff->metric.ptr, diff->unit.ptr);
    return fmin(from_weight, from_samples) <= 1;
}

/* Such as a heap profile that took every allocation, or one that timed every call. */
static bool is_exact(const hl_view *view)
{
    return (hl_metric_is_steady(view->metric, view->unit) || view->profile->calls.len) &&
           view->profile->period.length == 1;
}

/* Whether one thread has nearly all of the view's weight. */
static bool is_of_one_thread(const hl_view *view)
{
    const hl_profile *profile = view->profile;
    hl_fixed *weights = HL_NEW(hl_fixed, profile->labels.len);
    hl_map threads = {0};
    bool found = false;
    for (uint32_t i = 0; i < profile->rows.len && !found; i++) {
        const hl_row *row = &profile->rows.at[i];
        uint32_t thread =
            hl_map_intern(&threads, (uint64_t)profile->labels.at[row->labels].tid, 0, row->labels);
        weights[thread] += hl_view_row_of(view, i) == HL_NONE ? 0 : row->weight;
        found = weights[thread] >= view->total / 10 * 9;
    }
    hl_map_free(&threads);
    free(weights);
    return found;
}

/* What a program holds does not depend on the machine's speed, except where threads or processes
 * overlap by chance. Several runs a side measure that; one run gets the usual allowance. */
static bool holds_steadily(const hl_comparison *comparison, const stacks *all)
{
    const hl_diff *diff = comparison->diff;
    hl_heap_figure figure = hl_heap_figure_of(diff->metric, diff->unit);
    if (!diff->is_of_heap_recordings || (figure != HL_HEAP_AT_PEAK && figure != HL_HEAP_AT_END))
        return false;
    if (diff->captures[HL_BASE] > 1 && diff->captures[HL_NEW_SIDE] > 1)
        return true;
    for (size_t i = 0; i < comparison->count; i++)
        if (!is_of_one_thread(&all[i].view))
            return false;
    return true;
}

static void find_grain(hl_comparison *comparison, size_t index, stacks *own)
{
    const hl_view *view = &own->view;
    double total = hl_fixed_to_double(view->total);
    if (is_exact(view))
        own->grain = 0;
    else if (own->by_samples)
        own->grain = 1;
    else if (view->counted && !view->counts_spans)
        own->grain = total * own->scale / (double)HL_MAX(view->samples, 1);
    else if (!view->counts_spans)
        own->grain = guess_grain(view) * own->scale;
    if (!view->counted && own->grain != 1 && own->grain > 0)
        HL_DIFF_NOTE(comparison->diff,
                     "%s does not count its samples; from its weights, one is taken to weigh %.8g.",
                     comparison->inputs[index].name, own->grain);
    uint64_t *count = &comparison->diff->counts[hl_side_of(comparison, index)];
    if (view->counted && !view->counts_spans)
        *count += view->samples;
    else if (own->grain > 0)
        *count += (uint64_t)fmin(round(total * own->scale / own->grain), 1e15);
}

static hl_tally_part weigh(const stacks *own, const hl_view_row *row)
{
    const hl_view *view = &own->view;
    double weight =
        own->by_samples ? (double)row->samples : hl_fixed_to_double(row->weight) * own->scale;
    bool counted = view->counted && own->grain > 0 && row->samples;
    hl_tally_part part = {
        {weight, weight * (counted ? weight / (double)row->samples : own->grain), INFINITY}};
    if (own->shares_apart && row->stack != HL_ROOT)
        part.apart = weight * own->shares_apart[view->tree.nodes.at[row->stack].frame];
    return part;
}

static void add_calls(hl_tally *tally, size_t capture, const stacks *own)
{
    for (size_t i = 0; hl_view_states_calls(&own->view) && i < own->view.functions.len; i++)
        if (own->view.stated[i].calls)
            hl_tally_add(tally, capture, own->names[i],
                         (hl_tally_part){{0, 0, INFINITY}, (double)own->view.stated[i].calls});
}

static hl_tally tally_functions(hl_comparison *comparison, stacks *all)
{
    comparison->diff->counts_calls = true;
    hl_tally tally = hl_tally_new(comparison);
    for (size_t i = 0; i < comparison->count; i++) {
        stacks *own = &all[i];
        const hl_view *view = &own->view;
        find_grain(comparison, i, own);
        tally.wholes[i].grain = own->grain;
        own->names = hl_diff_function_names(comparison, view);
        own->shares_apart = hl_diff_shares_apart(view);
        comparison->lacks_sample_times |= !own->shares_apart;
        for (size_t k = 0; k < view->rows.len; k++) {
            uint32_t stack = view->rows.at[k].stack;
            uint32_t name = stack == HL_ROOT ? hl_diff_name(comparison, HL_S("[no stack]"))
                                             : own->names[view->tree.nodes.at[stack].frame];
            hl_tally_add(&tally, i, name, weigh(own, &view->rows.at[k]));
        }
        add_calls(&tally, i, own);
        comparison->diff->counts_calls &= hl_view_states_calls(view);
    }
    hl_tally_add_up(&tally);
    return tally;
}

/* Returns null unless all are heap profiles that show their errors. */
static hl_diff_heaps *open_heaps(hl_comparison *comparison, const stacks *all)
{
    const hl_view **views = HL_NEW(const hl_view *, comparison->count);
    for (size_t i = 0; i < comparison->count; i++)
        views[i] = &all[i].view;
    hl_diff_heaps *heaps = hl_diff_heaps_open(comparison, views);
    free((void *)views);
    for (size_t i = 0; heaps && i < comparison->count; i++)
        comparison->diff->counts[hl_side_of(comparison, i)] += all[i].view.samples;
    comparison->lacks_sample_times |= heaps != NULL;
    return heaps;
}

static hl_tally tally_stacks(hl_comparison *comparison, const stacks *all)
{
    hl_tally tally = hl_tally_new(comparison);
    for (size_t i = 0; i < comparison->count; i++) {
        const hl_view *view = &all[i].view;
        tally.wholes[i].grain = all[i].grain;
        uint32_t *ids = hl_diff_add_stacks(comparison, view, all[i].names);
        for (size_t k = 0; k < view->rows.len; k++)
            hl_tally_add(&tally, i, ids[view->rows.at[k].stack], weigh(&all[i], &view->rows.at[k]));
        free(ids);
    }
    return tally;
}

/* The share of their weight that the two sides have in common. */
static double overlap_of(const hl_diff *diff, const hl_tally *functions)
{
    double common = 0;
    for (uint32_t id = 0; id < hl_tally_size(functions); id++) {
        double means[HL_SIDES];
        hl_tally_means(functions, id, means);
        common += fmin(means[HL_BASE] / diff->totals[HL_BASE],
                       means[HL_NEW_SIDE] / diff->totals[HL_NEW_SIDE]);
    }
    return common;
}

static void note_blind_spots(hl_diff *diff, double overlap, bool sampled)
{
    bool has_zero = diff->totals[HL_BASE] == 0 || diff->totals[HL_NEW_SIDE] == 0;
    if (has_zero && sampled)
        HL_DIFF_NOTE(diff, "A sampled total of 0 may hide a few small blocks.%s",
                     diff->is_of_heap_recordings ? " --heap-interval 0 records them all." : "");
    if (!has_zero && overlap < 0.1)
        HL_DIFF_NOTE(diff, "The two sides have almost no function in common. Are they of the same "
                           "program, and do both have symbols?");
}

/* Stacks that are only estimated are compared on request, and the result says so. */
static bool wants_paths(hl_comparison *comparison, const stacks *all)
{
    const hl_diff_options *options = comparison->options;
    bool are_estimated = false;
    for (size_t i = 0; i < comparison->count; i++)
        are_estimated |= all[i].view.profile->calls.len > 0;
    if (are_estimated && (options->with_tree || options->by_path || options->view->focus ||
                          options->view->ignore || options->view->hide))
        HL_DIFF_NOTE(comparison->diff,
                     "The files have callers and callees, not stacks, so call paths, and what a "
                     "filter keeps, are estimated.");
    return options->with_tree ||
           (comparison->diff->by == HL_BY_FUNCTION && (options->by_path || !are_estimated));
}

static bool compare_views(hl_comparison *comparison, stacks *all, hl_error *err)
{
    hl_diff *diff = comparison->diff;
    size_t model = 0;
    size_t bare = 0;
    while (comparison->drops_marks && all[model].is_bare)
        model++;
    while (comparison->drops_marks && !all[bare].is_bare)
        bare++;
    diff->metric =
        hl_str_copy(&diff->arena, all[model].is_bare ? HL_S("count") : all[model].view.metric);
    diff->unit = hl_str_copy(&diff->arena, all[model].view.unit);
    for (size_t i = 0; i < comparison->count; i++) {
        if (convert(diff, &all[model], &all[i]))
            continue;
        if (!diff->normalized)
            return refuse(comparison, all, model, i, err);
        HL_DIFF_NOTE(diff, "These are shares of different things: %s and %s.", diff->metric.ptr,
                     all[i].view.metric.ptr);
    }
    bool guessed = comparison->drops_marks && !diff->normalized;
    if (guessed && !interpret_bare(comparison, all, &all[model], &all[bare]))
        return refuse(comparison, all, model, bare, err);

    diff->is_of_heap_recordings = true;
    for (size_t i = 0; i < comparison->count; i++)
        diff->is_of_heap_recordings &= hl_is_heap_recording(all[i].view.profile);
    diff->is_steady =
        hl_metric_is_steady(diff->metric, diff->unit) || holds_steadily(comparison, all);
    hl_diff_heaps *heaps = open_heaps(comparison, all);
    hl_tally functions =
        heaps ? hl_diff_heaps_tally_names(heaps) : tally_functions(comparison, all);
    bool sampled = false;
    for (size_t i = 0; i < comparison->count; i++)
        sampled |= functions.wholes[i].grain > 0;
    bool ok = hl_rows_compare(comparison, &functions,
                              sampled ? HL_COVERS_SAMPLING : HL_COVERS_NOTHING, err);
    double overlap = ok ? overlap_of(diff, &functions) : 0;
    hl_tally_free(&functions);
    /* A guess at the unit is fair only between profiles of the same work. */
    if (ok && guessed && overlap < 0.5)
        ok = refuse(comparison, all, model, bare, err);
    if (ok)
        note_blind_spots(diff, overlap, sampled);
    if (ok && wants_paths(comparison, all)) {
        hl_tally paths = heaps ? hl_diff_heaps_tally_stacks(heaps) : tally_stacks(comparison, all);
        hl_diff_compare_paths(comparison, &paths);
        hl_tally_free(&paths);
    }
    hl_diff_heaps_free(heaps);
    return ok;
}

bool hl_diff_profiles(hl_comparison *comparison, hl_error *err)
{
    if (hl_iterations_are_chosen(&comparison->options->iterations))
        return hl_fail(err, HL_ERR_INPUT,
                       "a profile has no frames for --frame, --process or --swap-chain to choose");
    hl_diff *diff = comparison->diff;
    diff->kind = HL_DIFF_OF_PROFILES;
    if (comparison->alone) {
        diff->titles[HL_BASE] =
            hl_str_printf(&diff->arena, "the first column of %s", comparison->inputs->name);
        diff->titles[HL_NEW_SIDE] = HL_S("the second");
    }
    stacks *all = HL_NEW(stacks, comparison->count);
    for (size_t i = 0; i < comparison->count; i++) {
        all[i].is_bare = is_bare(comparison->inputs[i].capture->profile);
        comparison->drops_marks |= all[i].is_bare != all->is_bare;
    }
    size_t built = 0;
    while (built < comparison->count && build_view(comparison, built, all, err))
        comparison->has_go |= all[built++].view.has_go;
    bool ok = built == comparison->count && compare_views(comparison, all, err);
    for (size_t i = 0; i < comparison->count; i++) {
        if (i < built)
            hl_view_free(&all[i].view);
        free(all[i].names);
        free(all[i].shares_apart);
        hl_profile_free(all[i].converted);
    }
    free(all);
    return ok;
}
