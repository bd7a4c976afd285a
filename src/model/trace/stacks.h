/* stacks.h: a trace as a profile, in which nested spans are stacks that weigh their self
 * time. The metric is "time", in microseconds, and a row's samples are its spans. */
#ifndef HL_TRACE_STACKS_H
#define HL_TRACE_STACKS_H

#include "model/profile/profile.h"
#include "model/trace/trace.h"

/* Only time inside the window counts. Async spans are left out unless `with_async`. */
hl_profile *hl_trace_to_profile(const hl_trace *trace, const hl_window *window, bool with_async);
/* The same, except that GPU work lies under the call that launched it, where that is known. */
hl_profile *hl_trace_to_launch_profile(const hl_trace *trace, const hl_window *window,
                                       bool with_async);

/* Appends the name that the span has in such a stack, and returns that frame's HL_FRAME_ flags. */
uint32_t hl_span_as_frame(const hl_trace *trace, const hl_span *span, hl_buf *name);

#endif
