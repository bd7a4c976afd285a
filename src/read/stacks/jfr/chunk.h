/* chunk.h: one chunk of a Java Flight Recorder file, held in memory.
 *
 * A chunk stands alone. After its header come events, each starting with its size and type. One
 * event is the metadata, which gives every type's fields in order. Others are checkpoints, which
 * hold the constant pools: the stacks, methods, classes and threads that events refer to by key. */
#ifndef HL_JFR_CHUNK_H
#define HL_JFR_CHUNK_H

#include "base/base.h"
#include "base/intern.h"
#include "base/word.h"

enum { HL_JFR_HEADER_SIZE = 68 };

/* A read past the end gives 0 and sets `failed`, so that callers check once for a whole record. */
typedef struct {
    const uint8_t *at, *end;
    bool failed;
} hl_jfr_cursor;

/* Seven bits from each byte, lowest first, but all eight from the ninth. */
static inline uint64_t hl_jfr_number(hl_jfr_cursor *in)
{
    if (in->end - in->at >= 8) {
        /* Lengths vary from one number to the next, so this takes all the bytes without a branch.
         */
        uint64_t word = hl_load_le64((const char *)in->at);
        uint64_t last_bytes = ~word & 0x8080808080808080U;
        if (last_bytes) {
            in->at += __builtin_ctzll(last_bytes) / 8 + 1;
            word &= (last_bytes ^ (last_bytes - 1)) & 0x7f7f7f7f7f7f7f7fU;
            word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
            word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
            return (word & 0x0fffffffU) | word >> 32 << 28;
        }
    }
    uint64_t number = 0;
    for (unsigned shift = 0; in->at < in->end; shift += 7) {
        uint64_t byte = *in->at++;
        if (byte < 0x80 || shift == 56)
            return number | byte << shift;
        number |= (byte & 0x7f) << shift;
    }
    in->failed = true;
    return 0;
}

enum { HL_JFR_SIGHT = 16 };

/* A bit for each of the next HL_JFR_SIGHT bytes that ends a number. 0 if there are fewer bytes, or
 * if a number among them may have nine, since a ninth byte has no mark. */
static inline uint32_t hl_jfr_number_ends(const hl_jfr_cursor *in)
{
    if (in->end - in->at < HL_JFR_SIGHT)
        return 0;
    uint32_t goes_on = 0;
    for (size_t half = 0; half < 2; half++) {
        uint64_t marks = hl_load_le64((const char *)in->at + 8 * half) & 0x8080808080808080U;
        goes_on |= (uint32_t)(marks * 0x0002040810204081U >> 56) << 8 * half;
    }
    uint32_t runs = goes_on & goes_on >> 1;
    runs &= runs >> 2;
    return runs & runs >> 4 ? 0 : ~goes_on & 0xffff;
}

/* The fields that hotlap uses. metadata.c gives the names that each has in the file. */
typedef enum {
    HL_JFR_UNUSED,
    HL_JFR_START,
    HL_JFR_DURATION,
    HL_JFR_THREAD,
    HL_JFR_STACK,
    HL_JFR_STATE,
    HL_JFR_CLASS,
    HL_JFR_AMOUNT,
    HL_JFR_TLAB_SIZE,
    HL_JFR_ID,
    HL_JFR_NAME,
    HL_JFR_OS_NAME,
    HL_JFR_VALUE,
    HL_JFR_TRUNCATED,
    HL_JFR_FRAMES,
    HL_JFR_METHOD,
    HL_JFR_LINE,
    HL_JFR_USES,
} hl_jfr_use;

typedef enum {
    HL_JFR_STRUCT,
    HL_JFR_VARINT, /* Integers of two bytes or more, and keys of constants. */
    HL_JFR_BYTE,
    HL_JFR_FLOAT,
    HL_JFR_DOUBLE,
    HL_JFR_STRING,
} hl_jfr_encoding;

typedef struct {
    uint64_t type_id;
    uint32_t type; /* Its index. */
    hl_jfr_encoding encoding;
    hl_jfr_use use;
    bool is_key, is_array;
} hl_jfr_field;

typedef struct {
    hl_str name;
    hl_jfr_encoding encoding;
    uint32_t first_field, field_count;
    bool is_flat; /* It has fields, and each is one varint, as in a stack's frames. */
} hl_jfr_type;

/* All zero is ready for hl_jfr_chunk_open, which may be called again for the next chunk. */
typedef struct {
    hl_buf bytes;
    size_t sound_size; /* Where the events that can be read end. */
    int64_t start_ns, duration_ns;
    uint64_t start_ticks, ticks_per_second;

    hl_strings names;
    HL_VEC(hl_jfr_type) types;
    HL_VEC(hl_jfr_field) fields;
    hl_map type_indexes; /* By id. */
    uint32_t string_type;
    hl_buf metadata;  /* That the types were read from. Most chunks repeat the previous one's. */
    hl_map constants; /* By type and key, the offset of each. */
    hl_buf text;
} hl_jfr_chunk;

/* A number, the key of a constant, or else the offset of a string, array or struct. A field that
 * the record lacks is all zero. */
typedef struct {
    uint64_t number;
    const hl_jfr_field *field;
} hl_jfr_value;

typedef struct {
    hl_jfr_value at[HL_JFR_USES];
} hl_jfr_record;

static inline uint64_t hl_jfr_big_endian(const char *at, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)at[i];
    return number;
}

/* Indexes `bytes`, which start with a whole header. Unless they are whole and well formed, that
 * covers them only up to the JVM's last flush, and `sound_size` is 0 if there was none. Returns the
 * offset of the first fault, or else their length. */
size_t hl_jfr_chunk_open(hl_jfr_chunk *chunk, bool is_whole);
void hl_jfr_chunk_free(hl_jfr_chunk *chunk);

/* Empties a map of one chunk's keys. The next is likely to have as many, so it keeps its room. */
void hl_jfr_forget_keys(hl_map *map);

/* From `offset` to the end of what is sound. */
hl_jfr_cursor hl_jfr_cursor_at(const hl_jfr_chunk *chunk, uint64_t offset);
/* Takes an event, and gives its type's id and its fields. False at the end, or at a fault. */
bool hl_jfr_take_event(hl_jfr_cursor *in, uint64_t *type_id, hl_jfr_cursor *fields);
/* Sets only the fields that the type has. */
bool hl_jfr_take_record(const hl_jfr_chunk *chunk, hl_jfr_cursor *in, uint32_t type,
                        hl_jfr_record *out);
/* The result is valid until the next string is read. */
hl_str hl_jfr_take_string(hl_jfr_chunk *chunk, hl_jfr_cursor *in);

/* The constant that a key refers to. If there is none, the result is false and `out` is empty. */
bool hl_jfr_look_up(const hl_jfr_chunk *chunk, hl_jfr_value key, hl_jfr_record *out);
/* The text of a string, or of the key of a symbol or of an enumeration's member; else empty. It is
 * valid until the next string is read. */
hl_str hl_jfr_text(hl_jfr_chunk *chunk, hl_jfr_value value);

/* Within ±2^59, so that a few can be added. */
int64_t hl_jfr_ticks_to_ns(const hl_jfr_chunk *chunk, uint64_t ticks);

/* For chunk.c: replaces the types with those of the metadata event whose fields are `in`. */
bool hl_jfr_read_metadata(hl_jfr_chunk *chunk, hl_jfr_cursor in);

#endif
