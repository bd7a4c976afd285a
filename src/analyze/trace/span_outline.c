#include "analyze/trace/span_outline.h"

#include "base/sort.h"

static void absorb(hl_outline_span *run, const hl_span *span, int64_t self)
{
    run->duration = HL_MAX(run->duration, hl_span_end(span) - run->start);
    run->self += self;
    run->count++;
    if (span->duration > run->span->duration)
        run->span = span;
}

hl_outline hl_outline_of(const hl_track *track, const int64_t *self_times, int64_t threshold)
{
    hl_outline outline = {.places = HL_NEW(uint32_t, track->spans.len)};
    /* The short spans that the next may join. Those that overlap others have a run of their own. */
    uint32_t runs[2] = {HL_NONE, HL_NONE};
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        int64_t self = self_times ? self_times[i] : 0;
        uint32_t parent = span->parent == HL_NONE ? HL_NONE : outline.places[span->parent];
        uint32_t *run = &runs[(span->flags & HL_SPAN_OVERLAPPING) != 0];
        hl_outline_span *spans = outline.spans.at;
        uint32_t place = HL_NONE;
        if (parent < outline.spans.len && spans[parent].duration < threshold)
            place = parent;
        else if (*run != HL_NONE && spans[*run].parent == parent &&
                 hl_span_end(span) - spans[*run].start < threshold)
            place = *run;
        if (place == HL_NONE) {
            place = (uint32_t)outline.spans.len;
            uint32_t depth = parent < outline.spans.len ? spans[parent].depth + 1 : 0;
            HL_PUSH(outline.spans,
                    (hl_outline_span){span, span->start, span->duration, self, 1, parent, depth});
            *run = span->duration < threshold ? place : HL_NONE;
        } else {
            absorb(&spans[place], span, self);
        }
        outline.places[i] = place;
    }
    return outline;
}

static size_t count_outlined(const hl_track *tracks, size_t count, int64_t threshold)
{
    size_t spans = 0;
    for (size_t i = 0; i < count; i++) {
        hl_outline outline = hl_outline_of(&tracks[i], NULL, threshold);
        spans += outline.spans.len;
        free(outline.spans.at);
        free(outline.places);
    }
    return spans;
}

/* 1, 2, 5, 10, 20 and so on. */
static int64_t round_duration(size_t index)
{
    int64_t duration = (int64_t[]){1, 2, 5}[index % 3];
    for (; index >= 3; index -= 3)
        duration *= 10;
    return duration;
}

int64_t hl_outline_threshold(const hl_track *tracks, size_t count, size_t most)
{
    enum { LONGEST = 56 }; /* Beyond any trace. */
    size_t spans = HL_SUM(size_t, i, count, tracks[i].spans.len);
    if (spans <= most)
        return 0;
    return round_duration(
        HL_COUNT_LEADING(i, LONGEST, count_outlined(tracks, count, round_duration(i)) > most));
}
