/* Turns an input's events into nested spans, by Perfetto's rules. */
#include <stdatomic.h>

#include "base/keys.h"
#include "base/sort.h"
#include "base/threads.h"
#include "model/trace/build.h"

enum { WORTH_THREADS = 100000 };

HL_DEFINE_SORT(sort_by_time, hl_span, a->start < b->start)

static inline int64_t reach(const hl_span *span)
{
    return span->flags & HL_SPAN_UNFINISHED ? INT64_MAX : span->duration;
}

static inline bool is_outer(const hl_span *a, const hl_span *b)
{
    if (a->start != b->start)
        return a->start < b->start;
    if (reach(a) != reach(b))
        return reach(a) > reach(b);
    return !hl_span_is_leaf(a) && hl_span_is_leaf(b);
}

HL_DEFINE_SORT(sort_outer_first, hl_span, is_outer(a, b))

HL_DEFINE_SORT(sort_async_by_time, hl_async_event, a->span.start < b->span.start)

static void add_fault(hl_trace_fault *all, hl_trace_fault more)
{
    uint64_t count = all->count + more.count;
    if (more.count && (all->count == 0 || more.first_time < all->first_time))
        *all = more;
    all->count = count;
}

static void note_fault(hl_trace_fault *fault, const hl_span *span)
{
    add_fault(fault, (hl_trace_fault){1, span->start, span->name});
}

/* Open begins form a list from `*innermost` through `parent`. `base` and `stride` say where the
 * spans lie. Returns false if the end matches none. */
static inline bool apply_end(char *base, size_t stride, uint32_t *innermost, const hl_span *end)
{
    uint32_t *link = innermost;
    for (int passed = 0; *link != HL_NONE && passed < HL_MOST_PASSED_OVER; passed++) {
        hl_span *begin = (hl_span *)(base + *link * stride);
        if (hl_end_closes(end, begin)) {
            hl_close_span(begin, end);
            *link = begin->parent;
            return true;
        }
        link = &begin->parent;
    }
    return false;
}

/* The index of the first begin or end from `at` on, or else the number of spans. */
static size_t find_unpaired(const hl_track *track, size_t at)
{
    while (at < track->spans.len &&
           !(track->spans.at[at].flags & (HL_SPAN_END_EVENT | HL_SPAN_UNFINISHED)))
        at++;
    return at;
}

/* The events are in the order of time, and those before `first` take no part. */
static void pair_up(hl_track *track, size_t first, hl_trace_faults *faults)
{
    hl_span *spans = track->spans.at;
    uint32_t innermost = HL_NONE;
    uint32_t kept = (uint32_t)first;
    for (size_t i = first; i < track->spans.len; i++) {
        if (spans[i].flags & HL_SPAN_END_EVENT) {
            if (!apply_end((char *)spans, sizeof *spans, &innermost, &spans[i]))
                note_fault(&faults->unmatched_ends, &spans[i]);
            continue;
        }
        spans[kept] = spans[i];
        if (spans[kept].flags & HL_SPAN_UNFINISHED) {
            spans[kept].parent = innermost;
            innermost = kept;
        }
        kept++;
    }
    track->spans.len = kept;
}

typedef struct {
    int64_t end;
    uint32_t span;
} open_span;

/* These two are for a span that ends after the innermost of the `count` open ones. This cuts it
 * there if that is the end of a section. */
static void cut_at_section_end(const hl_span *spans, hl_span *span, const open_span *open,
                               size_t count)
{
    int64_t end = open[count - 1].end;
    for (size_t i = count - 1; i > 0 && open[i].end == end && count - i < HL_MOST_PASSED_OVER; i--)
        if (spans[open[i].span].flags & HL_SPAN_SECTION)
            span->duration = end - span->start;
}

/* This ends the open spans that a section crosses at its start, and returns how many stay open. */
static size_t cut_at_section_start(hl_span *spans, const hl_span *section, const open_span *open,
                                   size_t count)
{
    for (; count > 1 && hl_span_end(section) > open[count - 1].end; count--) {
        hl_span *outer = &spans[open[count - 1].span];
        if (outer->flags & (HL_SPAN_SECTION | HL_SPAN_UNFINISHED))
            break;
        outer->duration = section->start - outer->start;
    }
    return count;
}

/* This sets aside the traced calls that the span starts in and outlasts, and returns the same. */
static size_t set_calls_aside(hl_span *spans, const hl_span *span, const open_span *open,
                              size_t count)
{
    for (; count > 1 && hl_span_end(span) > open[count - 1].end; count--) {
        hl_span *outer = &spans[open[count - 1].span];
        if (!(outer->flags & HL_SPAN_TRACED_CALL) || (outer->flags & HL_SPAN_UNFINISHED))
            break;
        outer->flags |= HL_SPAN_OVERLAPPING;
    }
    return count;
}

/* Makes the span nest if a rule allows it, or else sets it aside. It returns the same. */
static size_t resolve_crossing(hl_track *track, hl_span *span, const open_span *open, size_t count,
                               hl_trace_faults *faults)
{
    hl_span *spans = track->spans.at;
    if (span->flags & HL_SPAN_SECTION)
        count = cut_at_section_start(spans, span, open, count);
    else
        cut_at_section_end(spans, span, open, count);
    size_t before = count;
    if (!(span->flags & HL_SPAN_TRACED_CALL))
        count = set_calls_aside(spans, span, open, count);
    track->has_overlaps |= count < before;
    if (hl_span_end(span) > open[count - 1].end) {
        span->flags |= HL_SPAN_OVERLAPPING;
        track->has_overlaps = true;
        if (!((span->flags ^ spans[open[count - 1].span].flags) & HL_SPAN_TRACED_CALL))
            note_fault(&faults->overlapping, span);
    }
    return count;
}

/* The children of a call that was set aside go to its parent. */
static void detach_overlapping(hl_track *track)
{
    hl_span *spans = track->spans.at;
    for (size_t i = 0; i < track->spans.len; i++)
        if (spans[i].parent != HL_NONE && (spans[spans[i].parent].flags & HL_SPAN_OVERLAPPING))
            spans[i].parent = spans[spans[i].parent].parent;
    for (size_t i = 0; i < track->spans.len; i++)
        if (spans[i].flags & HL_SPAN_OVERLAPPING)
            spans[i].parent = HL_NONE;
}

static void nest(hl_track *track, size_t repeated, hl_trace_faults *faults)
{
    HL_VEC(open_span) open = {0};
    HL_PUSH(open, (open_span){INT64_MAX, HL_NONE});
    uint32_t all_flags = 0;
    uint64_t overlapping_before = faults->overlapping.count;
    for (uint32_t i = 0; i < track->spans.len; i++) {
        hl_span *span = &track->spans.at[i];
        all_flags |= span->flags;
        while (HL_LAST(open).end <= span->start)
            open.len--;
        if (hl_span_end(span) > HL_LAST(open).end && i >= repeated)
            open.len = resolve_crossing(track, span, open.at, open.len, faults);
        open_span outer = HL_LAST(open);
        span->parent = outer.span;
        if (span->flags & HL_SPAN_UNFINISHED) {
            if (i >= repeated)
                note_fault(&faults->unfinished, span);
            if (!hl_span_is_leaf(span))
                HL_PUSH(open, (open_span){outer.end, i});
        } else if (!(span->flags & HL_SPAN_OVERLAPPING) && !hl_span_is_leaf(span)) {
            HL_PUSH(open, (open_span){hl_span_end(span), i});
        }
    }
    if (track->has_overlaps)
        detach_overlapping(track);
    free(open.at);
    if (all_flags & (HL_SPAN_GPU_WORK | HL_SPAN_ON_GPU)) {
        track->kind = HL_TRACK_GPU;
        faults->overlapping.count = overlapping_before; /* There it is no fault. */
    }
}

void hl_track_close_piece(hl_track *track, size_t repeated, hl_trace_faults *faults)
{
    pair_up(track, find_unpaired(track, repeated), faults);
    sort_outer_first(track->spans.at, track->spans.len);
    nest(track, repeated, faults);
}

static void close_track(hl_track *track, hl_trace_faults *faults)
{
    if (track->kind != HL_TRACK_ASYNC && find_unpaired(track, 0) < track->spans.len) {
        sort_by_time(track->spans.at, track->spans.len);
        pair_up(track, 0, faults);
        /* The ends took a third of the room, which the analyses can use. */
        track->spans.at = hl_realloc(track->spans.at, track->spans.len, sizeof(hl_span));
        track->spans.cap = track->spans.len;
    }
    sort_outer_first(track->spans.at, track->spans.len);
    if (track->kind != HL_TRACK_ASYNC)
        nest(track, 0, faults);
}

static void pair_async(hl_trace *trace, hl_trace_faults *faults)
{
    hl_async_event *events = trace->scaffold->async.at;
    size_t count = trace->scaffold->async.len;
    sort_async_by_time(events, count);
    hl_keys lanes = {0};
    hl_ids innermost = {0};
    for (uint32_t i = 0; i < count; i++) {
        hl_span *span = &events[i].span;
        uint32_t lane = hl_keys_intern(&lanes, events[i].lane, 0);
        if (lane >= innermost.len)
            HL_PUSH(innermost, HL_NONE);
        if (span->flags & HL_SPAN_END_EVENT) {
            faults->unmatched_async +=
                !apply_end((char *)&events->span, sizeof *events, &innermost.at[lane], span);
        } else if (span->flags & HL_SPAN_UNFINISHED) {
            span->parent = innermost.at[lane];
            innermost.at[lane] = i;
        }
    }
    hl_keys_free(&lanes);
    free(innermost.at);

    for (size_t i = 0; i < count; i++) {
        hl_span span = events[i].span;
        if (span.flags & HL_SPAN_END_EVENT)
            continue;
        span.parent = HL_NONE;
        faults->unfinished_async += (span.flags & HL_SPAN_UNFINISHED) != 0;
        hl_track thread = trace->tracks.at[events[i].thread];
        uint32_t track = hl_trace_track(trace, thread.process, thread.tid, HL_TRACK_ASYNC);
        trace->tracks.at[track].name = thread.name;
        HL_PUSH(trace->tracks.at[track].spans, span);
    }
}

typedef struct {
    hl_track *tracks;
    hl_closed_track *results; /* For each track. */
    size_t count;
    atomic_size_t next;
} closing;

static void close_tracks(void *context)
{
    closing *work = context;
    for (size_t i; (i = work->next++) < work->count;)
        if (!work->results[i].is_closed)
            close_track(&work->tracks[i], &work->results[i].faults);
}

void hl_trace_settle_extent(hl_trace *trace)
{
    if (trace->start > trace->end)
        trace->start = trace->end = 0;
    if (!trace->scaffold->has_origin)
        trace->origin = HL_MIN(trace->origin, trace->start);
}

hl_trace_faults hl_trace_close_input(hl_trace *trace, size_t threads)
{
    hl_trace_scaffold *scaffold = trace->scaffold;
    hl_trace_faults faults = {0};
    pair_async(trace, &faults);

    closing work = {.count = trace->tracks.len - scaffold->first_track};
    work.tracks = work.count ? trace->tracks.at + scaffold->first_track : NULL;
    work.results = HL_NEW(hl_closed_track, work.count);
    for (size_t i = scaffold->first_track; i < scaffold->closed.len; i++)
        work.results[i - scaffold->first_track] = scaffold->closed.at[i];
    size_t spans = 0;
    for (size_t i = 0; i < work.count; i++)
        spans += work.tracks[i].spans.len;
    hl_threads_run(spans < WORTH_THREADS ? 1 : HL_MIN(threads, work.count), close_tracks, &work);
    for (size_t i = 0; i < work.count; i++) {
        add_fault(&faults.unmatched_ends, work.results[i].faults.unmatched_ends);
        add_fault(&faults.unfinished, work.results[i].faults.unfinished);
        add_fault(&faults.overlapping, work.results[i].faults.overlapping);
    }
    free(work.results);

    hl_trace_bind_flows(trace, scaffold->first_flow_point);
    hl_trace_settle_extent(trace);
    hl_trace_drop_scaffold(trace);
    return faults;
}
