/* slice.h: cuts a trace down in place. An analysis does so to an hl_trace_copy. */
#ifndef HL_TRACE_SLICE_H
#define HL_TRACE_SLICE_H

#include "analyze/trace/span_filter.h"
#include "model/trace/sieve.h"

typedef struct {
    hl_span_scope scope;
    hl_regex *name; /* Keep only the spans and marks that match, whatever holds them. */
    int64_t min_duration_ns;
    /* Optional: for each track, a value for each span, which moves as its span does. */
    int64_t *const *companions;
} hl_slice_options;

bool hl_slice_cuts_anything(const hl_slice_options *options);

/* Spans that meet the window stay whole. --focus keeps what matches, with all that holds it and all
 * that it holds. A mark goes by its own time, track and name, but an instant also goes with an
 * ignored span around it. A flow point goes with its span.
 */
bool hl_trace_slice(hl_trace *trace, const hl_slice_options *options, const hl_observer *observer,
                    hl_error *err);

/* A sieve that drops most of what hl_trace_slice would, while the trace is read. It sets the window
 * of `options`, and goes by that and `min_duration_ns`. */
hl_sieve hl_slice_sieve(hl_slice_options *options);

/* Adds to `stacks` those of the spans that `name` and `min_duration_ns` keep. The scope's patterns
 * are left for a view to apply, and its window cuts spans at its edges. */
bool hl_add_stacks_of_slice(hl_profile *stacks, const hl_trace *trace,
                            const hl_slice_options *options, hl_error *err);

#endif
