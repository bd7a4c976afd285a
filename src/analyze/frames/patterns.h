/* patterns.h: the frames that are unlike the rest: a warm-up, a drift, and hitches with their
 * causes. stats/series.h has the rules. */
#ifndef HL_PATTERNS_H
#define HL_PATTERNS_H

#include "analyze/frames/distribution.h"
#include "analyze/frames/frames.h"

enum { HL_MOST_CAUSES = 5 };

typedef struct {
    uint32_t group;   /* HL_NONE for idle time. */
    double excess_us; /* Over its median in the frames around. */
} hl_hitch_cause;

typedef struct {
    uint32_t frame; /* An index in `all`. */
    double typical_us, excess_us;
    /* Largest first, each a twentieth of the excess or more. Work overlaps, so they can add up to
     * more than it. */
    hl_hitch_cause causes[HL_MOST_CAUSES];
    size_t cause_count;
} hl_hitch;

/* A stretch of `all`. Its distribution is all zero if it is empty. */
typedef struct {
    size_t first;
    hl_frame_distribution times;
} hl_frame_stretch;

typedef struct {
    hl_frame_stretch warm_up, steady, drift; /* Of all frames, selected or not, in this order. */
    double drift_change;
    /* A `span_us` or `sum_us` over these multiples of the typical frame's makes a hitch, as a
     * leap in one group does. They are infinite where there is too little to go by. */
    double time_limit, work_limit;
    HL_VEC(hl_hitch) hitches; /* The selected frames after the warm-up, in their order. */
} hl_frame_patterns;

/* The caller frees `hitches.at`. */
hl_frame_patterns hl_frame_patterns_of(const hl_frames *frames);

static inline hl_str hl_hitch_cause_name(const hl_frames *frames, const hl_hitch_cause *cause)
{
    return cause->group == HL_NONE ? HL_S("idle")
                                   : hl_span_group_name(&frames->groups, cause->group);
}

#endif
