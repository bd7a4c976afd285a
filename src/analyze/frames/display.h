/* display.h: what a frame-time capture says of the iterations that reached the screen. */
#ifndef HL_ITERATION_DISPLAY_H
#define HL_ITERATION_DISPLAY_H

#include "analyze/frames/distribution.h"
#include "analyze/frames/iterations.h"

/* Of the selected iterations. With frame generation, one of those can put several on the screen. */
typedef struct {
    size_t dropped, generated;
    hl_iteration_distribution
        shown; /* For how long each was; all zero if the capture does not say. */
} hl_iteration_display;

hl_iteration_display hl_iteration_display_of(const hl_iterations *iterations);

#endif
