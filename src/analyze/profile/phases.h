/* phases.h: the stretches of a recording in which the program did clearly different things. */
#ifndef HL_PROFILE_PHASES_H
#define HL_PROFILE_PHASES_H

#include "analyze/profile/view.h"

/* With more, the program alternates, and no list of them would help. */
enum { HL_MOST_PHASES = 6 };

typedef struct {
    int64_t from_ns, to_ns; /* Round numbers, as --time counts. */
    uint64_t samples;
    uint32_t function; /* The one that the most of its samples are in. */
    uint64_t function_samples;
} hl_profile_phase;

typedef struct {
    hl_profile_phase at[HL_MOST_PHASES];
    size_t len; /* 0 unless there are at least two. */
} hl_profile_phases;

/* Neighbouring phases have different hottest functions, and under half of their samples' functions
 * in common. Each has at least 5% of the samples. There are none without sample times. */
hl_profile_phases hl_find_phases(const hl_view *view);

#endif
