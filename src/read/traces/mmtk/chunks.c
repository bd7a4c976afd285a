/* Packs a block's records, and gives all records back in the order of time.
 *
 * A packed record is two bytes of sizes, its rule and its phase, and then how its time, thread,
 * value and line differ from those of the record before. Packets, whose values are type ids, and
 * other records, whose values are offsets, each have a value before of their own. */
#include "base/sort.h"
#include "base/word.h"
#include "read/traces/mmtk/log.h"

enum { HEAD = 4, LONGEST_RECORD = HEAD + 4 * 8, BLOCKS_IN_A_SLAB = 4 };

HL_DEFINE_SORT(sort_by_time, hl_mmtk_record, a->time < b->time)

static inline bool is_packet(const hl_mmtk_record *record)
{
    return hl_mmtk_rule_of(record)->role == HL_MMTK_PACKET;
}

hl_mmtk_chunk hl_mmtk_pack(const hl_mmtk_record *records, size_t count, hl_buf *packed)
{
    packed->len = 0;
    char *start = hl_buf_reserve(packed, (count + 1) * LONGEST_RECORD);
    char *at = start;
    hl_mmtk_chunk chunk = {.count = count, .earliest = INT64_MAX};
    const hl_mmtk_record *before = &(hl_mmtk_record){0};
    uint64_t values[2] = {0};
    for (const hl_mmtk_record *record = records; record < records + count; before = record++) {
        uint64_t *value = &values[is_packet(record)];
        char *head = at;
        at += HEAD;
        unsigned sizes = hl_put_sized(&at, hl_zigzag((uint64_t)(record->time - before->time)));
        sizes |= hl_put_sized(&at, hl_zigzag((uint64_t)(record->tid - before->tid))) << 4;
        sizes |= hl_put_sized(&at, hl_zigzag(record->value - *value)) << 8;
        sizes |= hl_put_sized(&at, record->line - before->line - 1) << 12;
        head[0] = (char)sizes;
        head[1] = (char)(sizes >> 8);
        head[2] = (char)record->rule;
        head[3] = record->phase;
        *value = record->value;
        chunk.earliest = HL_MIN(chunk.earliest, record->time);
    }
    hl_store_le64(at, 0);
    packed->len = (size_t)(at - start) + 8;
    return chunk;
}

void hl_mmtk_add_chunk(hl_mmtk_log *log, hl_mmtk_chunk chunk, hl_str packed)
{
    if (!log->slabs.len || HL_LAST(log->slabs).len + packed.len > HL_LAST(log->slabs).cap) {
        size_t size = HL_MAX(packed.len, BLOCKS_IN_A_SLAB * log->request->tuning.block_size);
        HL_PUSH(log->slabs, (hl_buf){0});
        hl_buf_reserve_table(&HL_LAST(log->slabs), size);
    }
    chunk.slab = log->slabs.len - 1;
    chunk.offset = HL_LAST(log->slabs).len;
    hl_buf_add(&HL_LAST(log->slabs), packed);
    HL_PUSH(log->chunks, chunk);
}

static void unpack(const hl_mmtk_log *log, const hl_mmtk_chunk *chunk, hl_mmtk_record *out)
{
    const char *at = log->slabs.at[chunk->slab].ptr + chunk->offset;
    int64_t time = 0;
    int64_t tid = 0;
    uint32_t line = chunk->lines_before;
    uint64_t values[2] = {chunk->texts_before, 0};
    for (size_t i = 0; i < chunk->count; i++, out++) {
        unsigned head = (unsigned)hl_load_le64(at);
        at += HEAD;
        out->rule = (uint8_t)(head >> 16);
        out->phase = (char)(head >> 24);
        out->flags = 0;
        uint64_t *value = &values[is_packet(out)];
        out->time = time += (int64_t)hl_unzigzag(hl_take_sized(&at, head & 15));
        out->tid = tid += (int64_t)hl_unzigzag(hl_take_sized(&at, head >> 4 & 15));
        out->value = *value += hl_unzigzag(hl_take_sized(&at, head >> 8 & 15));
        out->line = line += (uint32_t)hl_take_sized(&at, head >> 12 & 15) + 1;
    }
}

void hl_mmtk_start_unpacking(hl_mmtk_log *log)
{
    log->origin = INT64_MAX;
    for (size_t i = log->chunks.len; i-- > 0;)
        log->chunks.at[i].earliest = log->origin = HL_MIN(log->origin, log->chunks.at[i].earliest);
}

bool hl_mmtk_unpack_more(hl_mmtk_log *log, hl_mmtk_unpacker *at)
{
    if (at->next_chunk == log->chunks.len)
        return false;
    size_t left = at->records.len -= at->due;
    if (left)
        memmove(at->records.at, at->records.at + at->due, left * sizeof *at->records.at);
    /* At least doubling what waits keeps a log that is in no order from taking quadratic time. */
    while (at->next_chunk < log->chunks.len && at->records.len <= 2 * left) {
        hl_mmtk_chunk *chunk = &log->chunks.at[at->next_chunk++];
        HL_RESERVE(at->records, chunk->count);
        unpack(log, chunk, at->records.at + at->records.len);
        at->records.len += chunk->count;
        if (at->next_chunk == log->chunks.len || chunk[1].slab != chunk->slab)
            hl_buf_free(&log->slabs.at[chunk->slab]);
    }
    sort_by_time(at->records.at, at->records.len);
    int64_t horizon =
        at->next_chunk < log->chunks.len ? log->chunks.at[at->next_chunk].earliest : INT64_MAX;
    at->due = HL_COUNT_LEADING(i, at->records.len, at->records.at[i].time <= horizon);
    return true;
}
