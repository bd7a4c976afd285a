#include "present/page/self_times.h"

#include "model/trace/segments.h"

#define NOWHERE (HL_NONE - 1) /* In place of a span, for time that does not count at all. */
#define WEIGHTLESS (HL_SPAN_UNCOUNTED | HL_SPAN_TALLY)

typedef struct {
    const hl_span *spans;
    const hl_window *window;
    uint32_t
        *shown; /* For each span, itself or, if --hide matches it, its nearest parent that stays. */
    hl_filtered_self_times out;
} corrector;

/* The span that is shown with this one's self time. */
static uint32_t credited(const corrector *work, uint32_t span)
{
    bool counts = span != HL_NONE && !(work->spans[span].flags & WEIGHTLESS) &&
                  !(work->out.verdicts[span] & HL_SPAN_DROPPED);
    return counts ? work->shown[span] : NOWHERE;
}

static void correct(corrector *work, uint32_t span, int sign, int64_t start, int64_t end)
{
    start = HL_MAX(start, work->window->from);
    end = HL_MIN(end, work->window->to);
    if (span != NOWHERE && start < end)
        HL_PUSH(work->out.corrections, (hl_self_correction){start, end, span, sign});
}

static uint32_t shown_above(const corrector *work, uint32_t span)
{
    uint32_t parent = work->spans[span].parent;
    return parent == HL_NONE ? HL_NONE : work->shown[parent];
}

/* The time of a segment of span `index` goes to one span and, from `taken_from` on, is taken from
 * another: `holder`, or what is shown in its place. */
static void correct_for(corrector *work, const hl_span *segment, uint32_t index, uint32_t holder,
                        int64_t taken_from)
{
    uint32_t gains = credited(work, index);
    uint32_t loses = credited(work, holder);
    /* The page gives it its own time, and takes that from the parent that it sees: undo that. */
    if (gains == index) {
        uint32_t above = shown_above(work, index);
        gains = credited(work, above) == NOWHERE ? NOWHERE : above;
    }
    correct(work, gains, 1, segment->start, gains == loses ? taken_from : hl_span_end(segment));
    if (gains != loses)
        correct(work, loses, -1, taken_from, hl_span_end(segment));
}

static void correct_track(corrector *work, const hl_track *track)
{
    HL_AUTO(hl_segments) segments = hl_segments_of(track);
    /* For each segment, its span or, if that is uncounted, the nearest above it that counts. */
    HL_AUTOFREE uint32_t *counted = HL_NEW(uint32_t, segments.track.spans.len);
    int64_t covered_to = INT64_MIN; /* By GPU work under `covered`, as in hl_track_self_times. */
    uint32_t covered = HL_NONE;
    for (uint32_t i = 0; i < segments.track.spans.len; i++) {
        const hl_span *segment = &segments.track.spans.at[i];
        uint32_t span = hl_segment_span(&segments, i);
        uint32_t holder = segment->parent == HL_NONE ? HL_NONE : counted[segment->parent];
        counted[i] = segment->flags & HL_SPAN_UNCOUNTED ? holder : span;
        int64_t taken_from = segment->start;
        if ((segment->flags & HL_SPAN_GPU_WORK) && holder != HL_NONE) {
            covered_to = holder == covered ? covered_to : INT64_MIN;
            taken_from = HL_MIN(HL_MAX(segment->start, covered_to), hl_span_end(segment));
            covered_to = HL_MAX(covered_to, hl_span_end(segment));
            covered = holder;
        }
        if (!(segment->flags & WEIGHTLESS))
            correct_for(work, segment, span, holder, taken_from);
    }
}

hl_filtered_self_times hl_filtered_self_times_of(hl_span_filter *filter, size_t track)
{
    const hl_track *own = &filter->trace->tracks.at[track];
    size_t count = own->spans.len;
    uint8_t *verdicts = hl_span_filter_judge(filter, track);
    corrector work = {own->spans.at,
                      &filter->scope.window,
                      HL_NEW(uint32_t, count),
                      {HL_NEW(int64_t, count), verdicts ? verdicts : HL_NEW(uint8_t, count)}};
    hl_track_self_times(own, work.window, work.out.self);
    for (uint32_t i = 0; i < count; i++) {
        work.shown[i] = work.out.verdicts[i] & HL_SPAN_HIDDEN ? shown_above(&work, i) : i;
        int64_t self = work.out.self[i];
        work.out.self[i] = 0;
        if (credited(&work, i) < NOWHERE)
            work.out.self[credited(&work, i)] += self;
    }
    correct_track(&work, own);
    free(work.shown);
    return work.out;
}

void hl_filtered_self_times_free(hl_filtered_self_times *times)
{
    free(times->self);
    free(times->verdicts);
    free(times->corrections.at);
}
