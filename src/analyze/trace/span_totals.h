/* span_totals.h: one ranking of the spans of many traces, which are seen one after another and not
 * kept. It equals that of hl_rank_spans on all of them merged, except that once the spans have very
 * many different durations, these are rounded for the percentiles. */
#ifndef HL_SPAN_TOTALS_H
#define HL_SPAN_TOTALS_H

#include "analyze/trace/span_ranking.h"

typedef struct {
    int64_t duration;
    uint64_t count;
    uint32_t group;
} hl_duration_bin;

/* All zero is empty. */
typedef struct {
    hl_span_ranking sums; /* Row N is that of group N. */
    HL_VEC(hl_duration_bin) bins;
    hl_map bin_ids;
    size_t traces;
} hl_span_totals;

bool hl_span_totals_add(hl_span_totals *totals, const hl_trace *trace, const hl_span_scope *scope,
                        const hl_span_ranking_options *options, hl_error *err);

/* Moves the result to `out`, which the caller releases even if this fails. */
bool hl_span_totals_rank(hl_span_totals *totals, const hl_view_options *view,
                         const hl_span_ranking_options *options, const hl_observer *observer,
                         hl_span_ranking *out, hl_error *err);

void hl_span_totals_free(hl_span_totals *totals);

#endif
