/* settle_trace.h: the last step of reading a trace, whatever its format. */
#ifndef HL_SETTLE_TRACE_H
#define HL_SETTLE_TRACE_H

#include "read/read.h"

/* Closes the input that a reader opened, and warns of the events that did not pair or nest. */
void hl_settle_trace(hl_capture *capture, const char *file, const hl_read_request *request);

#endif
