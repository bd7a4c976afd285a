/* args.h: the typed arguments of an event, packed into bytes.
 *
 * A list of arguments is a run of entries closed by an end mark; objects and arrays nest the same
 * way. Writing needs only a buffer, so any thread can do it.
 *
 * An entry is a tag byte, its key, its word, and any text:
 * - The tag has the kind in its low four bits, and above them the word's size, of 1 to 8 bytes.
 * - The key is a varint: twice the length of the text that follows, or twice an id plus one.
 * - The word is an integer in zigzag form, a double's bits, or the text's length. It is stored and
 *   loaded as eight bytes whatever its size, since no processor can predict a branch on a value. */
#ifndef HL_ARGS_H
#define HL_ARGS_H

#include "base/buf.h"
#include "base/intern.h"
#include "base/number.h"
#include "base/word.h"

typedef enum {
    HL_ARG_END,
    HL_ARG_NULL,
    HL_ARG_BOOL,
    HL_ARG_INT,
    HL_ARG_REAL, /* A finite double. */
    /* Any other number, as the capture spells it, so that no digit is lost; or NaN, Infinity or
     * -Infinity. */
    HL_ARG_NUMBER,
    HL_ARG_TEXT,
    HL_ARG_OBJECT,
    HL_ARG_ARRAY, /* Its entries have empty keys. */
    /* An object of the fields that Trace Event JSON has beside `args` and the model has no place
     * for, such as `tts` or `id2`. If present it is the list's first entry. */
    HL_ARG_FIELDS,
} hl_arg_kind;

/* A key is text, or to save room the id of one of the trace's strings. */
typedef struct {
    hl_str text;
    uint32_t id;
} hl_key;

#define HL_KEY(literal) ((hl_key){HL_S(literal)})
#define HL_KEY_ID(string_id) ((hl_key){.id = (string_id)})
#define HL_NO_KEY ((hl_key){.id = 0})

/* For the functions below. */
static inline void hl_args_put_entry(hl_buf *out, hl_arg_kind kind, hl_key key, uint64_t word)
{
    enum { MOST_BYTES_BESIDE_TEXT = 1 + 10 + 8 };
    unsigned size = hl_bytes_needed(word | 1);
    char *at = hl_buf_reserve(out, key.text.len + MOST_BYTES_BESIDE_TEXT);
    *at++ = (char)(kind | size << 4);
    uint64_t varint = key.id ? 2 * (uint64_t)key.id + 1 : 2 * (uint64_t)key.text.len;
    for (; varint >= 0x80; varint >>= 7)
        *at++ = (char)(varint | 0x80);
    *at++ = (char)varint;
    if (!key.id && key.text.len) {
        memcpy(at, key.text.ptr, key.text.len);
        at += key.text.len;
    }
    hl_store_le64(at, word);
    out->len = (size_t)(at + size - out->ptr);
}

/* Writes a NUMBER, which keeps every digit. */
void hl_args_put_exact(hl_buf *out, hl_key key, hl_fixed value);

static inline void hl_args_put_int(hl_buf *out, hl_key key, int64_t value)
{
    hl_args_put_entry(out, HL_ARG_INT, key, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

static inline void hl_args_put_uint(hl_buf *out, hl_key key, uint64_t value)
{
    if (value <= INT64_MAX)
        hl_args_put_int(out, key, (int64_t)value);
    else
        hl_args_put_exact(out, key, value * HL_FIXED_ONE);
}

/* NULL, or the start of an OBJECT, ARRAY or FIELDS. */
void hl_args_put(hl_buf *out, hl_arg_kind kind, hl_key key);
void hl_args_put_bool(hl_buf *out, hl_key key, bool value);
void hl_args_put_real(hl_buf *out, hl_key key, double value);
/* `kind` is TEXT or NUMBER. */
void hl_args_put_text(hl_buf *out, hl_arg_kind kind, hl_key key, hl_str text);

/* Reading a list loads up to this many bytes past its end, so whatever holds it has that room. */
enum { HL_ARGS_PADDING = 8 };

/* Closes an object, an array or the list. */
static inline void hl_args_put_end(hl_buf *out)
{
    *hl_buf_reserve(out, 1 + HL_ARGS_PADDING) = HL_ARG_END;
    out->len++;
}

/* A place in a list. A null `at` is an empty list. */
typedef struct {
    const char *at;
    const hl_strings *strings;
} hl_args;

typedef struct {
    hl_arg_kind kind;
    hl_str key;
    uint32_t key_id; /* 0 unless the key was written as an id. */
    union {
        int64_t integer; /* INT and BOOL. */
        double real;
    };
    hl_str text;    /* NUMBER and TEXT. */
    hl_args inside; /* OBJECT, ARRAY and FIELDS. */
} hl_arg;

static inline bool hl_arg_nests(const hl_arg *arg)
{
    return arg->kind >= HL_ARG_OBJECT;
}

/* Writes an entry that was read from a list of the same trace, with all that is inside it. */
void hl_args_put_copy(hl_buf *out, const hl_arg *arg);
/* Writes a whole list, with its end mark. Each key that is an id becomes its entry in `new_ids`,
 * unless that is null. */
void hl_args_copy_list(hl_buf *out, hl_args list, const uint32_t *new_ids);

/* The next entry in writing order: it enters what nests, and gives each END. The caller counts
 * the depth, and stops at the END that closes the list. */
static inline void hl_args_step(hl_args *args, hl_arg *out)
{
    const char *at = args->at;
    unsigned tag = at ? (unsigned char)*at++ : HL_ARG_END;
    out->kind = tag & 15;
    if (out->kind == HL_ARG_END) {
        args->at = at;
        return;
    }
    uint64_t key = *at & 0x7f;
    for (int shift = 7; *at++ & 0x80; shift += 7)
        key |= (uint64_t)(*at & 0x7f) << shift;
    out->key_id = key & 1 ? (uint32_t)(key / 2) : 0;
    out->key = key & 1 ? hl_strings_get(args->strings, out->key_id) : (hl_str){at, key / 2};
    at += key & 1 ? 0 : key / 2;
    unsigned size = tag >> 4;
    uint64_t word = hl_load_le64(at) & UINT64_MAX >> (64 - 8 * size);
    at += size;
    if (out->kind == HL_ARG_INT || out->kind == HL_ARG_BOOL) {
        out->integer = (int64_t)(word >> 1 ^ (0 - (word & 1)));
    } else if (out->kind == HL_ARG_REAL) {
        memcpy(&out->real, &word, sizeof word);
    } else if (out->kind == HL_ARG_TEXT || out->kind == HL_ARG_NUMBER) {
        out->text = (hl_str){at, word};
        at += word;
    }
    args->at = at;
    out->inside = *args;
}

/* The next entry at this depth, passing over FIELDS. False at the end. */
bool hl_args_next(hl_args *args, hl_arg *out);

/* Whether it is an object or array that is not empty. */
bool hl_arg_has_entries(const hl_arg *arg);

/* What the list's FIELDS holds; empty if it has none. */
hl_args hl_args_fields(hl_args args);

/* Looks up a key, or a path such as "client.port" or "params[0]". */
bool hl_args_find(hl_args args, hl_str path, hl_arg *out);

/* The value of an INT, REAL, NUMBER, or TEXT that spells a number. */
bool hl_arg_to_real(const hl_arg *arg, double *out);

/* The value of an INT, or of a NUMBER or TEXT that spells a whole number; otherwise 0. */
static inline uint64_t hl_arg_to_count(const hl_arg *arg)
{
    if (arg->kind == HL_ARG_INT)
        return (uint64_t)arg->integer;
    uint64_t count;
    bool has_text = arg->kind == HL_ARG_NUMBER || arg->kind == HL_ARG_TEXT;
    return has_text && hl_parse_u64(arg->text, &count) ? count : 0;
}

/* The whole number under `key`, or 0 if there is none or `key` is null. */
uint64_t hl_args_count(hl_args args, const char *key);

/* Appends a REAL with a point or an exponent, so that it is not read back as an integer. */
void hl_arg_format_real(const hl_arg *arg, hl_buf *out);

/* Appends a value as a label: text as it is, and what nests as in [1, {a: 2}]. */
void hl_arg_describe(const hl_arg *arg, hl_buf *out);

#endif
