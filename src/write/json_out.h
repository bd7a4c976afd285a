/* json_out.h: JSON members written straight to a buffer, for outputs too large for a document. Each
 * function puts a comma first unless the buffer ends in an opening bracket. */
#ifndef HL_JSON_OUT_H
#define HL_JSON_OUT_H

#include "base/base.h"
#include "base/number.h"
#include "io/escape.h"

static inline void hl_json_put_comma(hl_buf *out)
{
    if (out->len && out->ptr[out->len - 1] != '{' && out->ptr[out->len - 1] != '[')
        hl_buf_add(out, HL_S(", "));
}

/* `key` needs no escaping. The value is still to come. */
static inline __attribute__((always_inline)) void hl_json_put_key(hl_buf *out, const char *key)
{
    hl_json_put_comma(out);
    hl_buf_add_byte(out, '"');
    hl_buf_add_text(out, key);
    hl_buf_add(out, HL_S("\": "));
}

/* Null unless it is finite. No comma. */
static inline void hl_json_add_real(hl_buf *out, double value)
{
    if (__builtin_isfinite(value))
        hl_format_real(out, value);
    else
        hl_buf_add(out, HL_S("null"));
}

static inline __attribute__((always_inline)) void hl_json_put_real(hl_buf *out, const char *key,
                                                                   double value)
{
    hl_json_put_key(out, key);
    hl_json_add_real(out, value);
}

/* Null if it is empty. */
static inline __attribute__((always_inline)) void hl_json_put_text(hl_buf *out, const char *key,
                                                                   hl_str text)
{
    hl_json_put_key(out, key);
    if (text.len)
        hl_escape_json(out, text);
    else
        hl_buf_add(out, HL_S("null"));
}

static inline void hl_json_put_bool(hl_buf *out, const char *key, bool truth)
{
    hl_json_put_key(out, key);
    hl_buf_add(out, truth ? HL_S("true") : HL_S("false"));
}

#endif
