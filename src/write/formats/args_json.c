#include "write/formats/args_json.h"

#include <inttypes.h>

#include "base/number.h"
#include "io/escape.h"

static inline void add_separator(hl_buf *out)
{
    if ((out->ptr[out->len - 1] | 0x20) != '{')
        hl_buf_add_byte(out, ',');
}

static inline void add_key(hl_buf *out, hl_str key)
{
    add_separator(out);
    hl_escape_json(out, key);
    hl_buf_add_byte(out, ':');
}

static inline void add_scalar(hl_buf *out, const hl_arg *arg)
{
    if (arg->kind == HL_ARG_INT)
        hl_format_i64(out, arg->integer);
    else if (arg->kind == HL_ARG_BOOL)
        hl_buf_add(out, arg->integer ? HL_S("true") : HL_S("false"));
    else if (arg->kind == HL_ARG_NULL)
        hl_buf_add(out, HL_S("null"));
    else if (arg->kind == HL_ARG_NUMBER && arg->text.len &&
             hl_is_digit(arg->text.ptr[arg->text.len - 1]))
        hl_buf_add(out, arg->text);
    else
        hl_escape_json(out, arg->text);
}

/* Which kind of bracket is open at each depth. Few values nest deeper than one word holds. */
typedef struct {
    uint64_t recent; /* A set bit is an array, the innermost lowest. */
    size_t depth;
    HL_VEC(uint64_t) older;
} brackets;

static void open_bracket(brackets *open, bool is_array, hl_buf *out)
{
    if (open->depth++ % 64 == 0 && open->depth > 1)
        HL_PUSH(open->older, open->recent);
    open->recent = open->recent << 1 | is_array;
    hl_buf_add_byte(out, is_array ? '[' : '{');
}

static void close_bracket(brackets *open, hl_buf *out)
{
    hl_buf_add_byte(out, open->recent & 1 ? ']' : '}');
    open->recent >>= 1;
    if (--open->depth % 64 == 0 && open->older.len)
        open->recent = open->older.at[--open->older.len];
}

/* Writes what nests, and leaves `inside` just past its end. */
static void add_nested(hl_buf *out, hl_arg_kind kind, hl_args *inside)
{
    brackets open = {0};
    open_bracket(&open, kind == HL_ARG_ARRAY, out);
    while (open.depth) {
        hl_arg arg;
        hl_args_step(inside, &arg);
        if (arg.kind == HL_ARG_END) {
            close_bracket(&open, out);
            continue;
        }
        if (open.recent & 1)
            add_separator(out);
        else
            add_key(out, arg.key);
        if (hl_arg_nests(&arg))
            open_bracket(&open, arg.kind == HL_ARG_ARRAY, out);
        else
            add_scalar(out, &arg);
    }
    free(open.older.at);
}

void hl_arg_write_json(hl_buf *out, const hl_arg *arg)
{
    hl_args inside = arg->inside;
    if (hl_arg_nests(arg))
        add_nested(out, arg->kind, &inside);
    else
        add_scalar(out, arg);
}

void hl_arg_write_member(hl_buf *out, const hl_arg *arg)
{
    add_key(out, arg->key);
    hl_arg_write_json(out, arg);
}

void hl_args_write_members(hl_buf *out, hl_args args)
{
    hl_arg arg;
    hl_args rest = args;
    hl_args_step(&rest, &arg);
    if (arg.kind == HL_ARG_FIELDS) {
        hl_args_next(&args, &arg);
        rest = arg.inside;
    }
    /* Not with hl_args_next, which would go through what nests a second time. */
    for (; arg.kind != HL_ARG_END; hl_args_step(&rest, &arg)) {
        add_key(out, arg.key);
        if (hl_arg_nests(&arg))
            add_nested(out, arg.kind, &rest);
        else
            add_scalar(out, &arg);
    }
}

static void add_salted_id(hl_buf *out, const hl_arg *id, uint64_t salt)
{
    hl_arg salted = *id;
    hl_str digits = id->kind == HL_ARG_TEXT ? id->text : HL_S("");
    hl_str_take(&digits, HL_S("0x"));
    uint64_t number;
    if (hl_parse_hex(digits, &number)) {
        add_key(out, id->key);
        hl_buf_printf(out, "\"0x%" PRIx64 "\"", number ^ salt);
        return;
    }
    if (id->kind == HL_ARG_INT)
        salted.integer ^= (int64_t)salt;
    hl_arg_write_member(out, &salted);
}

void hl_args_write_fields(hl_buf *out, hl_args args, uint64_t id_salt)
{
    hl_args fields = hl_args_fields(args);
    hl_arg field;
    while (hl_args_next(&fields, &field)) {
        if (id_salt && (hl_str_eq(field.key, HL_S("id")) || hl_str_eq(field.key, HL_S("bind_id"))))
            add_salted_id(out, &field, id_salt);
        else
            hl_arg_write_member(out, &field);
    }
}
