#include "read/traces/packed/store.h"

#include "base/sort.h"
#include "model/trace/build.h"

hl_span_store *hl_span_store_new(size_t block_size)
{
    hl_span_store *store = HL_NEW(hl_span_store, 1);
    store->chunk_size = block_size / 16; /* Unpacked, a chunk then fits a core's own cache. */
    store->spill.memory_limit = 512 * block_size;
    return store;
}

static void free_run(hl_packed_run *run)
{
    free(run->chunks.at);
    hl_buf_free(&run->open);
}

void hl_span_store_free(hl_span_store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->tracks.len; i++) {
        free_run(&store->tracks.at[i].events);
        free_run(&store->tracks.at[i].args);
    }
    free(store->tracks.at);
    free(store->labels.at);
    hl_map_free(&store->label_ids);
    hl_spill_free(&store->spill);
    free(store);
}

uint32_t hl_span_store_label(hl_span_store *store, hl_packed_label label)
{
    return HL_INTERN(&store->label_ids, hl_pair(label.name, label.category), label.role,
                     store->labels, label);
}

/* `next` is the `first` of the chunk after it. */
static void close_run(hl_span_store *store, hl_packed_run *run, int64_t earliest, uint64_t next)
{
    if (!run->open.len)
        return;
    uint64_t offset = hl_spill_add(&store->spill, hl_buf_str(&run->open));
    HL_PUSH(run->chunks, (hl_packed_chunk){offset, run->first_open, run->open.len, earliest});
    run->first_open = next;
    run->open.len = 0;
}

void hl_span_store_close_chunk(hl_span_store *store, hl_packed_track *track)
{
    if (track->count >= HL_NONE)
        hl_mem_exhausted();
    close_run(store, &track->events, track->earliest, track->count);
    track->previous = 0;
    track->earliest = INT64_MAX;
}

static void close_args(hl_span_store *store, hl_packed_run *args)
{
    close_run(store, args, 0, args->first_open + args->open.len);
}

/* A list follows its size, and starts at a multiple of four, so that an id reaches 16 GiB. */
uint32_t hl_span_store_add_args(hl_span_store *store, hl_packed_track *track, hl_str list)
{
    hl_packed_run *args = &track->args;
    uint64_t id = (args->first_open + args->open.len) / 4 + 1;
    if (id >= HL_NONE)
        hl_mem_exhausted();
    char *at = hl_buf_reserve(&args->open, list.len + 12);
    hl_store_le64(at, list.len);
    hl_store_le64(at + 4 + list.len, 0);
    memcpy(at + 4, list.ptr, list.len);
    args->open.len += 4 + ((list.len + 3) & ~(size_t)3);
    if (args->open.len >= store->chunk_size)
        close_args(store, args);
    return (uint32_t)id;
}

void hl_span_store_close(hl_span_store *store)
{
    for (size_t i = 0; i < store->tracks.len; i++) {
        hl_packed_track *track = &store->tracks.at[i];
        hl_span_store_close_chunk(store, track);
        close_args(store, &track->args);
        hl_buf_free(&track->events.open);
        hl_buf_free(&track->args.open);
    }
}

/* Zeros follow the bytes, so that whole words can be loaded. */
static bool read_chunk(const hl_span_store *store, const hl_packed_chunk *chunk, hl_buf *bytes,
                       hl_error *err)
{
    char *into = hl_buf_reserve(bytes, chunk->size + 8);
    hl_store_le64(into + chunk->size, 0);
    return hl_spill_read(&store->spill, chunk->offset, chunk->size, into, err);
}

bool hl_span_store_unpack(const hl_span_store *store, const hl_packed_chunk *chunk, hl_buf *bytes,
                          hl_span_list *out, hl_error *err)
{
    enum { SHORTEST_EVENT = 2 };
    if (!read_chunk(store, chunk, bytes, err))
        return false;
    HL_RESERVE(*out, chunk->size / SHORTEST_EVENT);
    hl_span *span = out->at + out->len;
    const hl_packed_label *labels = store->labels.at;
    uint32_t place = (uint32_t)chunk->first;
    int64_t time = 0;
    for (const char *at = bytes->ptr, *end = at + chunk->size; at < end; span++) {
        unsigned sizes = (unsigned char)*at++;
        unsigned kind = (unsigned char)*at++;
        const hl_packed_label *label = &labels[hl_take_sized(&at, kind >> HL_PACKED_LABEL_SHIFT)];
        span->start = time += (int64_t)hl_unzigzag(hl_take_sized(&at, sizes & 15));
        span->duration = (int64_t)hl_take_sized(&at, sizes >> 4);
        span->name = label->name;
        span->category = label->category;
        span->args = (uint32_t)hl_take_sized(&at, kind & HL_PACKED_HAS_ARGS ? 4 : 0);
        span->end_args = 0;
        span->parent = place++;
        span->flags = label->role | (kind & HL_PACKED_LOW_FLAGS) |
                      (kind & HL_PACKED_END) * (HL_SPAN_END_EVENT / HL_PACKED_END);
    }
    out->len = (size_t)(span - out->at);
    return true;
}

bool hl_span_store_unpack_track(const hl_span_store *store, uint32_t track, hl_span_list *out,
                                hl_error *err)
{
    const hl_packed_track *packed = &store->tracks.at[track];
    hl_buf bytes = {0};
    bool ok = true;
    if (packed->events.chunks.len > 1) /* Unpacking a chunk asks for more room than it fills. */
        HL_RESERVE(*out, packed->count + store->chunk_size);
    for (size_t i = 0; ok && i < packed->events.chunks.len; i++)
        ok = hl_span_store_unpack(store, &packed->events.chunks.at[i], &bytes, out, err);
    hl_buf_free(&bytes);
    return ok;
}

typedef struct {
    const hl_span_store *store;
    const hl_packed_run *run;
    hl_trace *trace;
    const hl_packed_chunk *chunk; /* That `bytes` holds, or null. */
    hl_buf bytes;
} args_mover;

static bool move_list(args_mover *mover, uint32_t *id, hl_error *err)
{
    if (!*id)
        return true;
    const hl_packed_chunk *chunks = mover->run->chunks.at;
    uint64_t offset = 4 * (uint64_t)(*id - 1);
    size_t after = HL_COUNT_LEADING(i, mover->run->chunks.len, chunks[i].first <= offset);
    const hl_packed_chunk *chunk = &chunks[after - 1];
    if (chunk != mover->chunk && !read_chunk(mover->store, chunk, &mover->bytes, err))
        return false;
    mover->chunk = chunk;
    const char *at = mover->bytes.ptr + (offset - chunk->first);
    *id = hl_trace_add_args(mover->trace, (hl_str){at + 4, (uint32_t)hl_load_le64(at)});
    return true;
}

bool hl_span_store_move_args(const hl_span_store *store, uint32_t track, hl_span_list *spans,
                             hl_trace *trace, hl_error *err)
{
    args_mover mover = {store, &store->tracks.at[track].args, trace};
    bool ok = true;
    for (size_t i = 0; ok && mover.run->chunks.len && i < spans->len; i++)
        ok = move_list(&mover, &spans->at[i].args, err) &&
             move_list(&mover, &spans->at[i].end_args, err);
    hl_buf_free(&mover.bytes);
    return ok;
}

void hl_span_store_empty_track(hl_span_store *store, uint32_t track)
{
    hl_packed_track *packed = &store->tracks.at[track];
    free_run(&packed->events);
    free_run(&packed->args);
    *packed = (hl_packed_track){.flags = packed->flags};
}

void hl_span_store_renumber(hl_span_store *store, const uint32_t *indexes)
{
    hl_packed_track *old = store->tracks.at;
    size_t count = store->tracks.len;
    store->tracks.at = NULL;
    store->tracks.len = store->tracks.cap = 0;
    for (size_t i = 0; i < count; i++) {
        if (indexes[i] == HL_NONE)
            continue;
        while (store->tracks.len <= indexes[i])
            HL_PUSH(store->tracks, (hl_packed_track){0});
        hl_packed_track *track = &store->tracks.at[indexes[i]];
        uint32_t flags = track->flags | old[i].flags;
        if (old[i].count)
            *track = old[i];
        track->flags = flags;
    }
    free(old);
}
