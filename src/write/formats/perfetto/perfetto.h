/* perfetto.h: a trace as Perfetto's protobuf track events. */
#ifndef HL_WRITE_PERFETTO_H
#define HL_WRITE_PERFETTO_H

#include "base/observer.h"
#include "io/sink.h"
#include "model/trace/trace.h"

/* Times cannot be negative there, so a trace that has any is moved, and the observer is told. */
void hl_write_perfetto(const hl_trace *trace, const hl_observer *observer, hl_sink *sink);

#endif
