/* stated_calls.h: the figures of a profile of callers and callees, for the functions of a view. */
#ifndef HL_STATED_CALLS_H
#define HL_STATED_CALLS_H

#include "analyze/profile/view_frames.h"

/* Fills `calls` of the view, once that has its rows. It stays empty if the options ask for what
 * only stacks can tell. `wanted` says for each set of labels whether the view has it. */
void hl_view_take_calls(hl_view_frames *frames, uint32_t metric, const bool *wanted);

#endif
