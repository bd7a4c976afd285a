/* iteration_kinds.h: the kinds of iteration that captures state. Each is known by the category and
 * name of its events, so that a file keeps its meaning in whatever format it was converted to. */
#ifndef HL_ITERATION_KINDS_H
#define HL_ITERATION_KINDS_H

#include "model/trace/iteration_kind.h"
#include "model/trace/trace.h"

/* The table of kinds: X(NAME) for each hl_NAME_iterations that a reader defines. A track has the
 * first kind that is found on it. */
#define HL_EACH_ITERATION_KIND(X) X(encoded) X(presented) X(engine) X(timeline) X(request)

#define HL_DECLARE_ITERATION_KIND(name) extern const hl_iteration_kind hl_##name##_iterations;
HL_EACH_ITERATION_KIND(HL_DECLARE_ITERATION_KIND)

/* The kind of iteration that starts at this mark, or null. */
const hl_iteration_kind *hl_iteration_kind_at(const hl_trace *trace, const hl_mark *mark);

/* Whether a span with these strings is an iteration of some kind. */
bool hl_is_stated_iteration(const hl_trace *trace, uint32_t name, uint32_t category);

/* "name" or "category" if some kind has `word` as its own word for that, and else `word`. */
const char *hl_usual_span_key(const char *word);

/* Gives the spans and marks of every known kind, and their tracks, their roles. */
void hl_state_iterations(hl_trace *trace);

#endif
