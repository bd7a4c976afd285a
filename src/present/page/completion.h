/* completion.h: adds to a trace what its timeline should show, and the file only implies. */
#ifndef HL_PAGE_COMPLETION_H
#define HL_PAGE_COMPLETION_H

#include "model/trace/trace.h"

/* Makes each span that never ended last as long as its parent, or else as the trace. */
void hl_extend_unfinished_spans(hl_trace *trace);

/* Adds a flow from the call that launched it to each piece of GPU work that has none, where just
 * one call in its file has the same `correlation`. */
void hl_link_launches(hl_trace *trace);

#endif
