/* span_outline.h: a track in less detail, for a viewer that cannot hold it all. Neighbouring short
 * spans, with all that they hold, become one, which keeps their count and their self time. */
#ifndef HL_SPAN_OUTLINE_H
#define HL_SPAN_OUTLINE_H

#include "model/trace/trace.h"

typedef struct {
    const hl_span *span; /* The longest of those that it stands for. */
    int64_t start, duration, self;
    uint32_t count;
    uint32_t parent, depth; /* In the outline. */
} hl_outline_span;

/* The caller frees `spans.at` and `places`. */
typedef struct {
    HL_VEC(hl_outline_span) spans; /* By start, and each parent before its children. */
    uint32_t *places;              /* For each of the track's spans, the one that stands for it. */
} hl_outline;

/* Merges the spans that are shorter than `threshold` into stretches that are too. `self_times` may
 * be null. */
hl_outline hl_outline_of(const hl_track *track, const int64_t *self_times, int64_t threshold);

/* A threshold that leaves `most` spans or fewer, or failing that one a track; 0 if all fit. */
int64_t hl_outline_threshold(const hl_track *tracks, size_t count, size_t most);

#endif
