#include "analyze/frames/iterations.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/frames/steps.h"

static const char *list_numbers(hl_iterations *iterations)
{
    enum { MOST_LISTED = 20 };
    hl_buf list = {0};
    for (size_t i = 0; i < HL_MIN(iterations->all.len, MOST_LISTED); i++)
        hl_buf_printf(&list, "%s%" PRIu64, i ? ", " : "", iterations->all.at[i].number);
    if (iterations->all.len > MOST_LISTED)
        hl_buf_printf(&list, " and %zu more", iterations->all.len - MOST_LISTED);
    return hl_str_from_buf(&iterations->arena, &list).ptr;
}

/* Deselects the iterations with other numbers. Lists in `missing` the numbers that none has. */
static bool keep_numbers(hl_iterations *iterations, const hl_iteration_numbers *numbers,
                         hl_buf *missing)
{
    HL_AUTO(hl_map) wanted = {0};
    for (size_t i = 0; i < numbers->len; i++)
        hl_map_intern(&wanted, numbers->at[i], 0, i);
    HL_AUTOFREE bool *found = HL_NEW(bool, numbers->len);
    bool any = false;
    for (size_t i = 0; i < iterations->all.len; i++) {
        uint32_t id = hl_map_get(&wanted, iterations->all.at[i].number, 0);
        if (id == HL_NONE)
            iterations->all.at[i].selected = false;
        else
            any = found[id] = true;
    }
    for (size_t i = 0; i < numbers->len; i++)
        if (!found[i] && hl_map_get(&wanted, numbers->at[i], 0) == i)
            hl_buf_printf(missing, "%s%" PRIu64, missing->len ? ", " : "", numbers->at[i]);
    return any;
}

static bool select_iterations(hl_iterations *iterations, const hl_iterations_options *options,
                              const hl_observer *observer, hl_error *err)
{
    HL_EACH (hl_iteration, iteration, iterations->all)
        iteration->selected =
            hl_window_meets(&options->scope.window, iteration->start, iteration->start);
    HL_AUTO(hl_buf) missing = {0};
    bool ok = options->numbers.len == 0 || keep_numbers(iterations, &options->numbers, &missing);
    if (missing.len) {
        hl_error_set(err, HL_ERR_INPUT, "there is no frame %s; the frames are %s",
                     hl_buf_cstr(&missing), list_numbers(iterations));
        if (ok)
            hl_notify(observer, HL_NOTICE_DAMAGE, "%s", err->message);
    }
    for (uint32_t i = 0; i < iterations->all.len; i++)
        if (iterations->all.at[i].selected)
            HL_PUSH(iterations->selected, i);
    return ok && (iterations->selected.len ||
                  hl_fail(err, HL_ERR_INPUT, "no frame starts within --time; widen it"));
}

static bool holds_a_span(const hl_trace *trace, const hl_iteration *iteration)
{
    const hl_track *track = &trace->tracks.at[iteration->track];
    const hl_span *next = iteration->span + 1;
    return next < track->spans.at + track->spans.len && next->start < iteration->end;
}

/* A profiler opens the next step when one ends. If the loop ends there too, that step is a stub. */
static void drop_stubs(hl_iterations *iterations, const hl_observer *observer)
{
    enum { TIMES_SHORTER = 10 };
    hl_iteration *all = iterations->all.at;
    size_t kept = 1;
    for (size_t i = 1; i < iterations->all.len; i++) {
        const hl_iteration *step = &all[i];
        const hl_iteration *before = &all[kept - 1];
        bool is_last = i + 1 == iterations->all.len || all[i + 1].track != step->track;
        if (is_last && step->span && (step->span->flags & HL_SPAN_STATED_STEP) &&
            before->track == step->track &&
            step->span->duration < before->span->duration / TIMES_SHORTER &&
            holds_a_span(iterations->trace, before) && !holds_a_span(iterations->trace, step))
            hl_notify(observer, HL_NOTICE_CHOICE,
                      "leaving out the last step, %" PRIu64
                      ", which is empty since the profiler stopped as it began",
                      step->number);
        else
            all[kept++] = *step;
    }
    iterations->all.len = kept;
}

static void note_overlaps(const hl_iterations *iterations, const hl_observer *observer)
{
    size_t count = 0;
    for (size_t i = 0; i < iterations->selected.len; i++) {
        const hl_iteration *iteration = hl_iterations_selected(iterations, i);
        count +=
            (double)(iteration->timed_from - iteration->start) / 1000 > iteration->span_us / 100;
    }
    if (count)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "in %zu of %zu frames the work of the frame before is still running at the "
                  "start; each of these is timed from when that work ends",
                  count, iterations->selected.len);
}

bool hl_iterations_find(const hl_trace *trace, const hl_iterations_options *options,
                        const hl_observer *observer, hl_iterations *out, hl_error *err)
{
    *out = (hl_iterations){trace, .groups = hl_span_groups_new(trace, options->grouping)};
    if (!hl_iterations_choose(out, options, observer, err))
        return false;
    drop_stubs(out, observer);
    if (!select_iterations(out, options, observer, err) ||
        !hl_iterations_gather(out, &options->scope, observer, err))
        return false;
    if (options->grouping.key == HL_SPANS_BY_ARG && !out->groups.found_arg)
        return hl_fail(err, HL_ERR_USAGE,
                       "--by: no span in a frame has an argument '%.*s'; there are also shape and "
                       "class for an encoder log, and name, category, track and process",
                       HL_STR_ARG(options->grouping.arg));
    bool is_paced = !out->kind->marked && !out->kind->parts;
    if (is_paced)
        hl_iterations_pace(out);
    hl_iterations_measure(out);
    if (is_paced)
        note_overlaps(out, observer);
    return true;
}

void hl_iterations_free(hl_iterations *iterations)
{
    free(iterations->all.at);
    free(iterations->selected.at);
    free(iterations->rows.at);
    free(iterations->members);
    hl_span_groups_free(&iterations->groups);
    hl_arena_free(&iterations->arena);
}

double *hl_iterations_times(const hl_iterations *iterations, bool only_selected)
{
    double *times = HL_NEW(double, iterations->all.len);
    for (size_t i = 0, count = 0; i < iterations->all.len; i++)
        if (!only_selected || iterations->all.at[i].selected)
            times[count++] = iterations->all.at[i].span_us;
    return times;
}

double hl_iteration_figure(const hl_iterations *iterations, const hl_iteration *iteration,
                           hl_str key)
{
    hl_arg arg;
    double value;
    bool found =
        iteration->span
            ? hl_span_find_arg(iterations->trace, iteration->span, key, &arg)
            : hl_args_find(hl_trace_args(iterations->trace, iteration->mark->args), key, &arg);
    if (found && arg.kind == HL_ARG_BOOL)
        return (double)arg.integer;
    return found && hl_arg_to_real(&arg, &value) ? value : NAN;
}

hl_str hl_iteration_text(const hl_iterations *iterations, const hl_iteration *iteration, hl_str key)
{
    hl_arg arg;
    bool found = iteration->span && hl_span_find_arg(iterations->trace, iteration->span, key, &arg);
    return found && arg.kind == HL_ARG_TEXT ? arg.text : HL_S("");
}
