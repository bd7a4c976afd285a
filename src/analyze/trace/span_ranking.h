/* span_ranking.h: a trace's spans in groups, by time. */
#ifndef HL_SPAN_RANKING_H
#define HL_SPAN_RANKING_H

#include "analyze/trace/span_filter.h"

typedef enum {
    HL_ORDER_SELF,
    HL_ORDER_TOTAL,
    HL_ORDER_SUM,
    HL_ORDER_COUNT,
    HL_ORDER_MAX
} hl_span_order;

__extension__ typedef unsigned __int128 hl_squares;

/* Nanoseconds, as plain integers. With a window, of the part of each span inside it. */
typedef struct {
    hl_fixed self;
    hl_fixed total;          /* Counts a span that lies inside another of its group only once. */
    hl_fixed sum;            /* Of every span's duration. */
    hl_squares self_squares; /* Only `with_scatter`. */
    uint64_t count;
    int64_t p50, p99, max;
    uint32_t group;
} hl_span_row;

typedef struct {
    hl_span_groups groups;
    HL_VEC(hl_span_row) rows; /* Heaviest first, ties by name. */
    size_t all_rows;          /* Before they were cut to `most_rows`. */
    hl_fixed total;           /* Of self time. */
    uint64_t spans;   /* All finished ones, also the mirrors and wrappers that no row counts. */
    bool rounded;     /* The percentiles are; see span_totals.h. */
    unsigned matched; /* As in hl_span_filter. */
    HL_VEC(int64_t) durations; /* Of a part alone: those of each row's spans, row after row. */
} hl_span_ranking;

typedef struct {
    hl_span_grouping grouping;
    hl_span_order order;
    size_t most_rows;
    bool with_scatter; /* Also add up the square of each span's self time. */
} hl_span_ranking_options;

/* Release `out` even if this fails. */
bool hl_rank_spans(const hl_trace *trace, const hl_span_scope *scope,
                   const hl_span_ranking_options *options, const hl_observer *observer,
                   hl_span_ranking *out, hl_error *err);
void hl_span_ranking_free(hl_span_ranking *ranking);

/* For joining the rankings of several traces. A part has all its rows, by self time, with their
 * durations and no percentiles. It is no fault if it lacks what the flags name. */
bool hl_rank_spans_as_part(const hl_trace *trace, const hl_span_scope *scope,
                           const hl_span_grouping *grouping, hl_span_ranking *out, hl_error *err);
/* Fails if no span had the argument that they were grouped by. */
bool hl_span_ranking_check(const hl_span_ranking *ranking, hl_error *err);
/* All but the percentiles. */
void hl_span_row_add(hl_span_row *into, const hl_span_row *more);
/* Negative if `a` goes first. */
int hl_span_rows_compare(const hl_span_groups *groups, hl_span_order order, const hl_span_row *a,
                         const hl_span_row *b);

#endif
