/* Compares traces: frame by frame where they have frames, and otherwise as a whole. */
#include <math.h>

#include "analyze/diff/medians.h"
#include "analyze/diff/paths.h"
#include "analyze/diff/rows.h"
#include "analyze/frames/iterations.h"
#include "analyze/trace/span_ranking.h"
#include "model/trace/numbered_names.h"
#include "model/trace/stacks.h"

/* The part of a trace that was compared, and what its weights were divided by. */
typedef struct {
    hl_window window;
    double iterations;
} extent;

/* Calls are taken as independent, and their number as given. */
static bool tally_spans(hl_comparison *comparison, size_t index, hl_tally *tally, hl_error *err)
{
    const hl_diff_input *input = &comparison->inputs[index];
    hl_span_ranking_options options = {hl_span_grouping_of(comparison->options->view, NULL),
                                       .most_rows = SIZE_MAX, .with_scatter = true};
    hl_span_ranking ranking;
    bool ok = hl_rank_spans(input->capture->trace, &input->scope, &options, comparison->observer,
                            &ranking, err);
    for (size_t i = 0; ok && i < ranking.rows.len; i++) {
        const hl_span_row *row = &ranking.rows.at[i];
        double calls = (double)row->count;
        double self = (double)row->self / 1e3;
        double scatter = fmax((double)row->self_squares / 1e6 - self * self / calls, 0);
        hl_estimate weight = {self, calls > 1 ? scatter * calls / (calls - 1) : 0, calls - 1};
        uint32_t name = hl_diff_name(comparison, hl_span_group_name(&ranking.groups, row->group));
        hl_tally_add(tally, index, name, (hl_tally_part){weight, calls});
        hl_medians_add(comparison->medians, index, name, row->median_self, calls);
    }
    comparison->diff->counts[hl_side_of(comparison, index)] += ranking.spans;
    hl_span_ranking_free(&ranking);
    return ok;
}

typedef struct {
    double us[HL_MOST_BLOCKS];
    double calls;
    HL_VEC(int64_t) self_ns; /* Of each call. */
} block_sums;

/* The mean for one frame. `sizes` has the frames in each block. */
static hl_estimate mean_of_blocks(const block_sums *sums, const block_sums *sizes, size_t blocks)
{
    double means[HL_MOST_BLOCKS] = {0};
    double sum = 0;
    for (size_t i = 0; i < blocks; i++) {
        means[i] = sums->us[i] / sizes->us[i];
        sum += sums->us[i];
    }
    hl_estimate mean = hl_mean_of(means, blocks);
    return (hl_estimate){sum / sizes->calls, blocks > 1 ? mean.variance : 0, mean.dof};
}

static void tally_iterations(hl_comparison *comparison, size_t index,
                             const hl_iterations *iterations, hl_tally *tally)
{
    size_t groups = hl_strings_count(&iterations->groups.names);
    uint32_t *names = hl_alloc_ids(groups);
    for (uint32_t i = 0; i < groups; i++)
        names[i] = hl_diff_name(comparison, hl_span_group_name(&iterations->groups, i));
    uint32_t idle = hl_diff_name(comparison, HL_S("[idle]"));
    uint32_t own = hl_diff_name(comparison, iterations->name);
    size_t ids = hl_strings_count(&comparison->diff->names);
    block_sums *sums = HL_NEW(block_sums, ids);
    size_t count = iterations->selected.len;
    size_t blocks = hl_block_count(count);
    block_sums sizes = {.calls = (double)count};
    block_sums times = {0};
    bool filtered = comparison->diff->filtered;
    for (size_t i = 0; i < count; i++) {
        const hl_iteration *iteration = hl_iterations_selected(iterations, i);
        size_t block = i * blocks / count;
        sizes.us[block]++;
        times.us[block] += filtered ? iteration->sum_us : iteration->span_us;
        if (!filtered) {
            sums[own].us[block] += iteration->self_us;
            sums[idle].us[block] += iteration->idle_us - iteration->self_us;
        }
        for (size_t k = 0; k < iteration->member_count; k++) {
            const hl_iteration_member *member = &iteration->members[k];
            if (member->group == HL_NONE)
                continue;
            sums[names[member->group]].us[block] += member->us;
            sums[names[member->group]].calls++;
            HL_PUSH(sums[names[member->group]].self_ns, (int64_t)fmin(member->us * 1e3, 9e18));
        }
    }
    for (uint32_t id = 0; id < ids; id++) {
        hl_tally_part part = {mean_of_blocks(&sums[id], &sizes, blocks),
                              sums[id].calls / (double)count};
        if (part.weight.value > 0 || part.calls > 0)
            hl_tally_add(tally, index, id, part);
        if (part.calls > 0)
            hl_medians_add(comparison->medians, index, id,
                           hl_median_of(sums[id].self_ns.at, sums[id].self_ns.len), part.calls);
        free(sums[id].self_ns.at);
    }
    tally->wholes[index].total.weight = mean_of_blocks(&times, &sizes, blocks);
    free(sums);
    free(names);
}

static extent extent_of(const hl_iterations *iterations)
{
    extent all = {HL_EMPTY_WINDOW, (double)iterations->selected.len};
    for (size_t i = 0; i < iterations->selected.len; i++) {
        const hl_iteration *iteration = hl_iterations_selected(iterations, i);
        hl_window_widen(&all.window, iteration->start,
                        iteration->start + (int64_t)ceil(iteration->span_us * 1e3));
    }
    return all;
}

/* Returns how many inputs, from the first, have frames like the first's. `err` says why the next
 * has none. */
static size_t find_iterations(hl_comparison *comparison, hl_iterations *all, hl_error *err)
{
    for (size_t i = 0; i < comparison->count; i++) {
        const hl_diff_input *input = &comparison->inputs[i];
        hl_iterations_options options = {
            comparison->options->iterations, .scope = input->scope,
            .grouping = hl_span_grouping_of(comparison->options->view, NULL), .no_guess = true};
        if (!hl_iterations_find(input->capture->trace, &options, comparison->observer, &all[i],
                                err)) {
            hl_error_prefix(err, "%s", input->name);
            return i;
        }
        if (all[i].kind != all->kind ||
            hl_diff_name(comparison, all[i].name) != hl_diff_name(comparison, all->name)) {
            hl_error_set(err, HL_ERR_INPUT, "%s has frames of another kind", input->name);
            return i;
        }
    }
    return comparison->count;
}

static hl_str program_of(const hl_iterations *iterations)
{
    return hl_trace_text(iterations->trace,
                         hl_track_process(iterations->trace, iterations->all.at->track)->name);
}

static void note_other_programs(hl_comparison *comparison, const hl_iterations *all)
{
    for (size_t i = 1; all->kind->screen && i < comparison->count; i++) {
        if (hl_str_eq(program_of(all), program_of(&all[i])) || !program_of(all).len ||
            !program_of(&all[i]).len)
            continue;
        HL_DIFF_NOTE(comparison->diff,
                     "The frames are of different programs, %s and %s; --process chooses one.",
                     program_of(all).ptr, program_of(&all[i]).ptr);
        return;
    }
}

/* Sets the result's kind, and if that is frames fills the tally. */
static bool try_iterations(hl_comparison *comparison, hl_tally *tally, extent *extents,
                           hl_error *err)
{
    hl_diff *diff = comparison->diff;
    hl_iterations *all = HL_NEW(hl_iterations, comparison->count);
    size_t found = find_iterations(comparison, all, err);
    /* Flags that do not suit the frames are no reason to compare something else. */
    bool ok =
        found == comparison->count ||
        (!hl_iterations_are_chosen(&comparison->options->iterations) && err->kind != HL_ERR_USAGE);
    if (found == comparison->count) {
        diff->kind = HL_DIFF_OF_ITERATIONS;
        diff->iteration = hl_str_copy(&diff->arena, all->name);
        const hl_view_options *view = comparison->options->view;
        diff->filtered = view->focus || view->ignore || view->thread;
        note_other_programs(comparison, all);
    } else if (ok && found && all->kind->is_rendered) {
        ok = hl_fail_within(err, "cannot compare the frames of %s", comparison->inputs->name);
    } else if (found) {
        HL_DIFF_NOTE(
            diff, "%s has frames ('%.*s') and %s has none such, so whole traces are compared.",
            comparison->inputs->name, HL_STR_ARG(all->name), comparison->inputs[found].name);
    }
    for (size_t i = 0; i < comparison->count; i++) {
        if (diff->kind == HL_DIFF_OF_ITERATIONS) {
            tally_iterations(comparison, i, &all[i], tally);
            extents[i] = extent_of(&all[i]);
            diff->counts[hl_side_of(comparison, i)] += all[i].selected.len;
        }
        if (i <= found)
            hl_iterations_free(&all[i]);
    }
    free(all);
    return ok;
}

/* A stack has its share of the noise of its innermost span's name. One whose name belongs to no
 * frame weighs nothing. */
static hl_estimate weigh_stack(hl_estimate all, double us)
{
    if (all.value > 0)
        return (hl_estimate){us, all.variance * us / all.value, all.dof};
    return (hl_estimate){0};
}

/* The row of an iteration's own time is "Step", where stacks have "Step#N" or "Step#12". */
static bool names_iteration(const hl_diff *diff, hl_str name)
{
    if (!diff->iteration.len || !hl_str_starts(name, diff->iteration))
        return false;
    size_t at = diff->iteration.len;
    while (at < name.len && hl_is_one_of(name.ptr[at], "# _-:="))
        at++;
    return hl_str_eq(hl_name_stem(name), diff->iteration) ||
           (at > diff->iteration.len && hl_str_eq(hl_str_from(name, at), HL_S("N")));
}

static bool ends_in_iteration(const hl_diff *diff, const hl_view *view, uint32_t stack)
{
    return stack && names_iteration(diff, hl_view_name(view, view->tree.nodes.at[stack].frame));
}

static double self_of_iterations(const hl_diff *diff, const hl_view *view)
{
    double us = 0;
    for (size_t i = 0; i < view->rows.len; i++)
        if (ends_in_iteration(diff, view, view->rows.at[i].stack))
            us += hl_fixed_to_double(view->rows.at[i].weight);
    return us;
}

static bool tally_stacks(hl_comparison *comparison, size_t index, extent part,
                         const hl_tally *by_name, hl_tally *stacks, hl_error *err)
{
    const hl_diff_input *input = &comparison->inputs[index];
    hl_profile *profile =
        hl_trace_to_profile(input->capture->trace, &part.window, input->scope.with_async);
    hl_view view;
    bool ok = hl_view_build(profile, comparison->options->view, NULL, &view, err);
    if (ok) {
        uint32_t *names = hl_diff_function_names(comparison, &view);
        uint32_t *ids = hl_diff_add_stacks(comparison, &view, names);
        const hl_diff *diff = comparison->diff;
        double self_us = self_of_iterations(diff, &view);
        uint32_t own = self_us > 0 ? hl_diff_name(comparison, diff->iteration) : HL_NONE;
        for (size_t i = 0; i < view.rows.len; i++) {
            const hl_view_row *row = &view.rows.at[i];
            uint32_t name = row->stack ? names[view.tree.nodes.at[row->stack].frame] : HL_NONE;
            bool is_own = own != HL_NONE && ends_in_iteration(diff, &view, row->stack);
            hl_estimate all = hl_tally_part_of(by_name, index, is_own ? own : name).weight;
            /* An iteration's row leaves out its waits for other threads, and so do its stacks. */
            double scale = is_own ? all.value / self_us : 1 / part.iterations;
            hl_estimate weight = weigh_stack(all, hl_fixed_to_double(row->weight) * scale);
            hl_tally_add(stacks, index, ids[row->stack],
                         (hl_tally_part){weight, (double)row->samples / part.iterations});
        }
        free(names);
        free(ids);
        hl_view_free(&view);
    }
    hl_profile_free(profile);
    return ok;
}

bool hl_diff_traces(hl_comparison *comparison, hl_error *err)
{
    hl_diff *diff = comparison->diff;
    const hl_diff_options *options = comparison->options;
    diff->kind = HL_DIFF_OF_SPANS;
    diff->metric = HL_S("time");
    diff->unit = HL_S("us");
    hl_tally names = hl_tally_new(comparison);
    hl_tally stacks = hl_tally_new(comparison);
    hl_medians medians;
    hl_medians_start(&medians, comparison);
    extent *extents = HL_NEW(extent, comparison->count);
    bool by_stack = options->by_path || options->with_tree;
    bool ok = options->no_iterations || try_iterations(comparison, &names, extents, err);
    bool by_iteration = diff->kind == HL_DIFF_OF_ITERATIONS;
    for (size_t i = 0; ok && i < comparison->count; i++) {
        const hl_diff_input *input = &comparison->inputs[i];
        extent part = by_iteration ? extents[i] : (extent){input->scope.window, 1};
        ok = (by_iteration || tally_spans(comparison, i, &names, err)) &&
             (!by_stack || tally_stacks(comparison, i, part, &names, &stacks, err));
    }
    if (!by_iteration)
        hl_tally_add_up(&names);
    hl_coverage coverage = by_iteration ? HL_COVERS_ITERATIONS : HL_COVERS_CALLS;
    if (by_iteration && (diff->counts[HL_BASE] == 1 || diff->counts[HL_NEW_SIDE] == 1))
        coverage = HL_COVERS_NOTHING;
    ok = ok && hl_rows_compare(comparison, &names, coverage, err);
    if (ok && by_stack)
        hl_diff_compare_paths(comparison, &stacks);
    free(extents);
    comparison->medians = NULL;
    hl_medians_free(&medians);
    hl_tally_free(&stacks);
    hl_tally_free(&names);
    return ok;
}
