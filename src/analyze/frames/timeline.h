/* timeline.h: one frame's work, in the order in which it starts. */
#ifndef HL_FRAME_TIMELINE_H
#define HL_FRAME_TIMELINE_H

#include "analyze/frames/frames.h"

typedef struct {
    const hl_frame_member *member;
    double start_us; /* As an encoder log has it, or else from the frame's start. */
    double us;
    double gap_us; /* For how long before it nothing ran: in an encoder log, or on its track. */
    size_t depth;  /* How many of the frame's members hold it. */
} hl_timeline_entry;

typedef HL_VEC(hl_timeline_entry) hl_timeline;

/* Leaves out what the filters do. The caller frees `at`. */
hl_timeline hl_frame_timeline(const hl_frames *frames, const hl_trace_frame *frame);

#endif
