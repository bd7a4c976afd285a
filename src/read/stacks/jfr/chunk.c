#include "read/stacks/jfr/chunk.h"

#include "base/number.h"
#include "base/utf8.h"

enum { METADATA_EVENT, CHECKPOINT_EVENT };
/* A checkpoint with this flag repeats the header. The JVM writes one after each flush, when all
 * that the events before it refer to is in the file. */
enum { ENDS_FLUSH = 1 << 1 };
enum { NULL_STRING, EMPTY_STRING, POOLED_STRING, UTF8_STRING, UTF16_STRING, LATIN1_STRING };

#define LONGEST_NS ((int64_t)1 << 59)

void hl_jfr_forget_keys(hl_map *map)
{
    size_t count = map->len;
    hl_map_free(map);
    hl_map_reserve(map, count);
}

hl_jfr_cursor hl_jfr_cursor_at(const hl_jfr_chunk *chunk, uint64_t offset)
{
    const uint8_t *start = (const uint8_t *)chunk->bytes.ptr;
    return (hl_jfr_cursor){start + HL_MIN(offset, chunk->sound_size), start + chunk->sound_size};
}

static size_t offset_of(const hl_jfr_chunk *chunk, const hl_jfr_cursor *in)
{
    return (size_t)((const char *)in->at - chunk->bytes.ptr);
}

static hl_str take_bytes(hl_jfr_cursor *in, uint64_t count)
{
    in->failed |= count > (size_t)(in->end - in->at);
    hl_str bytes = {(const char *)in->at, in->failed ? 0 : count};
    in->at += bytes.len;
    return bytes;
}

static uint8_t take_byte(hl_jfr_cursor *in)
{
    hl_str byte = take_bytes(in, 1);
    return byte.len ? (uint8_t)*byte.ptr : 0;
}

bool hl_jfr_take_event(hl_jfr_cursor *in, uint64_t *type_id, hl_jfr_cursor *fields)
{
    *fields = *in;
    uint64_t size = hl_jfr_number(fields);
    *type_id = hl_jfr_number(fields);
    if (fields->failed || size > (size_t)(in->end - in->at) || in->at + size < fields->at)
        return false;
    in->at = fields->end = in->at + size;
    return true;
}

/* Appends its text to `out`, unless that is null. Returns its key if it is in the pool, or 0. */
static uint64_t take_string(hl_jfr_cursor *in, hl_buf *out)
{
    uint8_t encoding = take_byte(in);
    uint64_t length = encoding >= POOLED_STRING ? hl_jfr_number(in) : 0;
    in->failed |= encoding > LATIN1_STRING;
    if (encoding == POOLED_STRING)
        return length;
    if (encoding == UTF8_STRING) {
        hl_str text = take_bytes(in, length);
        if (out)
            hl_buf_add(out, text);
        return 0;
    }
    for (; length && !in->failed; length--) {
        uint32_t code = encoding == UTF16_STRING ? (uint16_t)hl_jfr_number(in) : take_byte(in);
        if (code >> 10 == 0xd800 >> 10 && length > 1) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (uint32_t)(hl_jfr_number(in) & 0x3ff));
            length--;
        }
        if (out)
            hl_utf8_add(out, code);
    }
    return 0;
}

hl_str hl_jfr_take_string(hl_jfr_chunk *chunk, hl_jfr_cursor *in)
{
    chunk->text.len = 0;
    uint64_t key = take_string(in, &chunk->text);
    if (key) {
        hl_jfr_cursor pooled =
            hl_jfr_cursor_at(chunk, hl_map_get(&chunk->constants, key, chunk->string_type));
        take_string(&pooled, &chunk->text);
    }
    return hl_buf_str(&chunk->text);
}

/* Stacks are most of a file, so this takes all the numbers that end in the next eight bytes at
 * once. */
static void skip_numbers(hl_jfr_cursor *in, uint64_t count)
{
    hl_jfr_cursor own = *in;
    while (count && !own.failed) {
        bool has_room = count >= 8 && own.end - own.at >= 8;
        uint64_t last_bytes =
            has_room ? ~hl_load_le64((const char *)own.at) & 0x8080808080808080U : 0;
        if (last_bytes) {
            own.at += 8 - __builtin_clzll(last_bytes) / 8;
            count -= (last_bytes >> 7) * 0x0101010101010101U >> 56;
        } else {
            hl_jfr_number(&own);
            count--;
        }
    }
    *in = own;
}

/* Skips `count` primitives, or structs that each have `varints`. */
static void skip_flat(hl_jfr_cursor *in, hl_jfr_encoding encoding, uint64_t count, uint64_t varints)
{
    count = HL_MIN(count, UINT32_MAX); /* More than any chunk has room for. */
    if (encoding == HL_JFR_STRUCT || encoding == HL_JFR_VARINT) {
        skip_numbers(in, count * (encoding == HL_JFR_STRUCT ? varints : 1));
    } else if (encoding == HL_JFR_STRING) {
        for (; count && !in->failed; count--)
            take_string(in, NULL);
    } else {
        take_bytes(in, count * (encoding == HL_JFR_BYTE ? 1 : encoding == HL_JFR_FLOAT ? 4 : 8));
    }
}

/* A struct without fields is a fault, so that every few steps take a byte. */
static void skip_value(const hl_jfr_chunk *chunk, hl_jfr_cursor *in, const hl_jfr_field *outermost)
{
    enum { DEEPEST = 16 };
    struct level {
        const hl_jfr_field *field, *next, *end;
        uint64_t left; /* Values of `field`. */
    } levels[DEEPEST];
    struct level *top = levels;
    *top = (struct level){NULL, outermost, outermost + 1};
    while (!in->failed) {
        if (top->left == 0 && top->next == top->end) {
            if (top == levels)
                return;
            top--;
            continue;
        }
        if (top->left == 0) {
            top->field = top->next++;
            top->left = top->field->is_array ? hl_jfr_number(in) : 1;
            continue;
        }
        const hl_jfr_type *type = &chunk->types.at[top->field->type];
        if (top->field->encoding != HL_JFR_STRUCT || type->is_flat) {
            skip_flat(in, top->field->encoding, top->left, type->field_count);
            top->left = 0;
            continue;
        }
        top->left--;
        in->failed |= type->field_count == 0 || top == &levels[DEEPEST - 1];
        if (!in->failed) {
            const hl_jfr_field *first = &chunk->fields.at[type->first_field];
            *++top = (struct level){NULL, first, first + type->field_count};
        }
    }
}

/* Without `to_end`, the cursor stops before a last field that would only be skipped. */
static bool take_fields(const hl_jfr_chunk *chunk, hl_jfr_cursor *in, uint32_t type, bool to_end,
                        hl_jfr_record *out)
{
    const hl_jfr_type *layout = &chunk->types.at[type];
    for (uint32_t i = 0; i < layout->field_count && !in->failed; i++) {
        const hl_jfr_field *field = &chunk->fields.at[layout->first_field + i];
        hl_jfr_value *value = &out->at[field->use];
        *value = (hl_jfr_value){offset_of(chunk, in), field};
        if (field->encoding == HL_JFR_VARINT && !field->is_array)
            value->number = hl_jfr_number(in);
        else if (field->encoding == HL_JFR_BYTE && !field->is_array)
            value->number = take_byte(in);
        else if (to_end || i + 1 < layout->field_count)
            skip_value(chunk, in, field);
    }
    return !in->failed && layout->field_count;
}

bool hl_jfr_take_record(const hl_jfr_chunk *chunk, hl_jfr_cursor *in, uint32_t type,
                        hl_jfr_record *out)
{
    const hl_jfr_type *layout = &chunk->types.at[type];
    if (!layout->is_flat)
        return take_fields(chunk, in, type, true, out);
    /* Samples and frames are most of a file. A cursor of its own stays in registers. */
    hl_jfr_cursor own = *in;
    const hl_jfr_field *field = &chunk->fields.at[layout->first_field];
    for (const hl_jfr_field *end = field + layout->field_count; field < end; field++)
        out->at[field->use] = (hl_jfr_value){hl_jfr_number(&own), field};
    *in = own;
    return !own.failed;
}

static uint32_t offset_of_constant(const hl_jfr_chunk *chunk, hl_jfr_value key)
{
    return key.field && key.field->is_key
               ? hl_map_get(&chunk->constants, key.number, key.field->type)
               : HL_NONE;
}

bool hl_jfr_look_up(const hl_jfr_chunk *chunk, hl_jfr_value key, hl_jfr_record *out)
{
    uint32_t offset = offset_of_constant(chunk, key);
    hl_jfr_cursor in = hl_jfr_cursor_at(chunk, offset);
    *out = (hl_jfr_record){0};
    return offset != HL_NONE && take_fields(chunk, &in, key.field->type, false, out);
}

/* A symbol or a member of an enumeration is a struct of one string, so it is stored as one is. */
hl_str hl_jfr_text(hl_jfr_chunk *chunk, hl_jfr_value value)
{
    bool is_string = value.field && value.field->encoding == HL_JFR_STRING;
    hl_jfr_cursor in =
        hl_jfr_cursor_at(chunk, is_string ? value.number : offset_of_constant(chunk, value));
    return hl_jfr_take_string(chunk, &in);
}

int64_t hl_jfr_ticks_to_ns(const hl_jfr_chunk *chunk, uint64_t ticks)
{
    enum { NS_PER_SECOND = 1000000000 };
    hl_fixed ns = (int64_t)ticks;
    if (chunk->ticks_per_second != NS_PER_SECOND)
        ns = ns * NS_PER_SECOND / chunk->ticks_per_second;
    return (int64_t)HL_MAX(HL_MIN(ns, LONGEST_NS), -LONGEST_NS);
}

/* Takes what precedes the pools, and returns its flags. */
static uint8_t take_checkpoint_header(hl_jfr_cursor *in, uint64_t *ticks)
{
    *ticks = hl_jfr_number(in);
    hl_jfr_number(in); /* Its duration. */
    hl_jfr_number(in); /* The distance to the previous checkpoint. */
    return take_byte(in);
}

static bool index_checkpoint(hl_jfr_chunk *chunk, hl_jfr_cursor in)
{
    uint64_t ticks;
    take_checkpoint_header(&in, &ticks);
    for (uint64_t pools = hl_jfr_number(&in); pools && !in.failed; pools--) {
        uint32_t type = hl_map_get(&chunk->type_indexes, hl_jfr_number(&in), 0);
        if (type == HL_NONE)
            return false;
        hl_jfr_field constant = {.type = type, .encoding = chunk->types.at[type].encoding};
        for (uint64_t left = hl_jfr_number(&in); left && !in.failed; left--) {
            uint64_t key = hl_jfr_number(&in);
            hl_map_intern(&chunk->constants, key, type, offset_of(chunk, &in));
            skip_value(chunk, &in, &constant);
        }
    }
    return !in.failed;
}

typedef struct {
    hl_jfr_cursor metadata; /* The latest, which has the types of those before it too. */
    HL_VEC(hl_jfr_cursor) checkpoints;
    size_t end;       /* Of the events that have a possible size. */
    size_t flush_end; /* Of the last flush, or 0. */
    uint64_t flush_ticks;
} outline;

static outline outline_of(const hl_jfr_chunk *chunk)
{
    outline found = {0};
    hl_jfr_cursor in = hl_jfr_cursor_at(chunk, HL_JFR_HEADER_SIZE);
    hl_jfr_cursor fields;
    for (uint64_t type_id; hl_jfr_take_event(&in, &type_id, &fields);) {
        if (type_id == METADATA_EVENT)
            found.metadata = fields;
        if (type_id != CHECKPOINT_EVENT)
            continue;
        HL_PUSH(found.checkpoints, fields);
        uint64_t ticks;
        if (take_checkpoint_header(&fields, &ticks) & ENDS_FLUSH) {
            found.flush_end = offset_of(chunk, &in);
            found.flush_ticks = ticks;
        }
    }
    found.end = offset_of(chunk, &in);
    return found;
}

/* Returns the offset of a fault, or 0. */
static size_t index_constants(hl_jfr_chunk *chunk, const outline *found)
{
    if (!found->metadata.at)
        return HL_JFR_HEADER_SIZE;
    if (!hl_jfr_read_metadata(chunk, found->metadata))
        return offset_of(chunk, &found->metadata);
    for (size_t i = 0; i < found->checkpoints.len; i++) {
        size_t offset = offset_of(chunk, &found->checkpoints.at[i]);
        if (offset < chunk->sound_size && !index_checkpoint(chunk, found->checkpoints.at[i]))
            return offset;
    }
    return 0;
}

size_t hl_jfr_chunk_open(hl_jfr_chunk *chunk, bool is_whole)
{
    const char *header = chunk->bytes.ptr;
    chunk->start_ns = (int64_t)(hl_jfr_big_endian(header + 32, 8) & INT64_MAX);
    chunk->duration_ns = (int64_t)HL_MIN(hl_jfr_big_endian(header + 40, 8), (uint64_t)LONGEST_NS);
    chunk->start_ticks = hl_jfr_big_endian(header + 48, 8);
    chunk->ticks_per_second = hl_jfr_big_endian(header + 56, 8);
    chunk->sound_size = chunk->ticks_per_second ? chunk->bytes.len : 0;
    hl_jfr_forget_keys(&chunk->constants);
    outline found = outline_of(chunk);
    if (chunk->sound_size && (!is_whole || found.end < chunk->bytes.len)) {
        chunk->sound_size = found.flush_end;
        chunk->duration_ns =
            HL_MAX(hl_jfr_ticks_to_ns(chunk, found.flush_ticks - chunk->start_ticks), 0);
    }
    size_t fault = chunk->sound_size ? index_constants(chunk, &found) : 0;
    if (fault)
        chunk->sound_size = 0;
    free(found.checkpoints.at);
    return fault ? fault : found.end;
}

void hl_jfr_chunk_free(hl_jfr_chunk *chunk)
{
    hl_buf_free(&chunk->bytes);
    hl_strings_free(&chunk->names);
    free(chunk->types.at);
    free(chunk->fields.at);
    hl_map_free(&chunk->type_indexes);
    hl_map_free(&chunk->constants);
    hl_buf_free(&chunk->metadata);
    hl_buf_free(&chunk->text);
}
