/* store.h: a trace's span events, packed into about 7 bytes each in place of 40, and moved to a
 * temporary file when they are many. pieces.h turns them into spans again.
 *
 * Each track has a run of chunks of events, in the order in which they were added, and another of
 * their arguments. An event is two bytes of sizes and flags, and then its label, its distance from
 * the event before, its duration and the id of its arguments, each in as few bytes as it needs. */
#ifndef HL_PACKED_STORE_H
#define HL_PACKED_STORE_H

#include "base/word.h"
#include "io/spill.h"
#include "model/trace/trace.h"

/* What many events have in common. */
typedef struct {
    uint32_t name, category;
    uint32_t role; /* Flags. */
} hl_packed_label;

typedef struct {
    uint64_t offset; /* In the spill. */
    uint64_t first;  /* The number of events, or bytes of arguments, in the chunks before. */
    size_t size;
    int64_t earliest; /* Of its events. */
} hl_packed_chunk;

typedef struct {
    HL_VEC(hl_packed_chunk) chunks;
    hl_buf open; /* What is in no chunk yet. */
    uint64_t first_open;
} hl_packed_run;

typedef struct {
    hl_packed_run events, args;
    uint64_t count;
    int64_t previous, earliest; /* Times in the open chunk. */
    uint32_t flags;             /* Of all its spans and begins together. */
    bool has_plain_spans;       /* That can hold others, and count. */
} hl_packed_track;

typedef struct {
    HL_VEC(hl_packed_track) tracks; /* As in the trace, but the last ones may be missing. */
    HL_VEC(hl_packed_label) labels;
    hl_map label_ids;
    hl_spill spill;
    size_t chunk_size;
} hl_span_store;

/* Its sizes follow that of the blocks being read, so that tests reach every case with small files.
 */
hl_span_store *hl_span_store_new(size_t block_size);
/* `store` may be null. */
void hl_span_store_free(hl_span_store *store);

uint32_t hl_span_store_label(hl_span_store *store, hl_packed_label label);

/* A whole span, a begin or an end, as in build.h. */
typedef struct {
    int64_t start, duration;
    uint32_t track, label;
    uint32_t flags; /* Only those of a begin or an end, and HL_SPAN_INCOMPLETE. */
    hl_str args;    /* A list with its end mark, or empty. */
} hl_packed_event;

/* For hl_span_store_add. The first returns the list's id on that track. */
uint32_t hl_span_store_add_args(hl_span_store *store, hl_packed_track *track, hl_str list);
void hl_span_store_close_chunk(hl_span_store *store, hl_packed_track *track);

enum {
    HL_PACKED_LOW_FLAGS = HL_SPAN_PAIRED | HL_SPAN_UNFINISHED | HL_SPAN_INCOMPLETE,
    HL_PACKED_END = 1 << 3,
    HL_PACKED_HAS_ARGS = 1 << 4,
    HL_PACKED_LABEL_SHIFT = 5,
    HL_PACKED_ROOM = 32, /* For the longest event, and the rest of the last word that it writes. */
};

/* The caller counts the event towards the trace's extent. */
static inline void hl_span_store_add(hl_span_store *store, const hl_packed_event *event)
{
    while (store->tracks.len <= event->track)
        HL_PUSH(store->tracks, (hl_packed_track){.earliest = INT64_MAX});
    hl_packed_track *track = &store->tracks.at[event->track];
    uint32_t args = event->args.len > 1 ? hl_span_store_add_args(store, track, event->args) : 0;
    bool is_end = event->flags & HL_SPAN_END_EVENT;
    uint32_t flags = event->flags | store->labels.at[event->label].role;
    track->flags |= flags & ((uint32_t)is_end - 1);
    track->has_plain_spans |= !(flags & (HL_SPAN_GPU_WORK | HL_SPAN_NO_CALL | HL_SPAN_END_EVENT));
    uint64_t distance = hl_zigzag((uint64_t)(event->start - track->previous));
    track->previous = event->start;
    track->earliest = HL_MIN(track->earliest, event->start);
    track->count++;

    hl_buf *out = &track->events.open;
    char *head = hl_buf_reserve(out, HL_PACKED_ROOM);
    char *at = head + 2;
    unsigned kind = (event->flags & HL_PACKED_LOW_FLAGS) | (is_end ? HL_PACKED_END : 0U) |
                    (args ? HL_PACKED_HAS_ARGS : 0U) |
                    hl_put_sized(&at, event->label) << HL_PACKED_LABEL_SHIFT;
    unsigned sizes = hl_put_sized(&at, distance);
    sizes |= hl_put_sized(&at, (uint64_t)event->duration) << 4;
    hl_store_le64(at, args);
    head[0] = (char)sizes;
    head[1] = (char)kind;
    out->len += (size_t)(at - head) + (args ? 4 : 0);
    if (out->len >= store->chunk_size)
        hl_span_store_close_chunk(store, track);
}

/* Ends the adding. Several threads may then read. */
void hl_span_store_close(hl_span_store *store);

typedef HL_VEC(hl_span) hl_span_list;

/* Appends a chunk's events. The `parent` of each is its place among those of its track, and `args`
 * is for hl_span_store_move_args. `bytes` is scratch space. */
bool hl_span_store_unpack(const hl_span_store *store, const hl_packed_chunk *chunk, hl_buf *bytes,
                          hl_span_list *out, hl_error *err);

/* The same for all of a track's, in the order in which they were added. */
bool hl_span_store_unpack_track(const hl_span_store *store, uint32_t track, hl_span_list *out,
                                hl_error *err);

/* Adds the arguments of spans from that track to the trace, and gives the spans their ids there. */
bool hl_span_store_move_args(const hl_span_store *store, uint32_t track, hl_span_list *spans,
                             hl_trace *trace, hl_error *err);

/* These two are for a closed store. The first leaves a track only its `flags`. */
void hl_span_store_empty_track(hl_span_store *store, uint32_t track);
/* Track N becomes `indexes[N]`. One that is empty may share its index, or have HL_NONE. */
void hl_span_store_renumber(hl_span_store *store, const uint32_t *indexes);

#endif
