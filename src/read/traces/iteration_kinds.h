/* iteration_kinds.h: the kinds of iteration that captures state. Each is known by the category and
 * name of its events, so that a file keeps its meaning in whatever format it was converted to. */
#ifndef HL_ITERATION_KINDS_H
#define HL_ITERATION_KINDS_H

#include "model/trace/iteration_kind.h"
#include "model/trace/trace.h"

extern const hl_iteration_kind hl_encoded_iterations, hl_presented_iterations, hl_engine_iterations,
    hl_timeline_iterations, hl_request_iterations;

/* The kind of iteration that starts at this mark, or null. */
const hl_iteration_kind *hl_iteration_kind_at(const hl_trace *trace, const hl_mark *mark);

/* Gives the spans and marks of every known kind, and their tracks, their roles. */
void hl_state_iterations(hl_trace *trace);

#endif
