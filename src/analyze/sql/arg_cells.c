#include "analyze/sql/arg_cells.h"

#include "model/trace/args_json.h"

/* An object or array that is open. */
typedef struct {
    size_t path_len, entries;
    bool is_array;
} level;

typedef HL_VEC(level) levels;

static bool spells_integer(hl_str number)
{
    for (size_t i = 1; i < number.len; i++)
        if (!hl_is_digit(number.ptr[i]))
            return false;
    return true;
}

hl_sql_cell hl_sql_arg_value(hl_sql_row *row, const hl_arg *arg)
{
    double real;
    if (arg->kind == HL_ARG_INT || arg->kind == HL_ARG_BOOL)
        return hl_sql_integer(arg->integer);
    if (arg->kind == HL_ARG_REAL)
        return hl_sql_real(arg->real);
    if (arg->kind == HL_ARG_NUMBER && hl_arg_to_real(arg, &real) && !__builtin_isnan(real) &&
        (__builtin_fabs(real) < 0x1p53 || !spells_integer(arg->text)))
        return hl_sql_real(real);
    if (arg->kind == HL_ARG_NUMBER || arg->kind == HL_ARG_TEXT)
        return hl_sql_text(arg->text);
    if (!hl_arg_nests(arg))
        return HL_SQL_NOTHING;
    row->text.len = 0;
    hl_arg_write_json(&(hl_json_writer){&row->text}, arg);
    return hl_sql_text(hl_buf_str(&row->text));
}

hl_sql_cell hl_sql_args_json(hl_sql_row *row, hl_span_args args)
{
    hl_arg arg;
    if (!hl_span_args_next(&args, &arg))
        return HL_SQL_NOTHING;
    row->text.len = 0;
    hl_json_writer json = {&row->text};
    hl_json_open(&json, NULL, '{');
    do
        hl_arg_write_member(&json, &arg);
    while (hl_span_args_next(&args, &arg));
    hl_json_close(&json, '}');
    return hl_sql_text(hl_buf_str(&row->text));
}

static void extend_path(hl_buf *path, level *outer, hl_str key)
{
    path->len = outer->path_len;
    if (outer->is_array) {
        hl_buf_add_byte(path, '[');
        hl_format_u64(path, outer->entries++);
        hl_buf_add_byte(path, ']');
    } else {
        hl_buf_add_byte(path, '.');
        hl_buf_add(path, key);
    }
}

static void flatten(hl_sql_row *row, hl_arg entry, levels *open)
{
    hl_buf *path = &row->text;
    hl_buf_set(path, entry.key);
    for (hl_args rest = entry.inside;; hl_args_step(&rest, &entry)) {
        if (entry.kind == HL_ARG_END && open->len) {
            open->len--;
        } else {
            if (open->len)
                extend_path(path, &HL_LAST(*open), entry.key);
            if (!hl_arg_has_entries(&entry)) {
                hl_buf_add(&row->keys, hl_buf_str(path));
                HL_PUSH(row->parts, (hl_sql_part){row->keys.len, entry});
            }
            if (hl_arg_nests(&entry))
                HL_PUSH(*open, (level){path->len, 0, entry.kind == HL_ARG_ARRAY});
        }
        if (open->len == 0)
            return;
    }
}

size_t hl_sql_flatten_args(hl_sql_row *row, hl_span_args args)
{
    levels open = {0};
    row->parts.len = row->keys.len = 0;
    for (hl_arg arg; hl_span_args_next(&args, &arg);)
        flatten(row, arg, &open);
    free(open.at);
    return row->parts.len;
}
