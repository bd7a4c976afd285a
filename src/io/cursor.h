/* cursor.h: bounded reading of little-endian fields. Past the end, reads give zeros and set
 * `overrun`, so one check after the last of them is enough. */
#ifndef HL_CURSOR_H
#define HL_CURSOR_H

#include "base/base.h"
#include "base/word.h"

typedef struct {
    hl_str rest;
    bool overrun;
} hl_cursor;

/* `count` items of `size` bytes each. */
static inline hl_str hl_cursor_items(hl_cursor *cursor, uint64_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > cursor->rest.len) {
        *cursor = (hl_cursor){.overrun = true};
        return (hl_str){0};
    }
    hl_str items = hl_str_slice(cursor->rest, 0, bytes);
    cursor->rest = hl_str_from(cursor->rest, bytes);
    return items;
}

static inline uint64_t hl_cursor_u64(hl_cursor *cursor)
{
    hl_str bytes = hl_cursor_items(cursor, 1, sizeof(uint64_t));
    return bytes.len ? hl_load_le64(bytes.ptr) : 0;
}

/* A number of `size` bytes, up to 8. */
static inline uint64_t hl_cursor_number(hl_cursor *cursor, size_t size)
{
    char word[sizeof(uint64_t)] = {0};
    hl_str bytes = hl_cursor_items(cursor, 1, size);
    if (bytes.len)
        memcpy(word, bytes.ptr, size);
    return hl_load_le64(word);
}

static inline uint32_t hl_cursor_u32(hl_cursor *cursor)
{
    return (uint32_t)hl_cursor_number(cursor, sizeof(uint32_t));
}

/* A text in a field that NULs pad. */
static inline hl_str hl_until_nul(hl_str field)
{
    size_t end = hl_str_find_byte(field, '\0');
    return hl_str_slice(field, 0, HL_MIN(end, field.len));
}

#endif
