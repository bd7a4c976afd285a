/* json_writer.h: appends JSON to a buffer as it goes, placing the commas and escaping the texts.
 *
 *     hl_json_writer json = {buffer, HL_JSON_SPACED};
 *     hl_json_open(&json, NULL, '{');
 *     hl_json_put_int(&json, "runs", 3);
 *     hl_json_close(&json, '}');                      gives {"runs": 3}
 *
 * A function that takes a `key` adds a member of that name, which must need no escaping. With a
 * null key it adds an item of an array, a whole text, or the value that follows hl_json_put_key.
 * The writer never reads the buffer, so that a sink may be drained between any two calls. */
#ifndef HL_JSON_WRITER_H
#define HL_JSON_WRITER_H

#include <inttypes.h>

#include "base/number.h"
#include "io/escape.h"

typedef enum {
    HL_JSON_COMPACT,   /* {"a":1,"b":2} */
    HL_JSON_SPACED,    /* {"a": 1, "b": 2} */
    HL_JSON_IN_MARKUP, /* Compact, with <, > and & escaped, to stand inside SVG or HTML. */
} hl_json_style;

typedef struct hl_json_writer {
    hl_buf *out;
    hl_json_style style;
    bool comma_due; /* Start with true to continue an array or object that another writer began. */
} hl_json_writer;

/* Inlined, so that the length of a literal key is a constant. */
#define HL_JSON_INLINE static inline __attribute__((always_inline))

/* Writes the comma and the key, and returns the buffer for the caller to append one value to. */
HL_JSON_INLINE hl_buf *hl_json_slot(hl_json_writer *json, const char *key)
{
    hl_buf *out = json->out;
    size_t key_len = key ? strlen(key) : 0;
    bool spaced = json->style == HL_JSON_SPACED;
    bool comma = json->comma_due;
    json->comma_due = true;
    if (!key && !comma)
        return out;
    char *start = hl_buf_reserve(out, key_len + 6);
    memcpy(start, (const char[]){',', ' '}, 2);
    char *at = start + (comma ? 1 + spaced : 0);
    if (key) {
        *at++ = '"';
        /* NOLINTNEXTLINE(bugprone-not-null-terminated-result): a buffer holds no C string. */
        at = (char *)memcpy(at, key, key_len) + key_len;
        memcpy(at, (const char[]){'"', ':', ' '}, 3);
        at += 2 + spaced;
    }
    out->len += (size_t)(at - start);
    return out;
}

/* `bracket` is '{' or '['. */
HL_JSON_INLINE void hl_json_open(hl_json_writer *json, const char *key, char bracket)
{
    hl_buf_add_byte(hl_json_slot(json, key), bracket);
    json->comma_due = false;
}

/* `bracket` is '}' or ']'. */
static inline void hl_json_close(hl_json_writer *json, char bracket)
{
    hl_buf_add_byte(json->out, bracket);
    json->comma_due = true;
}

/* Puts the next member or item on a new line, after `indent` spaces. One must follow. */
static inline void hl_json_new_line(hl_json_writer *json, size_t indent)
{
    if (json->comma_due)
        hl_buf_add_byte(json->out, ',');
    hl_buf_add_byte(json->out, '\n');
    if (indent)
        hl_buf_repeat(json->out, ' ', indent);
    json->comma_due = false;
}

/* Puts the closing bracket on a new line, after `indent` spaces. */
static inline void hl_json_close_on_new_line(hl_json_writer *json, size_t indent, char bracket)
{
    json->comma_due = false;
    hl_json_new_line(json, indent);
    hl_json_close(json, bracket);
}

/* Closes the outermost array or object and ends its line. Another JSON text may follow. */
static inline void hl_json_end(hl_json_writer *json, char bracket)
{
    hl_buf_add(json->out, (hl_str){(const char[]){bracket, '\n'}, 2});
    json->comma_due = false;
}

/* `value` is JSON already. */
HL_JSON_INLINE void hl_json_put_raw(hl_json_writer *json, const char *key, hl_str value)
{
    hl_buf_add(hl_json_slot(json, key), value);
}

static inline void hl_json_put_null(hl_json_writer *json, const char *key)
{
    hl_json_put_raw(json, key, HL_S("null"));
}

static inline void hl_json_put_bool(hl_json_writer *json, const char *key, bool truth)
{
    hl_json_put_raw(json, key, truth ? HL_S("true") : HL_S("false"));
}

static inline void hl_json_put_int(hl_json_writer *json, const char *key, int64_t value)
{
    hl_format_i64(hl_json_slot(json, key), value);
}

static inline void hl_json_put_count(hl_json_writer *json, const char *key, uint64_t value)
{
    hl_format_u64(hl_json_slot(json, key), value);
}

static inline void hl_json_put_fixed(hl_json_writer *json, const char *key, hl_fixed value)
{
    hl_format_fixed(hl_json_slot(json, key), value);
}

/* NaN and the infinities, which JSON lacks, are null. */
static inline void hl_json_put_real(hl_json_writer *json, const char *key, double value)
{
    if (__builtin_isfinite(value))
        hl_format_real(hl_json_slot(json, key), value);
    else
        hl_json_put_null(json, key);
}

HL_JSON_INLINE void hl_json_put_text(hl_json_writer *json, const char *key, hl_str text)
{
    if (json->style == HL_JSON_IN_MARKUP)
        hl_escape_json_in_markup(hl_json_slot(json, key), text);
    else
        hl_escape_json(hl_json_slot(json, key), text);
}

/* An empty text is null. */
static inline void hl_json_put_text_or_null(hl_json_writer *json, const char *key, hl_str text)
{
    if (text.len)
        hl_json_put_text(json, key, text);
    else
        hl_json_put_null(json, key);
}

/* A string such as "0x1f", for an id of 64 bits, which JavaScript's numbers cannot hold. */
static inline void hl_json_put_hex(hl_json_writer *json, const char *key, uint64_t value)
{
    hl_buf_printf(hl_json_slot(json, key), "\"0x%" PRIx64 "\"", value);
}

/* A key that may need escaping. Its value follows, from a call with a null key. */
HL_JSON_INLINE void hl_json_put_key(hl_json_writer *json, hl_str key)
{
    hl_json_put_text(json, NULL, key);
    hl_buf_add_byte(json->out, ':');
    if (json->style == HL_JSON_SPACED)
        hl_buf_add_byte(json->out, ' ');
    json->comma_due = false;
}

#endif
