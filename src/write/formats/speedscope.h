/* speedscope.h: speedscope's own file format. */
#ifndef HL_SPEEDSCOPE_H
#define HL_SPEEDSCOPE_H

#include "analyze/profile/view.h"
#include "io/sink.h"
#include "model/doubts.h"

/* One sampled profile for each thread at the view's root, the heaviest first, and one
 * called `title` for any other stacks. Each distinct stack is one sample. */
void hl_write_speedscope(const hl_view *view, hl_str title, const hl_doubts *doubts, hl_sink *sink);

#endif
