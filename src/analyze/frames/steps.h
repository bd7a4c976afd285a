/* steps.h: the steps of hl_frames_find, in their order. */
#ifndef HL_FRAMES_STEPS_H
#define HL_FRAMES_STEPS_H

#include "analyze/frames/frames.h"

/* Sets `kind`, `name` and `all`, with each frame's number and place. */
bool hl_frames_choose(hl_frames *frames, const hl_frames_options *options,
                      const hl_observer *observer, hl_error *err);

/* For each track, the index of the frame that each of its spans belongs to, or HL_NONE. The caller
 * frees all of that. */
uint32_t **hl_frames_owners(const hl_frames *frames, const hl_observer *observer);

/* Gives each frame its members. */
bool hl_frames_gather(hl_frames *frames, const hl_span_scope *scope, const hl_observer *observer,
                      hl_error *err);

/* For frames of spans, sets `finish` and `timed_from`. */
void hl_frames_pace(hl_frames *frames);

/* Sets each frame's figures, and `rows`. */
void hl_frames_measure(hl_frames *frames);

#endif
