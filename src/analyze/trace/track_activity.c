#include "analyze/trace/track_activity.h"

#include "base/sort.h"

HL_DEFINE_SORT(sort_busiest_first, hl_track_load, a->busy > b->busy)

HL_DEFINE_SORT(sort_earliest_first, hl_window, a->from < b->from)

int64_t hl_union_length(hl_window *stretches, size_t count, hl_window window)
{
    sort_earliest_first(stretches, count);
    int64_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += hl_window_cover(&window, stretches[i].from, stretches[i].to);
    return length;
}

hl_window *hl_input_extents(const hl_trace *trace, bool only_calls)
{
    hl_window *extents = HL_NEW(hl_window, trace->inputs.len);
    bool is_whole = trace->inputs.len == 1 && !only_calls;
    for (size_t i = 0; i < trace->inputs.len; i++)
        extents[i] = is_whole ? (hl_window){trace->start, trace->end}
                              : (hl_window){trace->end, trace->start};
    for (uint32_t t = 0; !is_whole && t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        hl_window *extent = &extents[hl_track_process(trace, t)->input];
        for (size_t i = 0; i < track->spans.len; i++)
            if (!only_calls || !(track->spans.at[i].flags & HL_SPAN_NO_CALL))
                hl_window_widen(extent, track->spans.at[i].start, hl_span_end(&track->spans.at[i]));
    }
    return extents;
}

hl_recorded_time hl_measure_recording(const hl_trace *trace, const hl_window *window)
{
    size_t count = trace->inputs.len;
    hl_window *extents = hl_input_extents(trace, false);
    hl_recorded_time time = {0, HL_NEW(int64_t, count)};
    for (size_t i = 0; i < count; i++)
        time.by_input[i] = hl_window_overlap(window, extents[i].from, extents[i].to);
    time.any = hl_union_length(extents, count, *window);
    free(extents);
    return time;
}

static void offer_gap(hl_activity *activity, hl_gap gap)
{
    size_t at = activity->gap_count;
    for (; at && activity->gaps[at - 1].duration < gap.duration; at--)
        if (at < HL_GAPS_KEPT)
            activity->gaps[at] = activity->gaps[at - 1];
    if (at < HL_GAPS_KEPT)
        activity->gaps[at] = gap;
    activity->gap_count += activity->gap_count < HL_GAPS_KEPT;
}

static hl_track_load measure_track(const hl_trace *trace, uint32_t index, const hl_window *window,
                                   const uint8_t *verdicts, hl_activity *activity)
{
    const hl_track *track = &trace->tracks.at[index];
    hl_track_load load = {index};
    int64_t covered_to = INT64_MIN;
    uint32_t last = HL_NONE;
    for (uint32_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        load.spans += hl_span_is_in(span, window);
        load.has_calls |= hl_span_counts(span, window);
        /* On a GPU's track, labels and waits lie over the idle time between its work. */
        if (!hl_span_counts(span, window) || (span->flags & HL_SPAN_TALLY) ||
            (track->kind == HL_TRACK_GPU && !(span->flags & HL_SPAN_GPU_WORK)))
            continue;
        if (last != HL_NONE && span->start > covered_to && !trace->synthetic_clock)
            offer_gap(activity, (hl_gap){index, last, i, covered_to, span->start - covered_to,
                                         verdicts && verdicts[last], verdicts && verdicts[i]});
        load.busy += hl_window_overlap(window, HL_MAX(span->start, covered_to), hl_span_end(span));
        if (hl_span_end(span) > covered_to) {
            covered_to = hl_span_end(span);
            last = i;
        }
    }
    return load;
}

hl_activity hl_measure_activity(const hl_trace *trace, const hl_span_scope *scope)
{
    hl_activity activity = {0};
    hl_span_scope every_kind = *scope;
    every_kind.with_async = true;
    hl_span_filter filter = hl_span_filter_new(trace, &every_kind, NULL);
    for (uint32_t i = 0; i < trace->tracks.len; i++) {
        const hl_track *track = &trace->tracks.at[i];
        if (!hl_span_filter_track(&filter, i))
            continue;
        for (size_t k = 0; track->kind == HL_TRACK_ASYNC && k < track->spans.len; k++)
            activity.async_spans += hl_span_counts(&track->spans.at[k], &scope->window);
        if (track->kind == HL_TRACK_ASYNC && !scope->with_async)
            continue;
        uint8_t *verdicts = hl_span_filter_judge_names(&filter, i);
        hl_track_load load = {0};
        if (!verdicts || memchr(verdicts, 0, track->spans.len))
            load = measure_track(trace, i, &scope->window, verdicts, &activity);
        free(verdicts);
        if (load.spans)
            HL_PUSH(activity.tracks, load);
    }
    hl_error reported_elsewhere;
    hl_span_filter_end(&filter, &reported_elsewhere);
    sort_busiest_first(activity.tracks.at, activity.tracks.len);
    return activity;
}
