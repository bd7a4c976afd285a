#include "read/traces/packed/pieces.h"

#include "base/sort.h"

HL_DEFINE_SORT(sort_chunks, hl_packed_chunk, a->earliest < b->earliest)

/* Until they are paired, `parent` is the events' order in the file. */
HL_DEFINE_SORT(sort_events, hl_span,
               a->start < b->start || (a->start == b->start && a->parent < b->parent))

/* Goes through a track's events in the order of time. */
typedef struct {
    const hl_span_store *store;
    const hl_packed_run *run;
    size_t next_chunk;
    hl_buf bytes;
    hl_span_list events; /* The batch, and then those that are unpacked but not yet due. */
    size_t batch;
    uint64_t position; /* How many events came before the batch. */
} batches;

static bool has_more(const batches *all)
{
    return all->next_chunk < all->run->chunks.len;
}

static bool take_batch(batches *all, hl_error *err)
{
    hl_span_list *events = &all->events;
    all->position += all->batch;
    events->len -= all->batch;
    if (events->len)
        memmove(events->at, events->at + all->batch, events->len * sizeof *events->at);
    /* At least doubling what waits keeps a file that is in no order from taking quadratic time. */
    const hl_packed_chunk *chunks = all->run->chunks.at;
    for (size_t waiting = events->len; has_more(all) && events->len <= 2 * waiting;)
        if (!hl_span_store_unpack(all->store, &chunks[all->next_chunk++], &all->bytes, events, err))
            return false;
    sort_events(events->at, events->len);
    int64_t horizon = has_more(all) ? chunks[all->next_chunk].earliest : INT64_MAX;
    all->batch = HL_COUNT_LEADING(i, events->len, events->at[i].start < horizon);
    return true;
}

static void free_batches(batches *all)
{
    hl_buf_free(&all->bytes);
    free(all->events.at);
}

/* What the first pass has found to stand for an event: a whole span in place of its begin, and
 * nothing in place of its end. */
typedef struct {
    uint64_t position;
    hl_span span;
    bool is_dropped;
} correction;

typedef HL_VEC(correction) corrections;

HL_DEFINE_SORT(sort_corrections, correction, a->position < b->position)

/* The begins that no end has matched yet, the innermost last. Most are soon matched, and so those
 * of the batch in hand are not copied. */
typedef struct {
    corrections earlier;
    hl_ids recent; /* Indexes in the batch. */
} open_begins;

/* The end has passed over `passed` recent ones. */
static void match_earlier(corrections *open, size_t passed, const hl_span *end, uint64_t position,
                          corrections *found)
{
    size_t reach = HL_MOST_PASSED_OVER - HL_MIN(passed, HL_MOST_PASSED_OVER);
    size_t lowest = open->len - HL_MIN(open->len, reach);
    size_t at = open->len;
    while (at > lowest && !hl_end_closes(end, &open->at[at - 1].span))
        at--;
    if (at == lowest) {
        /* In its piece it could reach further, so it is made to match nothing. */
        if (open->len + passed > HL_MOST_PASSED_OVER) {
            HL_PUSH(*found, (correction){position, *end});
            HL_LAST(*found).span.category = HL_NONE;
        }
        return;
    }
    correction *begin = &open->at[at - 1];
    hl_close_span(&begin->span, end);
    HL_PUSH(*found, *begin);
    HL_PUSH(*found, (correction){position, .is_dropped = true});
    if (at < open->len)
        memmove(begin, begin + 1, (open->len - at) * sizeof *begin);
    open->len--;
}

static inline void match_end(open_begins *open, const batches *all, size_t index,
                             corrections *found)
{
    const hl_span *events = all->events.at;
    hl_ids *recent = &open->recent;
    size_t reach = HL_MIN(recent->len, HL_MOST_PASSED_OVER);
    for (size_t passed = 0; passed < reach; passed++) {
        uint32_t *begin = &recent->at[recent->len - 1 - passed];
        if (!hl_end_closes(&events[index], &events[*begin]))
            continue;
        if (passed)
            memmove(begin, begin + 1, passed * sizeof *begin);
        recent->len--;
        return;
    }
    match_earlier(&open->earlier, recent->len, &events[index], all->position + index, found);
}

static bool find_far_ends(batches all, corrections *found, hl_error *err)
{
    open_begins open = {0};
    bool ok = true;
    while (has_more(&all) && (ok = take_batch(&all, err))) {
        const hl_span *events = all.events.at;
        for (uint32_t i = 0; i < all.batch; i++) {
            if (events[i].flags & HL_SPAN_END_EVENT)
                match_end(&open, &all, i, found);
            else if (events[i].flags & HL_SPAN_UNFINISHED)
                HL_PUSH(open.recent, i);
        }
        for (size_t i = 0; i < open.recent.len; i++)
            HL_PUSH(open.earlier,
                    (correction){all.position + open.recent.at[i], events[open.recent.at[i]]});
        open.recent.len = 0;
    }
    sort_corrections(found->at, found->len);
    free(open.earlier.at);
    free(open.recent.at);
    free_batches(&all);
    return ok;
}

static void add_events(hl_track *track, const hl_span *events, size_t count)
{
    HL_RESERVE(track->spans, count + 1);
    memcpy(track->spans.at + track->spans.len, events, count * sizeof *events);
    track->spans.len += count;
}

/* `next` is the first correction that has not been made. */
static void add_batch(hl_track *track, const batches *all, const corrections *known, size_t *next)
{
    size_t added = 0;
    for (; *next < known->len && known->at[*next].position < all->position + all->batch; ++*next) {
        const correction *one = &known->at[*next];
        size_t at = one->position - all->position;
        add_events(track, all->events.at + added, at - added);
        add_events(track, &one->span, !one->is_dropped);
        added = at + 1;
    }
    add_events(track, all->events.at + added, all->batch - added);
}

/* The last span that can hold others, those that hold it, and a thread's overlapping spans that
 * outlast the last start, in the track's order. */
static void list_open_spans(const hl_track *track, hl_ids *out)
{
    const hl_span *spans = track->spans.at;
    uint32_t at = (uint32_t)track->spans.len - 1;
    while (at != HL_NONE && !(spans[at].flags & HL_SPAN_UNFINISHED) &&
           ((spans[at].flags & HL_SPAN_OVERLAPPING) || hl_span_is_leaf(&spans[at])))
        at--;
    bool with_overlaps = track->has_overlaps && track->kind == HL_TRACK_THREAD;
    out->len = 0;
    for (uint32_t i = with_overlaps ? (uint32_t)track->spans.len - 1 : at; i != HL_NONE;
         i = with_overlaps ? i - 1 : at) {
        if (i == at || ((spans[i].flags & HL_SPAN_OVERLAPPING) &&
                        hl_span_end(&spans[i]) > HL_LAST(track->spans).start))
            HL_PUSH(*out, i);
        if (i == at)
            at = spans[at].parent;
    }
    hl_reverse_ids(out->at, out->len);
}

bool hl_close_in_pieces(hl_span_store *store, hl_trace *trace, uint32_t index, hl_piece_fn *see,
                        void *context, hl_trace_faults *faults, hl_error *err)
{
    hl_packed_track *packed = &store->tracks.at[index];
    hl_track *track = &trace->tracks.at[index];
    if (packed->flags & (HL_SPAN_GPU_WORK | HL_SPAN_ON_GPU))
        track->kind = HL_TRACK_GPU;
    sort_chunks(packed->events.chunks.at, packed->events.chunks.len);
    batches all = {store, &packed->events};
    corrections known = {0};
    bool ok = !(packed->flags & HL_SPAN_UNFINISHED) || packed->events.chunks.len == 1 ||
              find_far_ends(all, &known, err);
    hl_ids open = {0};
    for (size_t next = 0; ok && has_more(&all) && (ok = take_batch(&all, err));) {
        add_batch(track, &all, &known, &next);
        hl_piece piece = {index, open.len, !has_more(&all)};
        if (track->spans.len <= 2 * open.len && !piece.is_last) /* Repeating must stay cheap. */
            continue;
        hl_track_close_piece(track, piece.repeated, faults);
        list_open_spans(track, &open);
        see(context, &piece, &open);
        for (size_t i = 0; i < open.len; i++)
            track->spans.at[i] = track->spans.at[open.at[i]];
        track->spans.len = open.len;
    }
    if (track->kind == HL_TRACK_GPU)
        faults->overlapping.count = 0; /* There it is no fault. */
    free(track->spans.at);
    track->spans.at = NULL;
    track->spans.len = track->spans.cap = 0;
    free(open.at);
    free(known.at);
    free_batches(&all);
    return ok;
}
