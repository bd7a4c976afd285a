#include "read/traces/packed/sift.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/sort.h"
#include "base/threads.h"
#include "read/stacks/jfr/pauses.h"
#include "read/traces/iteration_kinds.h"
#include "read/traces/packed/pieces.h"
#include "read/traces/trace_json/clang.h"
#include "read/traces/trace_json/pytorch.h"

typedef struct {
    uint32_t track;
    int64_t time;
} flow_place;

HL_DEFINE_SORT(sort_places, flow_place,
               a->track < b->track || (a->track == b->track && a->time < b->time))

typedef struct {
    hl_span_store *store;
    hl_trace *trace;
    const hl_sieve *sieve;     /* Null if it wants the trace whole. */
    HL_VEC(flow_place) places; /* Of all flow points, in order, if the sieve keeps spans. */
    atomic_size_t next_thread, next_track;
    pthread_mutex_t lock; /* Guards the trace's arguments, and the next two. */
    bool failed;
    hl_error *err;
} sifting;

/* One thread, and what it keeps of the track in hand. */
typedef struct {
    sifting *all;
    size_t number;
    hl_span_list kept;
    /* For each span of the piece, its index in `kept`, or HL_NONE. Until it has one, 0 marks it. */
    hl_ids kept_as;
    size_t next_place;
} sifter;

static bool move_args(sifter *self, uint32_t track, hl_error *err)
{
    sifting *all = self->all;
    pthread_mutex_lock(&all->lock);
    bool ok = hl_span_store_move_args(all->store, track, &self->kept, all->trace, err);
    pthread_mutex_unlock(&all->lock);
    return ok;
}

/* Marks the spans from which the search for a flow point's span can start: those that start at its
 * time, and one more on either side. `first` is the first that does not start earlier. */
static void mark_around(const hl_track *track, size_t repeated, size_t first, int64_t time,
                        uint32_t *marks)
{
    for (size_t i = HL_MAX(first, repeated + 1) - 1; i < track->spans.len; i++) {
        marks[i] = 0;
        if (track->spans.at[i].start > time)
            break;
    }
}

static void mark_for_flows(sifter *self, const hl_piece *piece)
{
    const sifting *all = self->all;
    const hl_track *track = &all->trace->tracks.at[piece->track];
    const hl_span *spans = track->spans.at;
    size_t count = track->spans.len;
    /* For the points that lie between two pieces. */
    self->kept_as.at[piece->repeated] = self->kept_as.at[count - 1] = 0;
    for (; self->next_place < all->places.len; self->next_place++) {
        const flow_place *place = &all->places.at[self->next_place];
        if (place->track != piece->track || place->time > spans[count - 1].start)
            break;
        size_t first = HL_COUNT_LEADING(i, count, spans[i].start < place->time);
        mark_around(track, piece->repeated, first, place->time, self->kept_as.at);
    }
}

static void keep_spans(sifter *self, const hl_piece *piece, const hl_ids *still_open)
{
    const hl_sieve *sieve = self->all->sieve;
    const hl_track *track = &self->all->trace->tracks.at[piece->track];
    size_t count = track->spans.len;
    self->kept_as.len = piece->repeated;
    HL_RESERVE(self->kept_as, count);
    uint32_t *kept_as = self->kept_as.at;
    for (size_t i = piece->repeated; i < count; i++)
        kept_as[i] = sieve->keeps(sieve->context, &track->spans.at[i]) ? 0 : HL_NONE;
    if (count > piece->repeated)
        mark_for_flows(self, piece);
    if (still_open->len && HL_LAST(*still_open) >= piece->repeated)
        kept_as[HL_LAST(*still_open)] = 0; /* A later piece may keep what it holds. */
    /* The search for a flow's span goes from an overlapping span to the one before. */
    for (size_t i = count; i-- > piece->repeated;) {
        const hl_span *span = &track->spans.at[i];
        uint32_t next = span->flags & HL_SPAN_OVERLAPPING ? (uint32_t)i - 1 : span->parent;
        if (kept_as[i] == 0 && next != HL_NONE && next >= piece->repeated)
            kept_as[next] = 0;
    }
    for (size_t i = piece->repeated; i < count; i++) {
        if (kept_as[i] == HL_NONE)
            continue;
        hl_span span = track->spans.at[i];
        span.parent = span.parent == HL_NONE ? HL_NONE : kept_as[span.parent];
        kept_as[i] = (uint32_t)self->kept.len;
        HL_PUSH(self->kept, span);
    }
    for (size_t i = 0; i < still_open->len; i++)
        kept_as[i] = kept_as[still_open->at[i]];
}

static void see_piece(void *context, const hl_piece *piece, const hl_ids *still_open)
{
    sifter *self = context;
    const hl_sieve *sieve = self->all->sieve;
    if (sieve->take)
        sieve->take(sieve->context, self->number, piece);
    if (sieve->keeps)
        keep_spans(self, piece, still_open);
}

static bool sift_track(sifter *self, uint32_t index, hl_error *err)
{
    sifting *all = self->all;
    hl_closed_track *closed = &all->trace->scaffold->closed.at[index];
    closed->is_closed = true;
    self->next_place = HL_COUNT_LEADING(i, all->places.len, all->places.at[i].track < index);
    return hl_close_in_pieces(all->store, all->trace, index, see_piece, self, &closed->faults,
                              err) &&
           move_args(self, index, err);
}

static bool unpack_track(sifter *self, uint32_t index, hl_error *err)
{
    const hl_track *track = &self->all->trace->tracks.at[index];
    bool ok = hl_span_store_unpack_track(self->all->store, index, &self->kept, err) &&
              move_args(self, index, err);
    for (size_t i = 0; i < track->spans.len; i++)
        HL_PUSH(self->kept, track->spans.at[i]);
    return ok;
}

/* A lone span may turn out to add up others. GPU work overlaps, so the part of a span that it
 * covers is no sum over pieces. */
static bool can_be_sifted(const hl_packed_track *packed, const hl_track *track)
{
    return packed->count > 2 && !track->spans.len &&
           !((packed->flags & HL_SPAN_GPU_WORK) && packed->has_plain_spans);
}

static void sift_tracks(void *context)
{
    sifting *all = context;
    sifter self = {all, all->next_thread++};
    for (size_t i; (i = all->next_track++) < all->store->tracks.len;) {
        const hl_packed_track *packed = &all->store->tracks.at[i];
        hl_track *track = &all->trace->tracks.at[i];
        if (!packed->count)
            continue;
        hl_error err;
        bool in_pieces = all->sieve && can_be_sifted(packed, track);
        if (!(in_pieces ? sift_track : unpack_track)(&self, (uint32_t)i, &err)) {
            pthread_mutex_lock(&all->lock);
            all->failed = true;
            *all->err = err;
            pthread_mutex_unlock(&all->lock);
        }
        free(track->spans.at);
        track->spans.at = hl_realloc(self.kept.at, self.kept.len, sizeof *self.kept.at);
        track->spans.len = track->spans.cap = self.kept.len;
        self.kept = (hl_span_list){0};
    }
    free(self.kept_as.at);
}

/* Whether hl_settle_trace or an analysis will look for more than names and times. */
static bool has_roles(const hl_span_store *store, const hl_trace *trace)
{
    const uint32_t of_gpus = HL_SPAN_GPU_WORK | HL_SPAN_ON_GPU | HL_SPAN_LAUNCH;
    for (size_t i = 0; i < store->tracks.len; i++) {
        uint32_t flags = store->tracks.at[i].flags;
        if ((flags & of_gpus) || ((flags & HL_SPAN_GC) && trace->tracks.at[i].tid.number == 0) ||
            hl_jfr_track_has_roles(trace, &trace->tracks.at[i]))
            return true;
    }
    for (size_t i = 0; i < store->labels.len; i++)
        if (hl_is_stated_iteration(trace, store->labels.at[i].name, store->labels.at[i].category))
            return true;
    return hl_names_a_collective(trace) || hl_has_merged_ranks(trace);
}

/* Returns how many threads the sieve takes, as its `start` does. */
static size_t start_sieve(sifting *all, const hl_read_request *request, size_t threads)
{
    hl_trace *trace = all->trace;
    hl_trace_settle_extent(trace);
    hl_sieve_input input = {trace, hl_time_range_window(&request->time, trace), threads,
                            has_roles(all->store, trace), hl_has_merged_ranks(trace)};
    threads = request->sieve->start(request->sieve->context, &input);
    if (!threads)
        return 0;
    all->sieve = request->sieve;
    trace->scaffold->closed.at = HL_NEW(hl_closed_track, trace->tracks.len);
    trace->scaffold->closed.len = trace->tracks.len;
    for (size_t i = 0; all->sieve->keeps && i < trace->flow_points.len; i++)
        HL_PUSH(all->places,
                (flow_place){trace->flow_points.at[i].track, trace->flow_points.at[i].time});
    sort_places(all->places.at, all->places.len);
    return threads;
}

hl_span_store *hl_store_for_sieve(const hl_read_request *request)
{
    bool is_wanted = request->sieve && request->kind != HL_KIND_PROFILE;
    return is_wanted ? hl_span_store_new(request->tuning.block_size) : NULL;
}

bool hl_sift(hl_span_store *store, hl_trace *trace, const hl_read_request *request, hl_error *err)
{
    enum { CHUNKS_FOR_A_THREAD = 16 };
    hl_span_store_close(store);
    size_t chunks = 0;
    for (size_t i = 0; i < store->tracks.len; i++)
        chunks += store->tracks.at[i].events.chunks.len;
    if (!chunks)
        return true;
    size_t threads = HL_MIN(request->tuning.threads, chunks / CHUNKS_FOR_A_THREAD + 1);
    sifting all = {store, trace, .lock = PTHREAD_MUTEX_INITIALIZER, .err = err};
    /* Closing clang's includes cuts spans that an earlier piece would already have counted. */
    size_t allowed = hl_clang_has_includes(trace) ? 0 : start_sieve(&all, request, threads);
    hl_threads_run(allowed ? allowed : threads, sift_tracks, &all);
    free(all.places.at);
    return !all.failed;
}
