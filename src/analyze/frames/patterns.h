/* patterns.h: the iterations that are unlike the rest: a warm-up, a drift, and hitches with their
 * causes. stats/series.h has the rules. */
#ifndef HL_PATTERNS_H
#define HL_PATTERNS_H

#include "analyze/frames/distribution.h"
#include "analyze/frames/iterations.h"

enum { HL_MOST_CAUSES = 5 };

typedef struct {
    uint32_t group;   /* HL_NONE for idle time. */
    double excess_us; /* Over its median in the iterations around. */
} hl_hitch_cause;

typedef struct {
    uint32_t iteration; /* An index in `all`. */
    double typical_us, excess_us;
    /* Largest first, each a twentieth of the excess or more. Work overlaps, so they can add up to
     * more than it. */
    hl_hitch_cause causes[HL_MOST_CAUSES];
    size_t cause_count;
} hl_hitch;

/* A stretch of `all`. Its distribution is all zero if it is empty. */
typedef struct {
    size_t first;
    hl_iteration_distribution times;
} hl_iteration_stretch;

typedef struct {
    hl_iteration_stretch warm_up, steady,
        drift; /* Of all iterations, selected or not, in this order. */
    double drift_change;
    /* A `span_us` over this multiple of the typical iteration's makes a hitch. It is infinite where
     * there is too little to go by. */
    double time_limit;
    double least_limit; /* The multiple that is enough if the iteration's work stands out too. */
    double typical_us;  /* The median after the warm-up. */
    HL_VEC(hl_hitch) hitches; /* The selected iterations after the warm-up, in their order. */
} hl_iteration_patterns;

/* The caller frees `hitches.at`. */
hl_iteration_patterns hl_iteration_patterns_of(const hl_iterations *iterations);

static inline hl_str hl_hitch_cause_name(const hl_iterations *iterations,
                                         const hl_hitch_cause *cause)
{
    return cause->group == HL_NONE ? HL_S("idle")
                                   : hl_span_group_name(&iterations->groups, cause->group);
}

#endif
