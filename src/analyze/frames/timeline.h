/* timeline.h: one iteration's work, in the order in which it starts. */
#ifndef HL_ITERATION_TIMELINE_H
#define HL_ITERATION_TIMELINE_H

#include "analyze/frames/iterations.h"

typedef struct {
    const hl_iteration_member *member;
    /* For marked work, `start_us` is on the capture's clock and a gap is when nothing at all runs.
     * Otherwise it is from the iteration's start, and a gap is on the member's own track. */
    double start_us, us;
    double gap_us; /* Before it. */
    size_t depth;  /* How many of the iteration's members hold it. */
} hl_timeline_entry;

typedef HL_VEC(hl_timeline_entry) hl_timeline;

/* Leaves out what the filters do. The caller frees `at`. */
hl_timeline hl_iteration_timeline(const hl_iterations *iterations, const hl_iteration *iteration);

#endif
