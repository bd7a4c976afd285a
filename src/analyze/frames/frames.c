#include "analyze/frames/frames.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/frames/steps.h"

static const char *list_numbers(hl_frames *frames)
{
    enum { MOST_LISTED = 20 };
    hl_buf list = {0};
    for (size_t i = 0; i < HL_MIN(frames->all.len, MOST_LISTED); i++)
        hl_buf_printf(&list, "%s%" PRIu64, i ? ", " : "", frames->all.at[i].number);
    if (frames->all.len > MOST_LISTED)
        hl_buf_printf(&list, " and %zu more", frames->all.len - MOST_LISTED);
    hl_str copy = hl_str_copy(&frames->arena, hl_buf_str(&list));
    hl_buf_free(&list);
    return copy.ptr;
}

/* Deselects the frames with other numbers, and lists in `missing` those that no frame has. */
static bool keep_numbers(hl_frames *frames, const hl_frame_numbers *numbers, hl_buf *missing)
{
    hl_map wanted = {0};
    for (size_t i = 0; i < numbers->len; i++)
        hl_map_intern(&wanted, numbers->at[i], 0, i);
    bool *found = HL_NEW(bool, numbers->len);
    bool any = false;
    for (size_t i = 0; i < frames->all.len; i++) {
        uint32_t id = hl_map_get(&wanted, frames->all.at[i].number, 0);
        if (id == HL_NONE)
            frames->all.at[i].selected = false;
        else
            any = found[id] = true;
    }
    for (size_t i = 0; i < numbers->len; i++)
        if (!found[i] && hl_map_get(&wanted, numbers->at[i], 0) == i)
            hl_buf_printf(missing, "%s%" PRIu64, missing->len ? ", " : "", numbers->at[i]);
    free(found);
    hl_map_free(&wanted);
    return any;
}

static bool select_frames(hl_frames *frames, const hl_frames_options *options,
                          const hl_observer *observer, hl_error *err)
{
    for (size_t i = 0; i < frames->all.len; i++) {
        hl_trace_frame *frame = &frames->all.at[i];
        frame->selected = hl_window_meets(&options->scope.window, frame->start, frame->start);
    }
    hl_buf missing = {0};
    bool ok = options->numbers.len == 0 || keep_numbers(frames, &options->numbers, &missing);
    if (missing.len) {
        hl_error_set(err, HL_ERR_INPUT, "there is no frame %s; the frames are %s",
                     hl_buf_cstr(&missing), list_numbers(frames));
        if (ok)
            hl_notify(observer, HL_NOTICE_DAMAGE, "%s", err->message);
    }
    hl_buf_free(&missing);
    for (uint32_t i = 0; i < frames->all.len; i++)
        if (frames->all.at[i].selected)
            HL_PUSH(frames->selected, i);
    return ok && (frames->selected.len ||
                  hl_fail(err, HL_ERR_INPUT, "no frame starts within --time; widen it"));
}

static void note_overlaps(const hl_frames *frames, const hl_observer *observer)
{
    size_t count = 0;
    for (size_t i = 0; i < frames->selected.len; i++) {
        const hl_trace_frame *frame = hl_frames_selected(frames, i);
        count += (double)(frame->timed_from - frame->start) / 1000 > frame->span_us / 100;
    }
    if (count)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "in %zu of %zu frames the work of the frame before is still running at the "
                  "start; each of these is timed from when that work ends",
                  count, frames->selected.len);
}

bool hl_frames_find(const hl_trace *trace, const hl_frames_options *options,
                    const hl_observer *observer, hl_frames *out, hl_error *err)
{
    *out = (hl_frames){trace};
    hl_span_groups_init(&out->groups, trace, &options->grouping);
    if (!hl_frames_choose(out, options, observer, err) ||
        !select_frames(out, options, observer, err) ||
        !hl_frames_gather(out, &options->scope, observer, err))
        return false;
    if (options->grouping.key == HL_SPANS_BY_ARG && !out->groups.found_arg)
        return hl_fail(err, HL_ERR_USAGE,
                       "--by: no span in a frame has an argument '%.*s'; there are also shape and "
                       "class for an encoder log, and name, category, track and process",
                       HL_STR_ARG(options->grouping.arg));
    if (out->kind == HL_FRAMES_OF_SPANS)
        hl_frames_pace(out);
    hl_frames_measure(out);
    if (out->kind == HL_FRAMES_OF_SPANS)
        note_overlaps(out, observer);
    return true;
}

void hl_frames_free(hl_frames *frames)
{
    free(frames->all.at);
    free(frames->selected.at);
    free(frames->rows.at);
    free(frames->members);
    hl_span_groups_free(&frames->groups);
    hl_arena_free(&frames->arena);
}

double *hl_frames_times(const hl_frames *frames, bool only_selected)
{
    double *times = HL_NEW(double, frames->all.len);
    for (size_t i = 0, count = 0; i < frames->all.len; i++)
        if (!only_selected || frames->all.at[i].selected)
            times[count++] = frames->all.at[i].span_us;
    return times;
}

double hl_frame_figure(const hl_frames *frames, const hl_trace_frame *frame, hl_str key)
{
    hl_arg arg;
    double value;
    bool found = frame->span
                     ? hl_span_find_arg(frames->trace, frame->span, key, &arg)
                     : hl_args_find(hl_trace_args(frames->trace, frame->mark->args), key, &arg);
    if (found && arg.kind == HL_ARG_BOOL)
        return (double)arg.integer;
    return found && hl_arg_to_real(&arg, &value) ? value : NAN;
}
