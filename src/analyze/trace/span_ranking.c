#include "analyze/trace/span_ranking.h"

#include <stdatomic.h>

#include "base/sort.h"
#include "base/threads.h"
#include "stats/quantile.h"

typedef struct {
    hl_span_row row;
    uint32_t open; /* How many of the spans that hold the current one are in this group. */
    HL_VEC(int64_t) durations;
} group_sums;

/* A span whose children are still being met. */
typedef struct {
    hl_fixed kept; /* The self time in it and under it that the filters keep. */
    uint32_t span;
    uint32_t group; /* That gets its self time: its own, or if it is hidden its caller's. */
    bool hidden;
} open_span;

typedef struct {
    const hl_span_ranking_options *options;
    hl_span_filter filter;
    hl_span_groups groups;
    hl_fixed total;
    uint64_t spans;
    HL_VEC(group_sums) sums;
    HL_VEC(open_span) open;
    HL_VEC(int64_t) self;
} ranker;

static inline group_sums *sums_of(ranker *rank, uint32_t group)
{
    while (rank->sums.len <= group)
        HL_PUSH(rank->sums, (group_sums){.row.group = (uint32_t)rank->sums.len});
    return &rank->sums.at[group];
}

static inline void close_span(ranker *rank)
{
    open_span closed = rank->open.at[--rank->open.len];
    if (rank->open.len)
        HL_LAST(rank->open).kept += closed.kept;
    if (!closed.hidden && --rank->sums.at[closed.group].open == 0)
        rank->sums.at[closed.group].row.total += closed.kept;
}

static inline void count_span(ranker *rank, group_sums *sums, const hl_span *span)
{
    int64_t duration =
        hl_window_overlap(&rank->filter.scope.window, span->start, hl_span_end(span));
    sums->row.sum += duration;
    sums->row.count++;
    sums->row.max = HL_MAX(sums->row.max, duration);
    HL_PUSH(sums->durations, duration);
}

static inline void open_next(ranker *rank, size_t track, uint32_t index, const hl_span *span,
                             uint8_t verdict)
{
    while (rank->open.len && HL_LAST(rank->open).span != span->parent)
        close_span(rank);
    open_span opened = {verdict & HL_SPAN_DROPPED ? 0 : rank->self.at[index], index, HL_NONE,
                        (verdict & HL_SPAN_HIDDEN) || (span->flags & HL_SPAN_NO_CALL)};
    bool is_in = !verdict && hl_span_is_in(span, &rank->filter.scope.window);
    rank->spans += is_in;
    if (opened.hidden) {
        opened.group = rank->open.len ? HL_LAST(rank->open).group : HL_NONE;
    } else {
        opened.group = hl_span_group(&rank->groups, track, span);
        sums_of(rank, opened.group)->open++;
        if (is_in)
            count_span(rank, &rank->sums.at[opened.group], span);
    }
    if (opened.group != HL_NONE)
        rank->sums.at[opened.group].row.self += opened.kept;
    if (opened.group != HL_NONE && rank->options->with_scatter)
        rank->sums.at[opened.group].row.self_squares += (hl_squares)(opened.kept * opened.kept);
    rank->total += opened.kept;
    HL_PUSH(rank->open, opened);
}

static void add_track(ranker *rank, size_t index)
{
    const hl_track *track = &rank->filter.trace->tracks.at[index];
    HL_RESERVE(rank->self, track->spans.len);
    hl_track_self_times(track, &rank->filter.scope.window, rank->self.at);
    uint8_t *verdicts = hl_span_filter_judge(&rank->filter, index);
    /* A span that overlaps stands apart from those around it, so it waits for a second pass. */
    uint32_t all_flags = 0;
    for (uint32_t pass = 0; pass <= (all_flags & HL_SPAN_OVERLAPPING);
         pass += HL_SPAN_OVERLAPPING) {
        for (uint32_t i = 0; i < track->spans.len; i++) {
            const hl_span *span = &track->spans.at[i];
            all_flags |= span->flags;
            if ((span->flags & HL_SPAN_OVERLAPPING) == pass)
                open_next(rank, index, i, span, verdicts ? verdicts[i] : 0);
        }
        while (rank->open.len)
            close_span(rank);
    }
    free(verdicts);
}

static hl_fixed weight_of(const hl_span_row *row, hl_span_order order)
{
    const hl_fixed weights[] = {row->self, row->total, row->sum, row->count, row->max};
    return weights[order];
}

int hl_span_rows_compare(const hl_span_groups *groups, hl_span_order order, const hl_span_row *a,
                         const hl_span_row *b)
{
    hl_fixed first = weight_of(a, order);
    hl_fixed second = weight_of(b, order);
    if (first != second)
        return HL_COMPARE(second, first);
    return hl_str_compare(hl_span_group_name(groups, a->group),
                          hl_span_group_name(groups, b->group));
}

static int heaviest_first(const void *context, uint32_t a, uint32_t b)
{
    const ranker *rank = context;
    return hl_span_rows_compare(&rank->groups, rank->options->order, &rank->sums.at[a].row,
                                &rank->sums.at[b].row);
}

static void choose_rows(ranker *rank, bool as_part, hl_span_ranking *out)
{
    hl_ids order = {0};
    for (uint32_t i = 0; i < rank->sums.len; i++)
        if (rank->sums.at[i].row.count || rank->sums.at[i].row.total)
            HL_PUSH(order, i);
    hl_sort_ids(order.at, order.len, heaviest_first, rank);
    out->all_rows = order.len;
    for (size_t i = 0; i < HL_MIN(order.len, rank->options->most_rows); i++) {
        group_sums *sums = &rank->sums.at[order.at[i]];
        for (size_t k = 0; as_part && k < sums->durations.len; k++)
            HL_PUSH(out->durations, sums->durations.at[k]);
        hl_spread spread = hl_spread_of(sums->durations.at, as_part ? 0 : sums->durations.len);
        sums->row.p50 = spread.p50;
        sums->row.p99 = spread.p99;
        HL_PUSH(out->rows, sums->row);
    }
    free(order.at);
}

/* Each thread has a ranker of its own, and takes the next track when it is free. */
typedef struct {
    ranker *rankers;
    atomic_size_t next_ranker, next_track;
} shared_work;

static void rank_tracks(void *context)
{
    shared_work *work = context;
    ranker *slot = &work->rankers[work->next_ranker++];
    ranker rank = *slot; /* Away from the cache lines of the others. */
    for (size_t i; (i = work->next_track++) < rank.filter.trace->tracks.len;)
        if (hl_span_filter_track(&rank.filter, i))
            add_track(&rank, i);
    free(rank.open.at);
    free(rank.self.at);
    *slot = rank;
}

void hl_span_row_add(hl_span_row *into, const hl_span_row *more)
{
    into->self += more->self;
    into->self_squares += more->self_squares;
    into->total += more->total;
    into->sum += more->sum;
    into->count += more->count;
    into->max = HL_MAX(into->max, more->max);
}

static void merge(ranker *into, const ranker *from)
{
    into->total += from->total;
    into->spans += from->spans;
    into->groups.found_arg |= from->groups.found_arg;
    for (uint32_t i = 0; i < from->sums.len; i++) {
        const group_sums *more = &from->sums.at[i];
        group_sums *sums = sums_of(
            into, hl_strings_intern(&into->groups.names, hl_span_group_name(&from->groups, i)));
        hl_span_row_add(&sums->row, &more->row);
        if (more->durations.len == 0)
            continue;
        HL_RESERVE(sums->durations, more->durations.len);
        memcpy(sums->durations.at + sums->durations.len, more->durations.at,
               more->durations.len * sizeof(int64_t));
        sums->durations.len += more->durations.len;
    }
}

/* Patterns serve one thread at a time. */
static size_t threads_for(const hl_trace *trace, const hl_span_scope *scope)
{
    enum { SPANS_FOR_A_THREAD = 50000 };
    const hl_view_options *view = scope->view;
    size_t spans = 0;
    for (size_t i = 0; i < trace->tracks.len; i++)
        spans += trace->tracks.at[i].spans.len;
    size_t useful =
        view->focus || view->ignore || view->hide || view->thread ? 1 : spans / SPANS_FOR_A_THREAD;
    return HL_MAX(HL_MIN(scope->threads, useful), 1);
}

static bool rank_spans(const hl_trace *trace, const hl_span_scope *scope,
                       const hl_span_ranking_options *options, bool as_part,
                       const hl_observer *observer, hl_span_ranking *out, hl_error *err)
{
    size_t threads = threads_for(trace, scope);
    ranker *rankers = HL_NEW(ranker, threads);
    for (size_t i = 0; i < threads; i++) {
        rankers[i].options = options;
        hl_span_groups_init(&rankers[i].groups, trace, &options->grouping);
        hl_span_filter_init(&rankers[i].filter, trace, scope, observer);
    }
    hl_threads_run(threads, rank_tracks, &(shared_work){rankers});
    for (size_t i = 1; i < threads; i++) {
        merge(rankers, &rankers[i]);
        hl_span_groups_free(&rankers[i].groups);
    }
    *out = (hl_span_ranking){rankers->groups, .total = rankers->total, .spans = rankers->spans,
                             .matched = rankers->filter.matched};
    choose_rows(rankers, as_part, out);
    bool ok = true;
    for (ranker *rank = rankers; rank < rankers + threads; rank++) {
        for (size_t i = 0; i < rank->sums.len; i++)
            free(rank->sums.at[i].durations.at);
        free(rank->sums.at);
        ok &= hl_span_filter_end(&rank->filter, err);
    }
    free(rankers);
    return ok;
}

bool hl_span_ranking_check(const hl_span_ranking *ranking, hl_error *err)
{
    const hl_span_grouping *grouping = &ranking->groups.grouping;
    if (grouping->key == HL_SPANS_BY_ARG && !ranking->groups.found_arg && ranking->spans)
        return hl_fail(err, HL_ERR_INPUT,
                       "no span has an argument '%.*s'; --by takes name, category, track, process, "
                       "or an argument's path such as client.port",
                       HL_STR_ARG(grouping->arg));
    return true;
}

bool hl_rank_spans(const hl_trace *trace, const hl_span_scope *scope,
                   const hl_span_ranking_options *options, const hl_observer *observer,
                   hl_span_ranking *out, hl_error *err)
{
    return rank_spans(trace, scope, options, false, observer, out, err) &&
           hl_span_ranking_check(out, err);
}

bool hl_rank_spans_as_part(const hl_trace *trace, const hl_span_scope *scope,
                           const hl_span_grouping *grouping, hl_span_ranking *out, hl_error *err)
{
    hl_span_ranking_options options = {*grouping, HL_ORDER_SELF, SIZE_MAX};
    return rank_spans(trace, scope, &options, true, NULL, out, err);
}

void hl_span_ranking_free(hl_span_ranking *ranking)
{
    hl_span_groups_free(&ranking->groups);
    free(ranking->rows.at);
    free(ranking->durations.at);
}
