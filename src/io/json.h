/* json.h: a JSON tokenizer over bytes in memory. It builds no tree.
 *
 * Each function skips white space, takes one thing and returns true, or returns false and leaves
 * `at` at the fault. `at == end` then means that the text stopped early, and is not wrong so far.
 * Beyond the standard it takes NaN, Infinity and -Infinity, which Python writes, control
 * characters inside strings, and a comma before a closing bracket. */
#ifndef HL_JSON_H
#define HL_JSON_H

#include "base/buf.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef struct {
    const char *at, *end;
} hl_json;

static inline hl_json hl_json_over(hl_str text)
{
    return text.len ? (hl_json){text.ptr, text.ptr + text.len} : (hl_json){0};
}

/* The next byte that is not white space, without taking it; -1 at the end. */
static inline int hl_json_peek(hl_json *json)
{
    for (; json->at < json->end; json->at++) {
        unsigned char c = (unsigned char)*json->at;
        if (c > ' ' || !hl_is_blank((char)c))
            return c;
    }
    return -1;
}

static inline bool hl_json_take(hl_json *json, char wanted)
{
    if (hl_json_peek(json) != wanted)
        return false;
    json->at++;
    return true;
}

/* The first quote or backslash from `at`, or `end`. */
static inline const char *hl_json_find_quote(const char *at, const char *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        int hits = _mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                                  _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
        if (hits)
            return at + __builtin_ctz((unsigned)hits);
    }
#endif
    while (at < end && *at != '"' && *at != '\\')
        at++;
    return at;
}

/* A string as it stands between its quotes. */
typedef struct {
    hl_str raw;
    bool escaped;
} hl_json_text;

static inline bool hl_json_string(hl_json *json, hl_json_text *out)
{
    if (!hl_json_take(json, '"'))
        return false;
    const char *start = json->at;
    const char *at = hl_json_find_quote(start, json->end);
    out->escaped = false;
    while (at < json->end && *at == '\\') {
        out->escaped = true;
        at = json->end - at > 2 ? hl_json_find_quote(at + 2, json->end) : json->end;
    }
    json->at = at + (at < json->end);
    out->raw = (hl_str){start, (size_t)(at - start)};
    return at < json->end;
}

/* The string's text: `raw` itself, or its decoding, which replaces the contents of `scratch`. An
 * unknown escape stays as written, and half a surrogate pair becomes U+FFFD. */
hl_str hl_json_decode(hl_json_text text, hl_buf *scratch);

/* A number, true, false or null, as written. One that reaches `end` counts as stopping early. */
bool hl_json_scalar(hl_json *json, hl_str *out);

/* Passes over a value by matching its brackets, without checking what is between them. */
bool hl_json_skip(hl_json *json);

/* Passes over a value, checking all of it. */
bool hl_json_check(hl_json *json);

/* hl_json_skip for a value that comes in pieces. Start with all zero, at its first bracket or
 * quote. */
typedef struct {
    size_t depth;
    bool in_string, after_backslash;
} hl_json_skipper;

bool hl_json_skip_piece(hl_json_skipper *skipper, hl_json *json);

typedef enum { HL_JSON_MORE, HL_JSON_CLOSED, HL_JSON_FAULT } hl_json_step;

/* Inside an array or object: takes the comma that is due unless this is the `first` entry, or the
 * closing bracket. */
static inline hl_json_step hl_json_next(hl_json *json, char closer, bool first)
{
    bool separated = first || hl_json_take(json, ',');
    if (hl_json_take(json, closer))
        return HL_JSON_CLOSED;
    return separated && json->at < json->end ? HL_JSON_MORE : HL_JSON_FAULT;
}

/* A key and its colon. */
static inline bool hl_json_key(hl_json *json, hl_json_text *key)
{
    return hl_json_string(json, key) && hl_json_take(json, ':');
}

#endif
