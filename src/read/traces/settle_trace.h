/* settle_trace.h: the last step of reading a trace, whatever its format. */
#ifndef HL_SETTLE_TRACE_H
#define HL_SETTLE_TRACE_H

#include "read/read.h"

/* Closes the input that a reader opened, and warns of the events that did not pair or nest. */
void hl_settle_trace(hl_capture *capture, const char *file, const hl_read_request *request);

/* The parts that a reader of a trace has to look at. With none, it can take its quickest path. */
static inline unsigned hl_trace_parts_needed(const hl_read_request *request)
{
    const unsigned of_profiles = HL_NEED_SAMPLE_TIMES | HL_NEED_ACTIVITY | HL_NEED_INSTRUCTIONS;
    return request->kind == HL_KIND_PROFILE ? HL_NEED_V8_EVENTS
                                            : request->needs.parts & ~of_profiles;
}

#endif
