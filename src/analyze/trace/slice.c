#include "analyze/trace/slice.h"

#include "base/map.h"
#include "base/sort.h"
#include "model/trace/build.h"
#include "model/trace/stacks.h"

typedef HL_VEC(hl_window) windows; /* In order, and apart. */

typedef struct {
    hl_trace *trace;
    const hl_slice_options *options;
    hl_span_filter filter;
    bool *track_kept;
    windows *ignored;     /* For each track, the times inside the spans that --ignore drops. */
    uint32_t **new_index; /* For each track, for each span; HL_NONE if it went. */
} slicer;

static bool is_named(const slicer *slice, hl_str name)
{
    return !slice->options->name || hl_regex_matches(slice->options->name, name);
}

static bool passes_by_time(const void *context, const hl_span *span)
{
    const hl_slice_options *options = context;
    bool open_ended = span->flags & HL_SPAN_UNFINISHED;
    return hl_window_meets(&options->scope.window, span->start,
                           open_ended ? INT64_MAX : hl_span_end(span)) &&
           (open_ended || span->duration >= options->min_duration_ns);
}

static bool passes(slicer *slice, size_t track, const hl_span *span)
{
    const hl_slice_options *options = slice->options;
    return passes_by_time(options, span) &&
           (!options->name || hl_span_filter_matches(&slice->filter, options->name, track, span));
}

/* The patterns also look at spans that are not kept. */
static size_t start_sieve(void *context, const hl_sieve_input *input)
{
    hl_slice_options *options = context;
    const hl_view_options *view = options->scope.view;
    options->scope.window = input->window;
    return input->has_ranks || view->focus || view->ignore || view->hide ? 0 : input->threads;
}

hl_sieve hl_slice_sieve(hl_slice_options *options)
{
    return (hl_sieve){start_sieve, .keeps = passes_by_time, .context = options};
}

static void note_ignored(windows *ignored, const hl_track *track, const uint8_t *verdicts)
{
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        if (!(verdicts[i] & HL_SPAN_IGNORED))
            continue;
        if (!ignored->len || HL_LAST(*ignored).to < span->start)
            HL_PUSH(*ignored, (hl_window){span->start, span->start});
        HL_LAST(*ignored).to = HL_MAX(HL_LAST(*ignored).to, hl_span_end(span));
    }
}

static bool is_within(const windows *all, int64_t time)
{
    size_t after = HL_COUNT_LEADING(i, all->len, all->at[i].from <= time);
    return after && time < all->at[after - 1].to;
}

static void slice_track(slicer *slice, size_t index)
{
    hl_track *track = &slice->trace->tracks.at[index];
    hl_span *spans = track->spans.at;
    size_t count = track->spans.len;
    uint32_t *new_index = slice->new_index[index] = hl_alloc_ids(count);
    slice->track_kept[index] = hl_span_filter_track(&slice->filter, index);
    HL_AUTOFREE uint8_t *verdicts =
        slice->track_kept[index] ? hl_span_filter_judge_names(&slice->filter, index) : NULL;
    if (verdicts && track->kind != HL_TRACK_ASYNC)
        note_ignored(&slice->ignored[index], track, verdicts);

    HL_AUTOFREE uint32_t *holder =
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
}

static bool keeps_mark(const slicer *slice, const hl_mark *mark)
{
    const hl_view_options *view = slice->options->scope.view;
    hl_str name = hl_trace_text(slice->trace, mark->name);
    if (mark->phase == 'M')
        return true;
    return slice->track_kept[mark->track] &&
           hl_window_meets(&slice->options->scope.window, mark->time, mark->time) &&
           (!hl_mark_is_instant(mark) || (slice->options->min_duration_ns == 0 &&
                                          !is_within(&slice->ignored[mark->track], mark->time))) &&
           is_named(slice, name) && (!view->focus || hl_regex_matches(view->focus, name)) &&
           !hl_view_removes_name(view, name);
}

/* An arrow stays if both of its spans do, and a point if one of its arrows does. */
static void slice_flows(const slicer *slice)
{
    hl_trace *trace = slice->trace;
    hl_flow_point *points = trace->flow_points.at;
    for (size_t i = 0; i < trace->flow_points.len; i++)
        if (points[i].span != HL_NONE)
            points[i].span = slice->new_index[points[i].track][points[i].span];
    HL_AUTOFREE uint32_t *new_index = hl_alloc_ids(trace->flow_points.len);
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
}

/* A thread's async spans are on a track of their own, so both tracks have one key. */
static uint32_t thread_of(hl_map *threads, const hl_trace *trace, size_t index)
{
    const hl_track *track = &trace->tracks.at[index];
    return hl_map_intern(threads, (uint64_t)track->tid.number,
                         hl_pair(track->process, track->tid.text), index);
}

/* A thread or process that has nothing left loses its name, and the metadata that describes it. */
static void forget_the_empty(hl_trace *trace)
{
    HL_AUTO(hl_map) threads = {0};
    HL_AUTOFREE uint32_t *thread = HL_NEW(uint32_t, trace->tracks.len);
    HL_AUTOFREE bool *in_thread = HL_NEW(bool, trace->tracks.len);
    HL_AUTOFREE bool *in_process = HL_NEW(bool, trace->processes.len);
    for (size_t i = 0; i < trace->tracks.len; i++) {
        thread[i] = thread_of(&threads, trace, i);
        in_thread[thread[i]] |= trace->tracks.at[i].spans.len > 0;
    }
    for (size_t i = 0; i < trace->marks.len; i++)
        in_thread[thread[trace->marks.at[i].track]] |= trace->marks.at[i].phase != 'M';
    for (size_t i = 0; i < trace->tracks.len; i++) {
        hl_track *track = &trace->tracks.at[i];
        in_process[track->process] |= in_thread[thread[i]];
        if (!in_thread[thread[i]])
            track->name = track->tid.text = 0;
    }
    for (size_t i = 0; i < trace->processes.len; i++)
        if (!in_process[i])
            trace->processes.at[i].name = trace->processes.at[i].pid.text = 0;
    size_t kept = 0;
    for (size_t i = 0; i < trace->marks.len; i++) {
        hl_mark mark = trace->marks.at[i];
        hl_str name = mark.phase == 'M' ? hl_trace_text(trace, mark.name) : HL_S("");
        if ((in_thread[thread[mark.track]] || !hl_str_starts(name, HL_S("thread_"))) &&
            (in_process[trace->tracks.at[mark.track].process] ||
             !hl_str_starts(name, HL_S("process_"))))
            trace->marks.at[kept++] = mark;
    }
    trace->marks.len = kept;
}

/* No filter reaches into them, so they would bring back what was left out. */
static void drop_carried_events(hl_trace *trace, const hl_observer *observer)
{
    HL_AUTO(hl_buf) kept = {0};
    bool dropped = false;
    hl_arg fact;
    for (hl_args facts = hl_trace_args(trace, trace->facts); hl_args_next(&facts, &fact);) {
        if (trace->dialect->role_of_fact(fact.key) != HL_FACT_RECORDING) {
            hl_args_put_copy(&kept, &fact);
        } else if (fact.kind == HL_ARG_TEXT ? fact.text.len > 0 : hl_arg_has_entries(&fact)) {
            dropped = true;
            hl_notify(observer, HL_NOTICE_CHOICE,
                      "left out %.*s, which the filters cannot cut down", HL_STR_ARG(fact.key));
        }
    }
    hl_args_put_end(&kept);
    if (dropped)
        trace->facts = hl_trace_add_args(trace, hl_buf_str(&kept));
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
                    .ignored = HL_NEW(windows, trace->tracks.len),
                    .new_index = HL_NEW(uint32_t *, trace->tracks.len)};
    hl_span_scope scope = options->scope;
    scope.with_async = true;
    slice.filter = hl_span_filter_new(trace, &scope, observer);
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
    forget_the_empty(trace);
    drop_carried_events(trace, observer);
    for (size_t i = 0; i < trace->tracks.len; i++) {
        free(slice.ignored[i].at);
        free(slice.new_index[i]);
    }
    free((void *)slice.new_index);
    free(slice.track_kept);
    free(slice.ignored);
    if (left == 0)
        hl_notify(observer, HL_NOTICE_CHOICE, "the filters leave no span");
    return hl_span_filter_end(&slice.filter, err) && hl_regex_check(options->name, err);
}

bool hl_add_stacks_of_slice(hl_profile *stacks, const hl_trace *trace,
                            const hl_slice_options *options, hl_error *err)
{
    const hl_span_scope *scope = &options->scope;
    hl_view_options names_only = {.names = scope->view->names,
                                  .demangling = scope->view->demangling};
    hl_slice_options by_name = *options;
    by_name.scope = (hl_span_scope){&names_only, HL_ALL_TIME};
    hl_trace *slice = hl_trace_copy(trace);
    bool ok = hl_trace_slice(slice, &by_name, NULL, err);
    hl_profile *more = hl_trace_to_profile(slice, &scope->window, scope->with_async);
    for (size_t i = 0; i < more->labels.len; i++)
        more->labels.at[i].input = 0; /* So that memory does not follow the number of files. */
    ok = ok && hl_profile_merge(stacks, more, 0, more->metrics.len, err);
    hl_profile_free(more);
    hl_trace_free(slice);
    return ok;
}
