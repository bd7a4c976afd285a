/* segments.h: a thread's spans as a strict tree, for adding up their time.
 *
 * At each moment, a thread's stack is the spans that are open then, in the order of their starts.
 * Where spans cross, that stack changes while a span is open, so the span is split into segments:
 *
 *     spans     a [0, 10)   b [5, 15)
 *     segments  a [0, 10)   b [5, 10) inside a   b [10, 15)
 *
 * Each moment is thus the self time of one span, and each span's segments add up to its length. */
#ifndef HL_TRACE_SEGMENTS_H
#define HL_TRACE_SEGMENTS_H

#include "model/trace/trace.h"

typedef struct {
    /* Its spans are the segments. If nothing crosses, they are the track's own spans, borrowed, and
     * the two lists are empty. */
    hl_track track;
    hl_ids spans;   /* For each segment, the index of its span. */
    hl_ids longest; /* For each span, the index of its longest segment. */
} hl_segments;

/* Dozens of spans that all cross each other would need a quadratic number of segments. Those that
 * have no self time left are then ended early, which keeps it linear. */
hl_segments hl_segments_of(const hl_track *track);
void hl_segments_free(hl_segments *segments);

static inline uint32_t hl_segment_span(const hl_segments *segments, uint32_t segment)
{
    return segments->spans.len ? segments->spans.at[segment] : segment;
}

/* The one segment that stands for the span in counts of calls. */
static inline uint32_t hl_main_segment(const hl_segments *segments, uint32_t span)
{
    return segments->longest.len ? segments->longest.at[span] : span;
}

#endif
