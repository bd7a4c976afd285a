/* lanes.h: tracks for work that has no thread of its own, such as a build's jobs. */
#ifndef HL_LANES_H
#define HL_LANES_H

#include "model/trace/trace.h"

typedef struct {
    int64_t start, end;
    uint32_t process;
    uint32_t track; /* The result. */
} hl_lane_use;

/* Gives each use a track of its process on which nothing else overlaps it. A process gets as many
 * tracks as it has uses at once, called "STEM 1", "STEM 2" and so on. */
void hl_assign_lanes(hl_trace *trace, hl_lane_use *uses, size_t count, const char *stem);

#endif
