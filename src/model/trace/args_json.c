#include "model/trace/args_json.h"

static inline void put_scalar(hl_json_writer *json, const hl_arg *arg)
{
    if (arg->kind == HL_ARG_INT)
        hl_json_put_int(json, NULL, arg->integer);
    else if (arg->kind == HL_ARG_REAL)
        hl_arg_format_real(arg, hl_json_slot(json, NULL));
    else if (arg->kind == HL_ARG_BOOL)
        hl_json_put_bool(json, NULL, arg->integer);
    else if (arg->kind == HL_ARG_NULL)
        hl_json_put_null(json, NULL);
    else if (arg->kind == HL_ARG_NUMBER && arg->text.len &&
             hl_is_digit(arg->text.ptr[arg->text.len - 1]))
        hl_json_put_raw(json, NULL, arg->text);
    else
        hl_json_put_text(json, NULL, arg->text);
}

/* Which kind of bracket is open at each depth. Few values nest deeper than one word holds. */
typedef struct {
    uint64_t recent; /* A set bit is an array, the innermost lowest. */
    size_t depth;
    HL_VEC(uint64_t) older;
} brackets;

static void open_bracket(brackets *open, bool is_array, hl_json_writer *json)
{
    if (open->depth++ % 64 == 0 && open->depth > 1)
        HL_PUSH(open->older, open->recent);
    open->recent = open->recent << 1 | is_array;
    hl_json_open(json, NULL, is_array ? '[' : '{');
}

static void close_bracket(brackets *open, hl_json_writer *json)
{
    hl_json_close(json, open->recent & 1 ? ']' : '}');
    open->recent >>= 1;
    if (--open->depth % 64 == 0 && open->older.len)
        open->recent = open->older.at[--open->older.len];
}

/* Writes what nests, and leaves `inside` just past its end. */
static void put_nested(hl_json_writer *json, hl_arg_kind kind, hl_args *inside)
{
    brackets open = {0};
    open_bracket(&open, kind == HL_ARG_ARRAY, json);
    while (open.depth) {
        hl_arg arg;
        hl_args_step(inside, &arg);
        if (arg.kind == HL_ARG_END) {
            close_bracket(&open, json);
            continue;
        }
        if (!(open.recent & 1))
            hl_json_put_key(json, arg.key);
        if (hl_arg_nests(&arg))
            open_bracket(&open, arg.kind == HL_ARG_ARRAY, json);
        else
            put_scalar(json, &arg);
    }
    free(open.older.at);
}

void hl_arg_write_json(hl_json_writer *json, const hl_arg *arg)
{
    hl_args inside = arg->inside;
    if (hl_arg_nests(arg))
        put_nested(json, arg->kind, &inside);
    else
        put_scalar(json, arg);
}

void hl_arg_write_member(hl_json_writer *json, const hl_arg *arg)
{
    hl_json_put_key(json, arg->key);
    hl_arg_write_json(json, arg);
}

void hl_args_write_members(hl_json_writer *json, hl_args args)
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
        hl_json_put_key(json, arg.key);
        if (hl_arg_nests(&arg))
            put_nested(json, arg.kind, &rest);
        else
            put_scalar(json, &arg);
    }
}

static void put_salted_id(hl_json_writer *json, const hl_arg *id, uint64_t salt)
{
    hl_arg salted = *id;
    hl_str digits = id->kind == HL_ARG_TEXT ? id->text : HL_S("");
    hl_str_take(&digits, HL_S("0x"));
    uint64_t number;
    if (hl_parse_hex(digits, &number)) {
        hl_json_put_key(json, id->key);
        hl_json_put_hex(json, NULL, number ^ salt);
        return;
    }
    if (id->kind == HL_ARG_INT)
        salted.integer ^= (int64_t)salt;
    hl_arg_write_member(json, &salted);
}

void hl_args_write_fields(hl_json_writer *json, hl_args args, uint64_t id_salt)
{
    hl_args fields = hl_args_fields(args);
    hl_arg field;
    while (hl_args_next(&fields, &field)) {
        if (id_salt && (hl_str_eq(field.key, HL_S("id")) || hl_str_eq(field.key, HL_S("bind_id"))))
            put_salted_id(json, &field, id_salt);
        else
            hl_arg_write_member(json, &field);
    }
}
