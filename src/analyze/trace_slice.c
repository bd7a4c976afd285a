#include "analyze/trace_slice.h"

typedef struct {
    hl_trace *trace;
    const hl_slice_options *options;
    hl_span_filter filter;
    bool *track_kept;
    uint32_t **new_index; /* For each track, for each span; HL_NONE if it went. */
} slicer;

static bool is_named(const slicer *slice, hl_str name)
{
    return !slice->options->name || hl_regex_matches(slice->options->name, name);
}

static bool passes(slicer *slice, size_t track, const hl_span *span)
{
    const hl_slice_options *options = slice->options;
    bool open_ended = span->flags & HL_SPAN_UNFINISHED;
    return hl_window_meets(&options->scope.window, span->start,
                           open_ended ? INT64_MAX : hl_span_end(span)) &&
           (open_ended || span->duration >= options->min_duration_ns) &&
           (!options->name || hl_span_filter_matches(&slice->filter, options->name, track, span));
}

static void slice_track(slicer *slice, size_t index)
{
    hl_track *track = &slice->trace->tracks.at[index];
    hl_span *spans = track->spans.at;
    size_t count = track->spans.len;
    uint32_t *new_index = slice->new_index[index] = hl_alloc_ids(count);
    slice->track_kept[index] = hl_span_filter_track(&slice->filter, index);
    uint8_t *verdicts =
        slice->track_kept[index] ? hl_span_filter_judge(&slice->filter, index) : NULL;
    for (size_t i = count; verdicts && i-- > 0;)
        if (!(verdicts[i] & HL_SPAN_DROPPED) && spans[i].parent != HL_NONE)
            verdicts[spans[i].parent] &= (uint8_t)~HL_SPAN_DROPPED;

    uint32_t *holder =
        HL_NEW(uint32_t, count); /* The span itself, or what now holds its children. */
    track->spans.len = 0;
    for (size_t i = 0; slice->track_kept[index] && i < count; i++) {
        hl_span span = spans[i];
        holder[i] = span.parent = span.parent == HL_NONE ? HL_NONE : holder[span.parent];
        if ((verdicts && verdicts[i]) || !passes(slice, index, &span))
            continue;
        holder[i] = new_index[i] = (uint32_t)track->spans.len;
        if (slice->options->companions)
            slice->options->companions[index][track->spans.len] =
                slice->options->companions[index][i];
        spans[track->spans.len++] = span;
    }
    free(holder);
    free(verdicts);
}

static bool keeps_mark(const slicer *slice, const hl_mark *mark)
{
    const hl_view_options *view = slice->options->scope.view;
    hl_str name = hl_trace_text(slice->trace, mark->name);
    if (mark->phase == 'M')
        return true;
    return slice->track_kept[mark->track] &&
           hl_window_meets(&slice->options->scope.window, mark->time, mark->time) &&
           (!hl_mark_is_instant(mark) || slice->options->min_duration_ns == 0) &&
           is_named(slice, name) && (!view->focus || hl_regex_matches(view->focus, name)) &&
           !(view->ignore && hl_regex_matches(view->ignore, name)) &&
           !(view->hide && hl_regex_matches(view->hide, name));
}

/* An arrow stays if both of its spans do, and a point if one of its arrows does. */
static void slice_flows(const slicer *slice)
{
    hl_trace *trace = slice->trace;
    hl_flow_point *points = trace->flow_points.at;
    for (size_t i = 0; i < trace->flow_points.len; i++)
        if (points[i].span != HL_NONE)
            points[i].span = slice->new_index[points[i].track][points[i].span];
    uint32_t *new_index = hl_alloc_ids(trace->flow_points.len);
    size_t kept = 0;
    for (size_t i = 0; i < trace->flows.len; i++) {
        hl_flow flow = trace->flows.at[i];
        if (points[flow.from].span != HL_NONE && points[flow.to].span != HL_NONE) {
            new_index[flow.from] = new_index[flow.to] = 0;
            trace->flows.at[kept++] = flow;
        }
    }
    trace->flows.len = kept;
    kept = 0;
    for (size_t i = 0; i < trace->flow_points.len; i++) {
        if (new_index[i] != HL_NONE) {
            new_index[i] = (uint32_t)kept;
            points[kept++] = points[i];
        }
    }
    trace->flow_points.len = kept;
    for (size_t i = 0; i < trace->flows.len; i++)
        trace->flows.at[i] =
            (hl_flow){new_index[trace->flows.at[i].from], new_index[trace->flows.at[i].to]};
    free(new_index);
}

bool hl_slice_cuts_anything(const hl_slice_options *options)
{
    const hl_view_options *view = options->scope.view;
    return options->name || options->min_duration_ns || view->focus || view->ignore || view->hide ||
           view->thread || options->scope.window.from != INT64_MIN ||
           options->scope.window.to != INT64_MAX;
}

bool hl_trace_slice(hl_trace *trace, const hl_slice_options *options, const hl_observer *observer,
                    hl_error *err)
{
    if (!hl_slice_cuts_anything(options))
        return true;
    slicer slice = {trace, options, .track_kept = HL_NEW(bool, trace->tracks.len),
                    .new_index = HL_NEW(uint32_t *, trace->tracks.len)};
    hl_span_scope scope = options->scope;
    scope.with_async = true;
    hl_span_filter_init(&slice.filter, trace, &scope, observer);
    size_t left = 0;
    for (size_t i = 0; i < trace->tracks.len; i++) {
        slice_track(&slice, i);
        left += trace->tracks.at[i].spans.len;
    }
    size_t kept = 0;
    for (size_t i = 0; i < trace->marks.len; i++)
        if (keeps_mark(&slice, &trace->marks.at[i]))
            trace->marks.at[kept++] = trace->marks.at[i];
    trace->marks.len = kept;
    slice_flows(&slice);
    for (size_t i = 0; i < trace->tracks.len; i++) {
        if (!slice.track_kept[i])
            trace->tracks.at[i].name = 0;
        free(slice.new_index[i]);
    }
    free((void *)slice.new_index);
    free(slice.track_kept);
    if (left == 0)
        hl_notify(observer, HL_NOTICE_CHOICE, "the filters leave no span");
    return hl_span_filter_end(&slice.filter, err) && hl_regex_check(options->name, err);
}
