/* hot_path.h: the chain of calls down which most of the weight flows. */
#ifndef HL_HOT_PATH_H
#define HL_HOT_PATH_H

#include "analyze/profile/call_tree.h"

/* From the heaviest outermost frame, follows the heaviest callee. It stops where a function's own
 * weight is greater than that callee's, or the callee has under a fiftieth of the whole. */
hl_call_tree hl_hot_path(const hl_view *view);

#endif
