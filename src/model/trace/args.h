/* args.h: the typed arguments of an event, packed into bytes.
 *
 * A list of arguments is a run of entries closed by an end mark; objects and arrays nest the same
 * way. Writing needs only a buffer, so any thread can do it. */
#ifndef HL_ARGS_H
#define HL_ARGS_H

#include "base/buf.h"
#include "base/intern.h"
#include "base/number.h"

typedef enum {
    HL_ARG_END,
    HL_ARG_NULL,
    HL_ARG_BOOL,
    HL_ARG_INT,
    HL_ARG_NUMBER, /* Any other number, as JSON spells it, or NaN, Infinity or -Infinity. */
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

/* NULL, or the start of an OBJECT, ARRAY or FIELDS. */
void hl_args_put(hl_buf *out, hl_arg_kind kind, hl_key key);
void hl_args_put_bool(hl_buf *out, hl_key key, bool value);
void hl_args_put_int(hl_buf *out, hl_key key, int64_t value);
void hl_args_put_uint(hl_buf *out, hl_key key, uint64_t value);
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
    int64_t integer; /* INT and BOOL. */
    hl_str text;     /* NUMBER and TEXT. */
    hl_args inside;  /* OBJECT, ARRAY and FIELDS. */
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
void hl_args_step(hl_args *args, hl_arg *out);

/* The next entry at this depth, passing over FIELDS. False at the end. */
bool hl_args_next(hl_args *args, hl_arg *out);

/* Whether it is an object or array that is not empty. */
bool hl_arg_has_entries(const hl_arg *arg);

/* What the list's FIELDS holds; empty if it has none. */
hl_args hl_args_fields(hl_args args);

/* Looks up a key, or a path such as "client.port" or "params[0]". */
bool hl_args_find(hl_args args, hl_str path, hl_arg *out);

/* The value of an INT, NUMBER, or TEXT that spells a number. */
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

/* Appends a value as a label: text as it is, and what nests as in [1, {a: 2}]. */
void hl_arg_describe(const hl_arg *arg, hl_buf *out);

#endif
