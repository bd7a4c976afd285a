#include "analyze/trace/track_activity.h"

#include "base/sort.h"

HL_DEFINE_SORT(sort_busiest_first, hl_track_load,
               a->busy > b->busy || (a->busy == b->busy && a->track < b->track))

HL_DEFINE_SORT(sort_earliest_first, hl_window, a->from < b->from)

int64_t hl_union_length(hl_window *stretches, size_t count, hl_window window)
{
    sort_earliest_first(stretches, count);
    return HL_SUM(int64_t, i, count, hl_window_cover(&window, stretches[i].from, stretches[i].to));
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
    HL_AUTOFREE hl_window *extents = hl_input_extents(trace, false);
    hl_recorded_time time = {0, HL_NEW(int64_t, count)};
    for (size_t i = 0; i < count; i++)
        time.by_input[i] = hl_window_overlap(window, extents[i].from, extents[i].to);
    time.any = hl_union_length(extents, count, *window);
    return time;
}

static bool goes_before(const hl_gap *a, const hl_gap *b)
{
    return a->duration > b->duration || (a->duration == b->duration && a->track < b->track);
}

/* A track's gaps are offered from the earliest on, which wins a tie. */
static void offer_gap(hl_activity *activity, const hl_gap *gap)
{
    size_t at = activity->gap_count;
    for (; at && goes_before(gap, &activity->gaps[at - 1]); at--)
        if (at < HL_GAPS_KEPT)
            activity->gaps[at] = activity->gaps[at - 1];
    if (at < HL_GAPS_KEPT)
        activity->gaps[at] = *gap;
    activity->gap_count += activity->gap_count < HL_GAPS_KEPT;
}

static void offer_gaps(hl_activity *into, const hl_activity *more)
{
    for (size_t i = 0; i < more->gap_count; i++)
        offer_gap(into, &more->gaps[i]);
}

static void measure_piece(hl_activity_meter *meter, const hl_piece *piece, const uint8_t *verdicts)
{
    const hl_trace *trace = meter->filter.trace;
    const hl_track *track = &trace->tracks.at[piece->track];
    const hl_window window = meter->filter.scope.window;
    hl_track_load load = meter->load;
    hl_gap gap = meter->next_gap;
    for (size_t i = piece->repeated; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        load.spans += hl_span_is_in(span, &window);
        load.has_calls |= hl_span_counts(span, &window);
        /* On a GPU's track, labels and waits lie over the idle time between its work. */
        if (!hl_span_counts(span, &window) || (span->flags & HL_SPAN_TALLY) ||
            (track->kind == HL_TRACK_GPU && !(span->flags & HL_SPAN_GPU_WORK)) ||
            hl_span_end(span) <= gap.start)
            continue;
        if (gap.start != INT64_MIN && span->start > gap.start && !trace->synthetic_clock) {
            gap.duration = span->start - gap.start;
            gap.after = *span;
            gap.after_is_left_out = verdicts && verdicts[i];
            offer_gap(&meter->gaps, &gap);
        }
        load.busy += hl_window_overlap(&window, HL_MAX(span->start, gap.start), hl_span_end(span));
        gap.start = hl_span_end(span);
        gap.before = *span;
        gap.before_is_left_out = verdicts && verdicts[i];
    }
    meter->load = load;
    meter->next_gap = gap;
}

hl_activity_meter hl_activity_meter_new(const hl_trace *trace, const hl_span_scope *scope)
{
    return (hl_activity_meter){hl_span_filter_new(trace, scope, NULL)};
}

void hl_activity_meter_add(hl_activity_meter *meter, const hl_piece *piece)
{
    if (!hl_span_filter_track(&meter->filter, piece->track))
        return;
    if (!meter->is_begun) {
        meter->load = (hl_track_load){piece->track};
        meter->next_gap = (hl_gap){piece->track, .start = INT64_MIN};
        meter->gaps.gap_count = 0;
        meter->is_named = false;
    }
    meter->is_begun = !piece->is_last;
    HL_AUTOFREE uint8_t *verdicts = hl_span_filter_judge_names(&meter->filter, piece->track);
    meter->is_named |=
        !verdicts || memchr(verdicts, 0, meter->filter.trace->tracks.at[piece->track].spans.len);
    measure_piece(meter, piece, verdicts);
    if (piece->is_last && meter->is_named && meter->load.spans) {
        HL_PUSH(meter->found.tracks, meter->load);
        offer_gaps(&meter->found, &meter->gaps);
    }
}

void hl_activity_meter_free(hl_activity_meter *meter)
{
    hl_error reported_elsewhere;
    hl_span_filter_end(&meter->filter, &reported_elsewhere);
    free(meter->found.tracks.at);
}

void hl_activity_merge(hl_activity *into, const hl_activity *more)
{
    for (size_t i = 0; i < more->tracks.len; i++)
        HL_PUSH(into->tracks, more->tracks.at[i]);
    sort_busiest_first(into->tracks.at, into->tracks.len);
    offer_gaps(into, more);
}

hl_activity hl_measure_activity(const hl_trace *trace, const hl_span_scope *scope)
{
    hl_activity activity = {0};
    hl_span_scope every_kind = *scope;
    every_kind.with_async = true;
    HL_AUTO(hl_activity_meter) meter = hl_activity_meter_new(trace, &every_kind);
    for (uint32_t i = 0; i < trace->tracks.len; i++) {
        const hl_track *track = &trace->tracks.at[i];
        bool is_async = track->kind == HL_TRACK_ASYNC;
        if (is_async && hl_span_filter_track(&meter.filter, i))
            for (size_t k = 0; k < track->spans.len; k++)
                activity.async_spans += hl_span_counts(&track->spans.at[k], &scope->window);
        if (!is_async || scope->with_async)
            hl_activity_meter_add(&meter, &(hl_piece){i, .is_last = true});
    }
    hl_activity_merge(&activity, &meter.found);
    return activity;
}
