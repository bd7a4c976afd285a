#include "analyze/trace/span_ranking.h"

#include <pthread.h>
#include <stdatomic.h>

#include "analyze/trace/duration_bins.h"
#include "base/sort.h"
#include "base/threads.h"
#include "model/trace/segments.h"

typedef struct {
    hl_span_row row;
    uint32_t open; /* How many of the spans that hold the current one are in this group. */
    HL_VEC(int64_t) durations;
} group_sums;

/* A segment whose children are still being met. */
typedef struct {
    hl_fixed kept; /* The self time in it and under it that the filters keep. */
    uint32_t segment;
    uint32_t group; /* That gets its self time: its own, or if it is hidden its caller's. */
    bool hidden;
} open_span;

/* One thread's walk over tracks, and what it has added up. */
typedef struct {
    const hl_span_ranking_options *options;
    hl_span_filter filter;
    hl_span_groups groups;
    hl_fixed total;
    uint64_t spans;
    HL_VEC(group_sums) sums;
    HL_VEC(open_span) open;
    HL_VEC(int64_t) self;
} walker;

struct hl_span_ranker {
    hl_span_ranking_options options;
    const hl_view_options *view; /* Null until a trace has been added. */
    walker all;                  /* The walks so far, merged. */
    unsigned matched;            /* As in hl_span_filter. */
    hl_error failure;            /* Of a pattern, if its kind is set. */
    uint64_t most_spans;         /* In any one trace. */
    size_t threads;              /* That it may use; 0 is 1. */
    hl_duration_bins bins;       /* The durations that `all` no longer lists. */

    /* For the trace that is being sifted. */
    hl_span_scope scope;
    walker **sifting;
    size_t sifting_count;
    atomic_uint_fast64_t sifted; /* Spans that are in the result. */
    pthread_mutex_t lock;        /* Guards `bins`, and the groups of `all`. */
};

/* The durations of this many spans take 128 MiB. */
enum { MOST_LISTED_WHEN_SIFTED = 1 << 24 };
enum { SPANS_FOR_A_THREAD = 50000 };

static inline group_sums *sums_of(walker *rank, uint32_t group)
{
    while (rank->sums.len <= group)
        HL_PUSH(rank->sums, (group_sums){.row.group = (uint32_t)rank->sums.len});
    return &rank->sums.at[group];
}

static inline void close_span(walker *rank)
{
    open_span closed = rank->open.at[--rank->open.len];
    if (rank->open.len)
        HL_LAST(rank->open).kept += closed.kept;
    if (!closed.hidden && --rank->sums.at[closed.group].open == 0)
        rank->sums.at[closed.group].row.total += closed.kept;
}

static inline void count_span(walker *rank, group_sums *sums, const hl_span *span, int64_t self)
{
    int64_t duration =
        hl_window_overlap(&rank->filter.scope.window, span->start, hl_span_end(span));
    sums->row.sum += duration;
    sums->row.count++;
    sums->row.max = HL_MAX(sums->row.max, duration);
    HL_PUSH(sums->durations, rank->options->with_scatter ? self : duration);
}

/* `call` is the segment's span if this is the time to count it, and `self` is that span's. */
static inline void open_next(walker *rank, size_t track, uint32_t index, const hl_span *segment,
                             uint8_t verdict, const hl_span *call, int64_t self)
{
    while (rank->open.len && HL_LAST(rank->open).segment != segment->parent)
        close_span(rank);
    if (rank->options->grouping.key == HL_SPANS_BY_OPERATOR && !(segment->flags & HL_SPAN_GPU_WORK))
        verdict = HL_SPAN_DROPPED | HL_SPAN_HIDDEN;
    open_span opened = {verdict & HL_SPAN_DROPPED ? 0 : rank->self.at[index], index, HL_NONE,
                        (verdict & HL_SPAN_HIDDEN) || (segment->flags & HL_SPAN_NO_CALL)};
    bool is_in = !verdict && call && hl_span_is_in(call, &rank->filter.scope.window);
    rank->spans += is_in;
    if (opened.hidden) {
        opened.group = rank->open.len ? HL_LAST(rank->open).group : HL_NONE;
    } else {
        opened.group = hl_span_group(&rank->groups, track, segment);
        sums_of(rank, opened.group)->open++;
        if (is_in)
            count_span(rank, &rank->sums.at[opened.group], call, self);
    }
    if (opened.group != HL_NONE)
        rank->sums.at[opened.group].row.self += opened.kept;
    if (opened.group != HL_NONE && rank->options->with_scatter) /* Negative if it is taken back. */
        rank->sums.at[opened.group].row.self_squares +=
            (hl_squares)(opened.kept * hl_fixed_abs(opened.kept));
    rank->total += opened.kept;
    HL_PUSH(rank->open, opened);
}

/* Adds the spans' times, or with a `sign` of -1 takes them back. The first `repeated` spans are not
 * counted as calls. */
static void add_spans(walker *rank, size_t index, const hl_track *track, size_t repeated, int sign)
{
    const hl_window *window = &rank->filter.scope.window;
    HL_AUTO(hl_segments) segments = hl_segments_of(track);
    size_t count = segments.track.spans.len;
    HL_RESERVE(rank->self, count + segments.longest.len);
    hl_track_self_times(&segments.track, window, rank->self.at);
    for (size_t i = 0; sign < 0 && i < count; i++)
        rank->self.at[i] = -rank->self.at[i];
    int64_t *of_spans = rank->self.at;
    if (segments.spans.len && rank->options->with_scatter) {
        of_spans += count;
        hl_track_self_times(track, window, of_spans);
    }
    HL_AUTOFREE uint8_t *verdicts =
        hl_span_filter_judge_segments(&rank->filter, index, &segments.track);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t span = hl_segment_span(&segments, i);
        bool counts = span >= repeated && hl_main_segment(&segments, span) == i;
        open_next(rank, index, i, &segments.track.spans.at[i], verdicts ? verdicts[i] : 0,
                  counts ? &track->spans.at[span] : NULL, of_spans[span]);
    }
    while (rank->open.len)
        close_span(rank);
}

/* The first spans are `repeated`, as in hl_piece. An earlier piece has counted the times that they
 * have among themselves, so those are taken back. */
static void add_track(walker *rank, size_t index, size_t repeated)
{
    hl_track track = rank->filter.trace->tracks.at[index];
    add_spans(rank, index, &track, repeated, 1);
    track.spans.len = repeated;
    add_spans(rank, index, &track, repeated, -1);
}

static hl_fixed weight_of(const hl_span_row *row, hl_span_order order)
{
    const hl_fixed weights[] = {row->self, row->total, row->sum, row->count, row->max};
    return weights[order];
}

static int heaviest_first(const void *context, uint32_t a, uint32_t b)
{
    const walker *all = context;
    hl_fixed first = weight_of(&all->sums.at[a].row, all->options->order);
    hl_fixed second = weight_of(&all->sums.at[b].row, all->options->order);
    if (first != second)
        return HL_COMPARE(second, first);
    return hl_str_compare(hl_span_group_name(&all->groups, a), hl_span_group_name(&all->groups, b));
}

typedef struct {
    walker *all;
    const hl_spread *binned; /* Or null. */
    hl_span_ranking *out;
    atomic_size_t next;
} row_work;

static void describe_rows(void *context)
{
    row_work *work = context;
    for (size_t i; (i = work->next++) < work->out->rows.len;) {
        hl_span_row *row = &work->out->rows.at[i];
        group_sums *sums = &work->all->sums.at[row->group];
        if (!work->all->options->with_scatter) {
            hl_spread spread = work->binned ? work->binned[row->group]
                                            : hl_spread_of(sums->durations.at, sums->durations.len);
            /* Rounding can lift a percentile above the longest span. */
            row->p50 = HL_MIN(spread.p50, row->max);
            row->p99 = HL_MIN(spread.p99, row->max);
        } else if (sums->durations.len) {
            row->median_self = hl_median_of(sums->durations.at, sums->durations.len);
        }
    }
}

static void choose_rows(hl_span_ranker *ranker, hl_span_ranking *out)
{
    walker *all = &ranker->all;
    HL_AUTOFREE hl_spread *binned =
        ranker->bins.all.len ? hl_duration_bins_finish(&ranker->bins, all->sums.len) : NULL;
    HL_AUTOFREE hl_ids order = {0};
    for (uint32_t i = 0; i < all->sums.len; i++)
        if (all->sums.at[i].row.count || all->sums.at[i].row.total)
            HL_PUSH(order, i);
    hl_sort_ids(order.at, order.len, heaviest_first, all);
    out->all_rows = order.len;
    for (size_t i = 0; i < HL_MIN(order.len, ranker->options.most_rows); i++)
        HL_PUSH(out->rows, all->sums.at[order.at[i]].row);
    hl_threads_run(HL_MIN(ranker->threads, all->spans / SPANS_FOR_A_THREAD + 1), describe_rows,
                   &(row_work){all, binned, out});
}

/* Each thread has a walker of its own, and takes the next track when it is free. */
typedef struct {
    walker *walkers;
    atomic_size_t next_walker, next_track;
} shared_work;

static void rank_tracks(void *context)
{
    shared_work *work = context;
    walker *slot = &work->walkers[work->next_walker++];
    walker rank = *slot; /* Away from the cache lines of the others. */
    for (size_t i; (i = work->next_track++) < rank.filter.trace->tracks.len;)
        if (hl_span_filter_track(&rank.filter, i))
            add_track(&rank, i, 0);
    *slot = rank;
}

static void add_row(hl_span_row *into, const hl_span_row *more)
{
    into->self += more->self;
    into->self_squares += more->self_squares;
    into->total += more->total;
    into->sum += more->sum;
    into->count += more->count;
    into->max = HL_MAX(into->max, more->max);
}

/* Releases `from`. */
static void merge(hl_span_ranker *ranker, walker *from)
{
    walker *into = &ranker->all;
    into->total += from->total;
    into->spans += from->spans;
    into->groups.found_arg |= from->groups.found_arg;
    for (uint32_t i = 0; i < from->sums.len; i++) {
        group_sums *more = &from->sums.at[i];
        group_sums *sums = sums_of(
            into, hl_strings_intern(&into->groups.names, hl_span_group_name(&from->groups, i)));
        add_row(&sums->row, &more->row);
        if (ranker->bins.all.len) {
            hl_duration_bins_add(&ranker->bins, sums->row.group, more->durations.at,
                                 more->durations.len);
        } else if (!sums->durations.at) {
            sums->durations = more->durations;
            more->durations.at = NULL;
        } else if (more->durations.len) {
            HL_RESERVE(sums->durations, more->durations.len);
            memcpy(sums->durations.at + sums->durations.len, more->durations.at,
                   more->durations.len * sizeof(int64_t));
            sums->durations.len += more->durations.len;
        }
        free(more->durations.at);
    }
    free(from->sums.at);
    hl_span_groups_free(&from->groups);
}

/* Patterns serve one thread at a time. */
static bool has_patterns(const hl_view_options *view)
{
    return view->focus || view->ignore || view->hide || view->thread;
}

static size_t threads_for(const hl_trace *trace, const hl_span_scope *scope)
{
    size_t spans = HL_SUM(size_t, i, trace->tracks.len, trace->tracks.at[i].spans.len);
    size_t useful = has_patterns(scope->view) ? 1 : spans / SPANS_FOR_A_THREAD;
    return HL_MAX(HL_MIN(scope->threads, useful), 1);
}

/* Moves the durations that a walker lists into the bins. */
static void bin_durations(hl_span_ranker *ranker, walker *from)
{
    for (uint32_t i = 0; i < from->sums.len; i++) {
        group_sums *sums = &from->sums.at[i];
        if (!sums->durations.len)
            continue;
        uint32_t group = from == &ranker->all
                             ? i
                             : hl_strings_intern(&ranker->all.groups.names,
                                                 hl_span_group_name(&from->groups, i));
        hl_duration_bins_add(&ranker->bins, group, sums->durations.at, sums->durations.len);
        free(sums->durations.at);
        *sums = (group_sums){sums->row};
    }
}

/* Exact percentiles need every duration. The lists are kept while they take about as much memory as
 * the largest trace did, and are then moved into bins, so that memory does not follow the number of
 * traces. */
static void bound_durations(hl_span_ranker *ranker)
{
    enum { LISTED_PER_SPAN = 8, ALWAYS_LISTED = 1 << 16 };
    if (!ranker->bins.all.len &&
        ranker->all.spans > HL_MAX(LISTED_PER_SPAN * ranker->most_spans, ALWAYS_LISTED))
        bin_durations(ranker, &ranker->all);
}

hl_span_ranker *hl_span_ranker_new(const hl_span_ranking_options *options)
{
    hl_span_ranker *ranker = HL_NEW(hl_span_ranker, 1);
    *ranker = (hl_span_ranker){*options, .lock = PTHREAD_MUTEX_INITIALIZER};
    return ranker;
}

static walker new_walker(const hl_span_ranker *ranker, const hl_trace *trace,
                         const hl_span_scope *scope)
{
    return (walker){&ranker->options, hl_span_filter_new(trace, scope, NULL),
                    hl_span_groups_new(trace, ranker->options.grouping)};
}

/* Adds what the walker has found to the result, and releases it. */
static void end_walk(hl_span_ranker *ranker, walker *rank)
{
    const hl_view_options *view = rank->filter.scope.view;
    ranker->matched |= rank->filter.matched;
    hl_span_filter_end(&rank->filter, &ranker->failure);
    free(rank->open.at);
    free(rank->self.at);
    if (ranker->view)
        merge(ranker, rank);
    else
        ranker->all = *rank;
    ranker->view = view;
}

static size_t start_sifting(void *context, const hl_sieve_input *input)
{
    hl_span_ranker *ranker = context;
    hl_span_key key = ranker->options.grouping.key;
    if (key == HL_SPANS_BY_ARG || key == HL_SPANS_BY_OPERATOR)
        return 0;
    ranker->scope.window = input->window;
    walker empty = new_walker(ranker, input->trace, &ranker->scope);
    end_walk(ranker, &empty); /* The bins need the result's groups. */
    ranker->sifting_count = has_patterns(ranker->scope.view) ? 1 : input->threads;
    ranker->sifting = HL_NEW(walker *, ranker->sifting_count);
    for (size_t i = 0; i < ranker->sifting_count; i++) {
        ranker->sifting[i] = HL_NEW(walker, 2); /* Away from the cache lines of the others. */
        *ranker->sifting[i] = new_walker(ranker, input->trace, &ranker->scope);
    }
    return ranker->sifting_count;
}

static void take_piece(void *context, size_t thread, const hl_piece *piece)
{
    enum { BINNED_AT_ONCE = 1 << 18 };
    hl_span_ranker *ranker = context;
    walker *rank = ranker->sifting[thread];
    if (!hl_span_filter_track(&rank->filter, piece->track))
        return;
    uint64_t before = rank->spans;
    add_track(rank, piece->track, piece->repeated);
    if (atomic_fetch_add(&ranker->sifted, rank->spans - before) <= MOST_LISTED_WHEN_SIFTED ||
        rank->spans / BINNED_AT_ONCE == before / BINNED_AT_ONCE)
        return;
    pthread_mutex_lock(&ranker->lock);
    bin_durations(ranker, rank);
    pthread_mutex_unlock(&ranker->lock);
}

/* Whether durations are binned depends on their number alone, and not on the threads. */
static void end_sifting(hl_span_ranker *ranker)
{
    bool are_many = atomic_load(&ranker->sifted) > MOST_LISTED_WHEN_SIFTED;
    for (size_t i = 0; are_many && i < ranker->sifting_count; i++)
        bin_durations(ranker, ranker->sifting[i]);
    for (size_t i = 0; i < ranker->sifting_count; i++) {
        end_walk(ranker, ranker->sifting[i]);
        free(ranker->sifting[i]);
    }
    free((void *)ranker->sifting);
    ranker->sifting = NULL;
    ranker->sifting_count = 0;
}

hl_sieve hl_span_ranker_sieve(hl_span_ranker *ranker, const hl_view_options *view, bool with_async)
{
    ranker->scope = (hl_span_scope){view, .with_async = with_async};
    return (hl_sieve){start_sifting, take_piece, .context = ranker};
}

void hl_span_ranker_add(hl_span_ranker *ranker, const hl_trace *trace, const hl_span_scope *scope)
{
    uint64_t spans_before = ranker->all.spans;
    ranker->threads = scope->threads;
    end_sifting(ranker);
    size_t threads =
        ranker->options.grouping.key == HL_SPANS_BY_OPERATOR ? 1 : threads_for(trace, scope);
    walker *walkers = HL_NEW(walker, threads);
    for (size_t i = 0; i < threads; i++)
        walkers[i] = new_walker(ranker, trace, scope);
    hl_threads_run(threads, rank_tracks, &(shared_work){walkers});
    for (size_t i = 0; i < threads; i++)
        end_walk(ranker, &walkers[i]);
    free(walkers);
    ranker->most_spans = HL_MAX(ranker->most_spans, ranker->all.spans - spans_before);
    bound_durations(ranker);
}

bool hl_span_ranker_finish(hl_span_ranker *ranker, const hl_observer *observer,
                           hl_span_ranking *out, hl_error *err)
{
    end_sifting(ranker);
    const walker *all = &ranker->all;
    *out = (hl_span_ranking){all->groups, .total = all->total, .spans = all->spans,
                             .rounded = ranker->bins.rounded};
    choose_rows(ranker, out);
    bool ok = ranker->failure.kind == HL_ERR_NONE;
    if (!ok)
        *err = ranker->failure;
    else if (ranker->view)
        hl_span_filter_report(ranker->view, ranker->matched, observer);
    for (size_t i = 0; i < all->sums.len; i++)
        free(all->sums.at[i].durations.at);
    free(all->sums.at);
    free(ranker);
    if (out->rounded)
        hl_notify(
            observer, HL_NOTICE_CHOICE,
            "with this many spans, p50 and p99 are estimates, right to within 0.2%%; the other "
            "figures are exact");
    const hl_span_grouping *grouping = &out->groups.grouping;
    if (ok && grouping->key == HL_SPANS_BY_OPERATOR && !out->spans)
        hl_notify(observer, HL_NOTICE_CHOICE, "--by operator ranks GPU work, and there is none");
    if (ok && grouping->key == HL_SPANS_BY_ARG && !out->groups.found_arg && out->spans)
        return hl_fail(err, HL_ERR_INPUT,
                       "no span has an argument '%.*s'; --by takes name, category, track, process, "
                       "or an argument's path such as client.port",
                       HL_STR_ARG(grouping->arg));
    return ok;
}

bool hl_rank_spans(const hl_trace *trace, const hl_span_scope *scope,
                   const hl_span_ranking_options *options, const hl_observer *observer,
                   hl_span_ranking *out, hl_error *err)
{
    hl_span_ranker *ranker = hl_span_ranker_new(options);
    hl_span_ranker_add(ranker, trace, scope);
    return hl_span_ranker_finish(ranker, observer, out, err);
}

void hl_span_ranking_free(hl_span_ranking *ranking)
{
    hl_span_groups_free(&ranking->groups);
    free(ranking->rows.at);
}
