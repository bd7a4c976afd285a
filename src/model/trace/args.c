#include "model/trace/args.h"

#include <math.h>

#include "base/number.h"

void hl_args_put(hl_buf *out, hl_arg_kind kind, hl_key key)
{
    hl_args_put_entry(out, kind, key, 0);
}

void hl_args_put_bool(hl_buf *out, hl_key key, bool value)
{
    hl_args_put_entry(out, HL_ARG_BOOL, key, value ? 2 : 0);
}

void hl_args_put_text(hl_buf *out, hl_arg_kind kind, hl_key key, hl_str text)
{
    hl_args_put_entry(out, kind, key, text.len);
    hl_buf_add(out, text);
}

void hl_args_put_exact(hl_buf *out, hl_key key, hl_fixed value)
{
    hl_buf digits = {0};
    hl_format_fixed(&digits, value);
    hl_args_put_text(out, HL_ARG_NUMBER, key, hl_buf_str(&digits));
    hl_buf_free(&digits);
}

void hl_args_put_real(hl_buf *out, hl_key key, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (isfinite(value))
        hl_args_put_entry(out, HL_ARG_REAL, key, bits);
    else
        hl_args_put_text(out, HL_ARG_NUMBER, key,
                         hl_str_of(isnan(value) ? "NaN" : &"-Infinity"[value > 0]));
}

bool hl_args_next(hl_args *args, hl_arg *out)
{
    do {
        hl_args_step(args, out);
        hl_arg inner;
        for (size_t depth = hl_arg_nests(out); depth; depth -= inner.kind == HL_ARG_END) {
            hl_args_step(args, &inner);
            depth += hl_arg_nests(&inner);
        }
    } while (out->kind == HL_ARG_FIELDS);
    if (out->kind == HL_ARG_END)
        args->at = NULL;
    return out->kind != HL_ARG_END;
}

static void put_alone(hl_buf *out, const hl_arg *arg, hl_key key)
{
    if (arg->kind == HL_ARG_INT)
        hl_args_put_int(out, key, arg->integer);
    else if (arg->kind == HL_ARG_REAL)
        hl_args_put_real(out, key, arg->real);
    else if (arg->kind == HL_ARG_BOOL)
        hl_args_put_bool(out, key, arg->integer);
    else if (arg->kind == HL_ARG_TEXT || arg->kind == HL_ARG_NUMBER)
        hl_args_put_text(out, arg->kind, key, arg->text);
    else
        hl_args_put(out, arg->kind, key);
}

void hl_args_put_copy(hl_buf *out, const hl_arg *arg)
{
    put_alone(out, arg, (hl_key){arg->key});
    if (hl_arg_nests(arg))
        hl_args_copy_list(out, arg->inside, NULL);
}

void hl_args_copy_list(hl_buf *out, hl_args list, const uint32_t *new_ids)
{
    const char *unwritten = list.at;
    for (size_t depth = 1; depth;) {
        const char *entry = list.at;
        hl_arg arg;
        hl_args_step(&list, &arg);
        depth = depth + hl_arg_nests(&arg) - (arg.kind == HL_ARG_END);
        if (arg.kind == HL_ARG_END || !new_ids || new_ids[arg.key_id] == arg.key_id)
            continue;
        hl_buf_add(out, (hl_str){unwritten, (size_t)(entry - unwritten)});
        put_alone(out, &arg, HL_KEY_ID(new_ids[arg.key_id]));
        unwritten = list.at;
    }
    hl_buf_add(out, (hl_str){unwritten, (size_t)(list.at - unwritten)});
}

bool hl_arg_has_entries(const hl_arg *arg)
{
    return hl_arg_nests(arg) && *arg->inside.at != HL_ARG_END;
}

hl_args hl_args_fields(hl_args args)
{
    hl_arg first;
    hl_args_step(&args, &first);
    return first.kind == HL_ARG_FIELDS ? args : (hl_args){0};
}

/* Takes "[N]" from `path`, and finds that element. */
static bool take_element(hl_args array, hl_str *path, hl_arg *out)
{
    size_t close = hl_str_find_byte(*path, ']');
    uint64_t index;
    if (close == HL_NOWHERE || path->ptr[0] != '[' ||
        !hl_parse_u64(hl_str_slice(*path, 1, close), &index))
        return false;
    *path = hl_str_from(*path, close + 1);
    while (hl_args_next(&array, out))
        if (index-- == 0)
            return true;
    return false;
}

/* Keys may hold dots, so the longest key that starts the path is taken from it. */
static bool take_member(hl_args object, hl_str *path, hl_arg *out)
{
    bool found = false;
    hl_arg arg;
    while (hl_args_next(&object, &arg)) {
        hl_str rest = *path;
        if (!hl_str_take(&rest, arg.key) || (found && arg.key.len < out->key.len) ||
            (rest.len && !(hl_arg_nests(&arg) && (rest.ptr[0] == '.' || rest.ptr[0] == '['))))
            continue;
        *out = arg;
        found = true;
    }
    if (found)
        *path = hl_str_from(*path, out->key.len);
    return found;
}

bool hl_args_find(hl_args args, hl_str path, hl_arg *out)
{
    bool found = take_member(args, &path, out);
    while (found && path.len) {
        if (out->kind == HL_ARG_ARRAY)
            found = take_element(out->inside, &path, out);
        else
            found = out->kind == HL_ARG_OBJECT && hl_str_take(&path, HL_S(".")) &&
                    take_member(out->inside, &path, out);
    }
    return found;
}

bool hl_arg_to_real(const hl_arg *arg, double *out)
{
    if (arg->kind == HL_ARG_INT || arg->kind == HL_ARG_REAL) {
        *out = arg->kind == HL_ARG_INT ? (double)arg->integer : arg->real;
        return true;
    }
    return (arg->kind == HL_ARG_NUMBER || arg->kind == HL_ARG_TEXT) &&
           hl_parse_real(arg->text, out);
}

uint64_t hl_args_count(hl_args args, const char *key)
{
    hl_arg arg;
    return key && hl_args_find(args, hl_str_of(key), &arg) ? hl_arg_to_count(&arg) : 0;
}

void hl_arg_format_real(const hl_arg *arg, hl_buf *out)
{
    size_t start = out->len;
    hl_format_real(out, arg->real);
    if (!strpbrk(hl_buf_cstr(out) + start, ".e"))
        hl_buf_add(out, HL_S(".0"));
}

static void describe_scalar(const hl_arg *arg, hl_buf *out)
{
    if (arg->kind == HL_ARG_INT)
        hl_format_fixed(out, arg->integer * HL_FIXED_ONE);
    else if (arg->kind == HL_ARG_REAL)
        hl_arg_format_real(arg, out);
    else if (arg->kind == HL_ARG_BOOL)
        hl_buf_add_text(out, arg->integer ? "true" : "false");
    else
        hl_buf_add(out, arg->kind == HL_ARG_NULL ? HL_S("null") : arg->text);
}

/* `closers` holds the closing bracket of all that is open. */
static void describe_entry(const hl_arg *entry, bool first, hl_buf *closers, hl_buf *out)
{
    hl_buf_add_text(out, first ? "" : ", ");
    if (closers->len && closers->ptr[closers->len - 1] == '}')
        hl_buf_printf(out, "%.*s: ", HL_STR_ARG(entry->key));
    if (hl_arg_nests(entry)) {
        hl_buf_add_text(out, entry->kind == HL_ARG_ARRAY ? "[" : "{");
        hl_buf_add_text(closers, entry->kind == HL_ARG_ARRAY ? "]" : "}");
    } else {
        describe_scalar(entry, out);
    }
}

void hl_arg_describe(const hl_arg *arg, hl_buf *out)
{
    hl_buf closers = {0};
    hl_args args = arg->inside;
    hl_arg entry = *arg;
    for (bool first = true;; hl_args_step(&args, &entry)) {
        if (entry.kind != HL_ARG_END)
            describe_entry(&entry, first, &closers, out);
        else if (closers.len)
            hl_buf_add_byte(out, closers.ptr[--closers.len]);
        first = hl_arg_nests(&entry);
        if (closers.len == 0)
            break;
    }
    hl_buf_free(&closers);
}
