/* display.h: what a frame-time capture says of the frames that reached the screen. */
#ifndef HL_FRAME_DISPLAY_H
#define HL_FRAME_DISPLAY_H

#include "analyze/frames/distribution.h"
#include "analyze/frames/frames.h"

/* Of the selected frames. With frame generation, one of those can put several on the screen. */
typedef struct {
    size_t dropped, generated;
    hl_frame_distribution shown; /* For how long each was; all zero if the capture does not say. */
} hl_frame_display;

hl_frame_display hl_frame_display_of(const hl_frames *frames);

#endif
