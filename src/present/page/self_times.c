#include "present/page/self_times.h"

#define NOWHERE (HL_NONE - 1) /* In place of a span, for time that does not count at all. */
#define WEIGHTLESS (HL_SPAN_UNCOUNTED | HL_SPAN_TALLY)

typedef struct {
    uint32_t shown;   /* The span itself or, if --hide matches it, its nearest parent that stays. */
    uint32_t counted; /* The span itself or, if it is uncounted, its nearest parent that counts. */
} stand_ins;

typedef struct {
    const hl_span *spans;
    const hl_window *window;
    stand_ins *stand_ins;
    hl_filtered_self_times out;
} corrector;

/* The span that is shown with this one's self time. */
static uint32_t credited(const corrector *work, uint32_t span)
{
    bool counts = span != HL_NONE && !(work->spans[span].flags & WEIGHTLESS) &&
                  !(work->out.verdicts[span] & HL_SPAN_DROPPED);
    return counts ? work->stand_ins[span].shown : NOWHERE;
}

static void correct(corrector *work, uint32_t span, int sign, int64_t start, int64_t end)
{
    start = HL_MAX(start, work->window->from);
    end = HL_MIN(end, work->window->to);
    if (span != NOWHERE && start < end)
        HL_PUSH(work->out.corrections, (hl_self_correction){start, end, span, sign});
}

/* A span's time goes to one span and, from `taken_from` on, is taken from another. */
static void correct_for(corrector *work, uint32_t index, stand_ins above, int64_t taken_from)
{
    const hl_span *span = &work->spans[index];
    uint32_t gains = credited(work, index);
    uint32_t loses = credited(work, above.counted);
    /* The page gives it its own time, and takes that from the parent that it sees: undo that. */
    if (gains == index)
        gains = credited(work, above.shown) == NOWHERE ? NOWHERE : above.shown;
    correct(work, gains, 1, span->start, gains == loses ? taken_from : hl_span_end(span));
    if (gains != loses)
        correct(work, loses, -1, taken_from, hl_span_end(span));
}

hl_filtered_self_times hl_filtered_self_times_of(hl_span_filter *filter, size_t track)
{
    const hl_track *own = &filter->trace->tracks.at[track];
    size_t count = own->spans.len;
    uint8_t *verdicts = hl_span_filter_judge(filter, track);
    corrector work = {own->spans.at,
                      &filter->scope.window,
                      HL_NEW(stand_ins, count),
                      {HL_NEW(int64_t, count), verdicts ? verdicts : HL_NEW(uint8_t, count)}};
    hl_track_self_times(own, work.window, work.out.self);
    int64_t covered_to = INT64_MIN; /* By GPU work under `covered`, as in hl_track_self_times. */
    uint32_t covered = HL_NONE;
    for (uint32_t i = 0; i < count; i++) {
        const hl_span *span = &work.spans[i];
        stand_ins above =
            span->parent == HL_NONE ? (stand_ins){HL_NONE, HL_NONE} : work.stand_ins[span->parent];
        work.stand_ins[i] = (stand_ins){work.out.verdicts[i] & HL_SPAN_HIDDEN ? above.shown : i,
                                        span->flags & HL_SPAN_UNCOUNTED ? above.counted : i};
        int64_t taken_from = span->start;
        if ((span->flags & HL_SPAN_GPU_WORK) && above.counted != HL_NONE) {
            covered_to = above.counted == covered ? covered_to : INT64_MIN;
            taken_from = HL_MIN(HL_MAX(span->start, covered_to), hl_span_end(span));
            covered_to = HL_MAX(covered_to, hl_span_end(span));
            covered = above.counted;
        }
        if (!(span->flags & WEIGHTLESS))
            correct_for(&work, i, above, taken_from);
        int64_t self = work.out.self[i];
        work.out.self[i] = 0;
        if (credited(&work, i) < NOWHERE)
            work.out.self[credited(&work, i)] += self;
    }
    free(work.stand_ins);
    return work.out;
}

void hl_filtered_self_times_free(hl_filtered_self_times *times)
{
    free(times->self);
    free(times->verdicts);
    free(times->corrections.at);
}
