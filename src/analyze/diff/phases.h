/* phases.h: which functions of a profile ran in phases of their own. While one did, the machine may
 * have been in a state that no other function shows. */
#ifndef HL_DIFF_PHASES_H
#define HL_DIFF_PHASES_H

#include "analyze/profile/view.h"

/* For each function of the view, how well the time of a sample tells whether it is in that
 * function itself: 0 if it ran evenly among the others, and 1 if it always ran alone. Null if the
 * profile has no sample times. The caller frees it. */
float *hl_diff_shares_apart(const hl_view *view);

#endif
