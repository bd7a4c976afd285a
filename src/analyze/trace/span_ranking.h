/* span_ranking.h: a trace's spans in groups, by time. */
#ifndef HL_SPAN_RANKING_H
#define HL_SPAN_RANKING_H

#include "analyze/trace/span_filter.h"
#include "model/trace/sieve.h"
#include "stats/estimate.h"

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
    hl_estimate median_self; /* Likewise. */
    uint64_t count;
    int64_t p50, p99, max;
    uint32_t group;
} hl_span_row;

typedef struct {
    hl_span_groups groups;
    HL_VEC(hl_span_row) rows; /* Heaviest first, ties by name. */
    size_t all_rows;          /* Before they were cut to `most_rows`. */
    hl_fixed total;           /* Of self time. */
    uint64_t spans; /* All finished ones, also the mirrors and wrappers that no row counts. */
    bool rounded;   /* Whether p50 and p99 are only right to within 0.2%. */
} hl_span_ranking;

typedef struct {
    hl_span_grouping grouping;
    hl_span_order order;
    size_t most_rows;
    /* For one trace: describe the spans' self times, in place of `p50` and `p99`. */
    bool with_scatter;
} hl_span_ranking_options;

/* Adds up traces one at a time, so that none has to be kept. The result equals that of the traces
 * merged. */
typedef struct hl_span_ranker hl_span_ranker;

hl_span_ranker *hl_span_ranker_new(const hl_span_ranking_options *options);
/* Every scope must have the same `view`, which must outlive the ranker. */
void hl_span_ranker_add(hl_span_ranker *ranker, const hl_trace *trace, const hl_span_scope *scope);
/* A sieve that adds one trace while it is read. What that leaves is still to be added. */
hl_sieve hl_span_ranker_sieve(hl_span_ranker *ranker, const hl_view_options *view, bool with_async);
/* Frees the ranker, and tells the observer of filters that matched nothing. Fails if no span has
 * the argument to group by. Release `out` even then. */
bool hl_span_ranker_finish(hl_span_ranker *ranker, const hl_observer *observer,
                           hl_span_ranking *out, hl_error *err);

/* Ranks one trace. Release `out` even if this fails. */
bool hl_rank_spans(const hl_trace *trace, const hl_span_scope *scope,
                   const hl_span_ranking_options *options, const hl_observer *observer,
                   hl_span_ranking *out, hl_error *err);
void hl_span_ranking_free(hl_span_ranking *ranking);

#endif
