/* health.h: what makes a profile untrustworthy, and what the user can do about it. */
#ifndef HL_HEALTH_H
#define HL_HEALTH_H

#include "analyze/profile/view.h"
#include "model/capture.h"

/* The doubts that the stacks themselves raise. `view` is of the capture's profile by function, with
 * no frames hidden or collapsed. */
hl_doubts hl_check_health(const hl_capture *capture, const hl_view *view);

#endif
