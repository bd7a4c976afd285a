#include "model/trace/segments.h"

typedef struct {
    const hl_span *spans;
    int64_t *ends; /* For each span. One that is unfinished lasts as long as its parent. */
    hl_segments out;
    hl_ids open;    /* The segments of the current stack, the innermost last. */
    hl_ids resumed; /* The spans that outlast the segments that are being closed. */
    size_t most;    /* Beyond this many segments, spans are ended early. */
} splitter;

static int64_t end_of_innermost(const splitter *work)
{
    return work->open.len ? hl_span_end(&work->out.track.spans.at[HL_LAST(work->open)]) : INT64_MAX;
}

static void open_segment(splitter *work, uint32_t span, int64_t start)
{
    hl_segments *out = &work->out;
    uint32_t index = (uint32_t)out->spans.len;
    hl_span segment = work->spans[span];
    segment.start = start;
    segment.duration = HL_MIN(work->ends[span], end_of_innermost(work)) - start;
    segment.parent = work->open.len ? HL_LAST(work->open) : HL_NONE;
    segment.flags &= ~(uint32_t)HL_SPAN_OVERLAPPING;
    HL_PUSH(out->track.spans, segment);
    HL_PUSH(out->spans, span);
    HL_PUSH(work->open, index);
    if (span == out->longest.len)
        HL_PUSH(out->longest, index);
    else if (segment.duration > out->track.spans.at[out->longest.at[span]].duration)
        out->longest.at[span] = index;
}

/* Whether a span goes on after its segment has ended. The spans inside it have been judged. */
static bool goes_on(const splitter *work, uint32_t span, int64_t time)
{
    size_t count = work->out.spans.len;
    if (!work->resumed.len || count < work->most)
        return work->ends[span] > time;
    /* One that ends before a span inside it does has no more self time. */
    return work->ends[span] > work->ends[HL_LAST(work->resumed)] && count < 2 * work->most;
}

static void advance_to(splitter *work, int64_t time)
{
    for (int64_t end; work->open.len && (end = end_of_innermost(work)) <= time;) {
        while (end_of_innermost(work) == end) {
            uint32_t span = work->out.spans.at[work->open.at[--work->open.len]];
            if (goes_on(work, span, end))
                HL_PUSH(work->resumed, span);
        }
        while (work->resumed.len)
            open_segment(work, work->resumed.at[--work->resumed.len], end);
    }
}

static bool needs_splitting(const hl_track *track)
{
    return track->has_overlaps && track->kind == HL_TRACK_THREAD;
}

hl_segments hl_segments_of(const hl_track *track)
{
    if (!needs_splitting(track) || !track->spans.len)
        return (hl_segments){*track};
    size_t count = track->spans.len;
    splitter work = {track->spans.at, HL_NEW(int64_t, count),
                     .most = HL_MIN(8 * count + 4096, HL_NONE / 4)};
    for (uint32_t i = 0; i < count; i++) {
        const hl_span *span = &work.spans[i];
        work.ends[i] = !(span->flags & HL_SPAN_UNFINISHED) ? hl_span_end(span)
                       : span->parent == HL_NONE           ? 2 * HL_TIME_LIMIT
                                                           : work.ends[span->parent];
        advance_to(&work, span->start);
        open_segment(&work, i, span->start);
    }
    advance_to(&work, INT64_MAX);
    free(work.ends);
    free(work.open.at);
    free(work.resumed.at);
    return work.out;
}

void hl_segments_free(hl_segments *segments)
{
    if (segments->spans.len)
        free(segments->track.spans.at);
    free(segments->spans.at);
    free(segments->longest.at);
}

static void take_out_children(const hl_track *track, const hl_window *window, int64_t *self)
{
    const hl_span *spans = track->spans.at;
    int64_t covered_to = INT64_MIN; /* By GPU work under `covered_parent`, which can overlap. */
    uint32_t covered_parent = HL_NONE;
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &spans[i];
        int64_t end = hl_span_end(span);
        self[i] = span->flags & (HL_SPAN_UNCOUNTED | HL_SPAN_TALLY)
                      ? 0
                      : hl_window_overlap(window, span->start, end);
        uint32_t parent = span->parent;
        /* An uncounted span owns nothing, so what it holds comes out of the span above it. */
        for (int steps = 0; parent != HL_NONE && (spans[parent].flags & HL_SPAN_UNCOUNTED); steps++)
            parent = steps < 16 ? spans[parent].parent : HL_NONE;
        if (parent == HL_NONE)
            continue;
        int64_t taken = self[i];
        if (span->flags & HL_SPAN_GPU_WORK) {
            covered_to = parent == covered_parent ? covered_to : INT64_MIN;
            taken = hl_window_overlap(window, HL_MAX(span->start, covered_to), end);
            covered_to = HL_MAX(covered_to, end);
            covered_parent = parent;
        }
        self[parent] -= HL_MIN(taken, self[parent]);
    }
}

void hl_track_self_times(const hl_track *track, const hl_window *window, int64_t *self)
{
    if (!needs_splitting(track)) {
        take_out_children(track, window, self);
        return;
    }
    hl_segments segments = hl_segments_of(track);
    int64_t *parts = HL_NEW(int64_t, segments.spans.len);
    take_out_children(&segments.track, window, parts);
    for (size_t i = 0; i < track->spans.len; i++)
        self[i] = 0;
    for (size_t i = 0; i < segments.spans.len; i++)
        self[segments.spans.at[i]] += parts[i];
    free(parts);
    hl_segments_free(&segments);
}
