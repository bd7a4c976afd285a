/* overview.h: the figures that `show` gives for any trace. They can be added up piece by piece
 * while the trace is read, so that its spans need not be kept. */
#ifndef HL_TRACE_OVERVIEW_H
#define HL_TRACE_OVERVIEW_H

#include "analyze/trace/span_ranking.h"
#include "analyze/trace/track_activity.h"

#define HL_OVERVIEW_ROWS 10

typedef struct {
    hl_span_ranking ranking;
    hl_activity activity;
    bool has_iterations; /* As hl_iterations_are_obvious says. */
} hl_overview;

typedef struct hl_overview_meter hl_overview_meter;

/* The view must outlive the meter, which may be null when it is freed. */
hl_overview_meter *hl_overview_meter_new(const hl_view_options *view, bool with_async);
void hl_overview_meter_free(hl_overview_meter *meter);

/* A sieve that leaves a trace whole if other sections of the summary need its spans. */
hl_sieve hl_overview_sieve(hl_overview_meter *meter);

/* Adds the spans that the trace still has. Call it once, and release `out` even if it fails. */
bool hl_overview_finish(hl_overview_meter *meter, const hl_trace *trace, const hl_span_scope *scope,
                        const hl_observer *observer, hl_overview *out, hl_error *err);
void hl_overview_free(hl_overview *overview);

#endif
