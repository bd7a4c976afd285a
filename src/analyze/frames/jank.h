/* jank.h: the iterations that the capture itself calls janky, by the causes that it gives. */
#ifndef HL_ITERATION_JANK_H
#define HL_ITERATION_JANK_H

#include "analyze/frames/iterations.h"

typedef struct {
    hl_str name; /* It lives in the trace. */
    size_t count;
    const hl_iteration *longest;
    uint32_t group; /* The one with the most time in that iteration, or HL_NONE. */
    double group_us;
} hl_jank_cause;

typedef struct {
    size_t count;                 /* Of the selected iterations. One can have several causes. */
    HL_VEC(hl_jank_cause) causes; /* The most frequent first. The caller frees them. */
} hl_jank;

/* For a kind of iteration that has `jank`. */
hl_jank hl_jank_of(const hl_iterations *iterations);

#endif
