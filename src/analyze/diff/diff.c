#include <math.h>

#include "analyze/diff/repeats.h"
#include "analyze/diff/steps.h"
#include "analyze/frames/streams.h"
#include "base/sort.h"

void hl_diff_set_allowance(hl_comparison *comparison, double allowance)
{
    hl_diff *diff = comparison->diff;
    diff->noise_is_given = !isnan(comparison->options->noise);
    diff->assumed_noise = diff->noise_is_given ? comparison->options->noise : expm1(allowance);
}

void hl_diff_control_discoveries(hl_diff_rows *rows)
{
    double *p = HL_NEW(double, rows->len);
    for (size_t i = 0; i < rows->len; i++)
        p[i] = rows->at[i].p;
    hl_adjust_p_values(p, rows->len);
    for (size_t i = 0; i < rows->len; i++) {
        rows->at[i].p = p[i];
        rows->at[i].significant &= rows->at[i].p <= HL_DIFF_DISCOVERY_RATE;
    }
    free(p);
}

typedef struct {
    const hl_diff_row *rows;
    double *sizes;
} row_order;

static int largest_first(const void *context, uint32_t a, uint32_t b)
{
    const row_order *by = context;
    int order = HL_COMPARE(by->sizes[b], by->sizes[a]);
    return order ? order : hl_str_compare(by->rows[a].name, by->rows[b].name);
}

void hl_diff_sort(hl_diff_rows *rows, double (*size)(const hl_diff_row *row))
{
    row_order by = {rows->at, HL_NEW(double, rows->len)};
    for (size_t i = 0; i < rows->len; i++)
        by.sizes[i] = size(&rows->at[i]);
    HL_SORT(*rows, largest_first, &by);
    free(by.sizes);
}

static const char *describe_kind(const hl_capture *capture)
{
    if (capture->profile)
        return "a profile";
    return capture->trace ? "a trace" : "benchmark results";
}

/* Left to themselves, two frame-time captures might each take another program's frames. */
static bool compare_traces(hl_comparison *comparison, hl_error *err)
{
    const hl_diff_options *given = comparison->options;
    if (given->no_iterations || given->iterations.process || given->iterations.swap_chain)
        return hl_diff_traces(comparison, err);
    hl_diff_options options = *given;
    const hl_trace **traces = HL_NEW(const hl_trace *, comparison->count);
    bool has_others = false;
    for (size_t i = 0; i < comparison->count; i++) {
        traces[i] = comparison->inputs[i].capture->trace;
        has_others |= traces[i]->processes.len > 1;
    }
    bool ok =
        hl_iterations_agree_on_program(traces, comparison->count, &options.iterations.process, err);
    free((void *)traces);
    if (options.iterations.process && has_others)
        HL_DIFF_NOTE(comparison->diff,
                     "The frames are those of %s; --process chooses another program.",
                     options.iterations.process);
    comparison->options = &options;
    ok = ok && hl_diff_traces(comparison, err);
    comparison->options = given;
    return ok;
}

static bool compare(hl_comparison *comparison, hl_error *err)
{
    const hl_diff_input *inputs = comparison->inputs;
    for (size_t i = 0; i < comparison->count; i++)
        if (comparison->diff->by != HL_BY_FUNCTION && !inputs[i].capture->profile)
            return hl_fail(err, HL_ERR_INPUT,
                           "--by module and --by thread need profiles, not %s; `hotlap top --by` "
                           "groups one capture, and --thread keeps some threads",
                           describe_kind(inputs[i].capture));
    if (comparison->alone && inputs->capture->runs)
        return hl_diff_runs(comparison, err);
    bool all_traces = true;
    for (size_t i = 0; i < comparison->count; i++) {
        if (hl_capture_is_runs(inputs[i].capture) != hl_capture_is_runs(inputs->capture))
            return hl_fail(err, HL_ERR_INPUT,
                           "cannot compare %s (%s) with %s (%s): they measure different things",
                           inputs->name, describe_kind(inputs->capture), inputs[i].name,
                           describe_kind(inputs[i].capture));
        all_traces &= !inputs[i].capture->profile;
    }
    if (hl_capture_is_runs(inputs->capture))
        return hl_diff_runs(comparison, err);
    if (all_traces && !comparison->alone)
        return compare_traces(comparison, err);
    return hl_diff_profiles(comparison, err);
}

static void note_doubts(hl_diff *diff, const hl_diff_input *input)
{
    const hl_doubts *doubts = &input->capture->doubts;
    hl_doubts_merge(&diff->doubts, doubts);
    for (size_t i = 0; i < doubts->list.len; i++) {
        const hl_doubt *doubt = &doubts->list.at[i].doubt;
        HL_DIFF_NOTE(diff, "No interval covers this fault of %s: %s%s%s.", input->name,
                     doubt->problem.ptr, doubt->cure.len ? "; " : "", doubt->cure.ptr);
    }
}

static hl_str title_of(hl_diff *diff, const hl_diff_input *first, size_t count)
{
    return count == 1 ? hl_str_printf(&diff->arena, "%s", first->name)
                      : hl_str_printf(&diff->arena, "%s and %zu more", first->name, count - 1);
}

/* Shares add up to the same on both sides, so they can show that something moved, but not whether
 * the whole is slower. */
static hl_verdict verdict_on_shares(const hl_diff *diff)
{
    for (size_t i = 0; i < diff->rows.len; i++) {
        const hl_diff_row *row = &diff->rows.at[i];
        hl_estimate moved = hl_estimate_add(row->sides[HL_NEW_SIDE], row->sides[HL_BASE], -1);
        if (row->significant || fabs(moved.value) + hl_half_width(moved, 0) > diff->min_change)
            return HL_INCONCLUSIVE;
    }
    return HL_SAME;
}

/* Makes each run of a repeated command an input of the comparison. */
static void part_runs(hl_comparison *comparison, hl_repeats *repeats)
{
    size_t base_count = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        hl_repeats_add(repeats, &comparison->inputs[i]);
        if (i < comparison->base_count)
            base_count = repeats->inputs.len;
    }
    if (!repeats->runs.len)
        return;
    comparison->inputs = repeats->inputs.at;
    comparison->count = repeats->inputs.len;
    comparison->diff->captures[HL_BASE] = comparison->base_count = base_count;
    comparison->diff->captures[HL_NEW_SIDE] = comparison->count - base_count;
}

bool hl_diff_captures(const hl_diff_input *inputs, size_t count, size_t base_count,
                      const hl_diff_options *options, const hl_observer *observer, hl_diff *out,
                      hl_error *err)
{
    hl_diff_input twice[] = {inputs[0], inputs[0]};
    hl_comparison comparison = {inputs, count, base_count, count == 1, options, observer, out};
    if (comparison.alone) {
        comparison.inputs = twice;
        comparison.count = 2;
        comparison.base_count = base_count = 1;
    }
    *out = (hl_diff){.captures = {base_count, comparison.count - base_count},
                     .normalized = options->normalize,
                     .by_path = options->by_path,
                     .by = options->view->by,
                     .min_change = options->min_change};
    out->titles[HL_BASE] = title_of(out, comparison.inputs, base_count);
    out->titles[HL_NEW_SIDE] =
        title_of(out, comparison.inputs + base_count, out->captures[HL_NEW_SIDE]);
    for (size_t i = 0; i < count; i++)
        note_doubts(out, &inputs[i]);
    hl_repeats repeats = {0};
    if (!comparison.alone)
        part_runs(&comparison, &repeats);
    out->order = hl_diff_find_order(&comparison);
    bool ok = compare(&comparison, err);
    hl_buf_free(&comparison.scratch);
    free(comparison.paces);
    hl_repeats_free(&repeats);
    if (!ok)
        return false;
    if (options->normalize) {
        out->unit = HL_S("share");
        out->change = (hl_change){0, 0, 0};
        out->verdict = verdict_on_shares(out);
    } else {
        out->verdict = hl_verdict_of(out->change, options->min_change, out->more_is_better);
    }
    return true;
}

void hl_diff_free(hl_diff *diff)
{
    hl_doubts_free(&diff->doubts);
    free(diff->notes.at);
    free(diff->rows.at);
    free(diff->paths.at);
    hl_view_free(&diff->tree.view);
    free(diff->tree.nodes);
    hl_strings_free(&diff->names);
    hl_arena_free(&diff->arena);
    *diff = (hl_diff){0};
}
