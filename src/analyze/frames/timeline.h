/* timeline.h: one iteration's work, in the order in which it starts. */
#ifndef HL_ITERATION_TIMELINE_H
#define HL_ITERATION_TIMELINE_H

#include "analyze/frames/iterations.h"

typedef struct {
    const hl_iteration_member *member;
    double start_us; /* As an encoder log has it, or else from the iteration's start. */
    double us;
    double gap_us; /* For how long before it nothing ran: in an encoder log, or on its track. */
    size_t depth;  /* How many of the iteration's members hold it. */
} hl_timeline_entry;

typedef HL_VEC(hl_timeline_entry) hl_timeline;

/* Leaves out what the filters do. The caller frees `at`. */
hl_timeline hl_iteration_timeline(const hl_iterations *iterations, const hl_iteration *iteration);

#endif
