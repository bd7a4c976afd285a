#include "analyze/track_activity.h"

#define HL_SORT_NAME sort_busiest_first
#define HL_SORT_TYPE hl_track_load
#define HL_SORT_BEFORE(a, b) ((a)->busy > (b)->busy)
#include "base/sort_template.h"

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
                                   hl_activity *activity)
{
    const hl_track *track = &trace->tracks.at[index];
    hl_track_load load = {index};
    int64_t covered_to = INT64_MIN;
    uint32_t last = HL_NONE;
    for (uint32_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        load.spans += hl_span_counts(span, window);
        /* On a GPU's track, labels and waits lie over the idle time between its work. */
        if (!hl_span_counts(span, window) || (span->flags & HL_SPAN_TALLY) ||
            (track->kind == HL_TRACK_GPU && !(span->flags & HL_SPAN_GPU_WORK)))
            continue;
        if (last != HL_NONE && span->start > covered_to && !trace->synthetic_clock)
            offer_gap(activity, (hl_gap){index, last, i, covered_to, span->start - covered_to});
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
    hl_span_filter filter;
    hl_span_filter_init(&filter, trace, &every_kind, NULL);
    for (uint32_t i = 0; i < trace->tracks.len; i++) {
        const hl_track *track = &trace->tracks.at[i];
        if (!hl_span_filter_track(&filter, i))
            continue;
        for (size_t k = 0; track->kind == HL_TRACK_ASYNC && k < track->spans.len; k++)
            activity.async_spans += hl_span_counts(&track->spans.at[k], &scope->window);
        if (track->kind == HL_TRACK_ASYNC && !scope->with_async)
            continue;
        hl_track_load load = measure_track(trace, i, &scope->window, &activity);
        if (load.spans)
            HL_PUSH(activity.tracks, load);
    }
    hl_error reported_elsewhere;
    hl_span_filter_end(&filter, &reported_elsewhere);
    sort_busiest_first(activity.tracks.at, activity.tracks.len);
    return activity;
}
