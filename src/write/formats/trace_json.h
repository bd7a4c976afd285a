/* trace_json.h: a trace as Trace Event JSON, in the object form with one event on each line. */
#ifndef HL_WRITE_TRACE_JSON_H
#define HL_WRITE_TRACE_JSON_H

#include "base/observer.h"
#include "io/sink.h"
#include "model/trace/trace.h"

/* A span that was read as a pair of events is written as one. Viewers drop negative times, so a
 * trace that has any is moved to start at 0, and the observer is told. */
void hl_write_trace_json(const hl_trace *trace, const hl_observer *observer, hl_sink *sink);

#endif
