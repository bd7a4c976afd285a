#include "model/trace/args.h"

#include <math.h>

#include "base/number.h"
#include "base/word.h"

/* An entry is a tag byte, its key, its word, and any text.
 *
 * - The tag has the kind in its low four bits, and in the others the word's size, of 1 to 8 bytes.
 * - The key is a varint: twice the length of the text that follows, or twice an id plus one.
 * - The word is an integer in zigzag form, or the length of the text. It is stored and loaded as
 *   eight bytes whatever its size, since no processor can predict a branch on a value. */
enum { SIZE_SHIFT = 4, KIND_BITS = 15, MOST_BYTES_BESIDE_KEY = 1 + 10 + 8 };

static inline char *put_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static inline uint64_t take_varint(const char **at)
{
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        unsigned char byte = (unsigned char)*(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static inline void put_entry(hl_buf *out, hl_arg_kind kind, hl_key key, uint64_t word)
{
    unsigned size = 8 - (unsigned)__builtin_clzll(word | 1) / 8;
    char *at = hl_buf_reserve(out, key.text.len + MOST_BYTES_BESIDE_KEY);
    *at++ = (char)(kind | size << SIZE_SHIFT);
    at = put_varint(at, key.id ? 2 * (uint64_t)key.id + 1 : 2 * (uint64_t)key.text.len);
    if (!key.id && key.text.len) {
        memcpy(at, key.text.ptr, key.text.len);
        at += key.text.len;
    }
    hl_store_le64(at, word);
    out->len = (size_t)(at + size - out->ptr);
}

void hl_args_put(hl_buf *out, hl_arg_kind kind, hl_key key)
{
    put_entry(out, kind, key, 0);
}

void hl_args_put_bool(hl_buf *out, hl_key key, bool value)
{
    put_entry(out, HL_ARG_BOOL, key, value ? 2 : 0);
}

void hl_args_put_int(hl_buf *out, hl_key key, int64_t value)
{
    put_entry(out, HL_ARG_INT, key, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

void hl_args_put_text(hl_buf *out, hl_arg_kind kind, hl_key key, hl_str text)
{
    put_entry(out, kind, key, text.len);
    hl_buf_add(out, text);
}

void hl_args_put_uint(hl_buf *out, hl_key key, uint64_t value)
{
    if (value <= INT64_MAX) {
        hl_args_put_int(out, key, (int64_t)value);
        return;
    }
    hl_buf digits = {0};
    hl_format_u64(&digits, value);
    hl_args_put_text(out, HL_ARG_NUMBER, key, hl_buf_str(&digits));
    hl_buf_free(&digits);
}

void hl_args_put_real(hl_buf *out, hl_key key, double value)
{
    hl_buf digits = {0};
    if (isfinite(value))
        hl_format_real(&digits, value);
    else
        hl_buf_add_text(&digits, isnan(value) ? "NaN" : &"-Infinity"[value > 0]);
    if (!strpbrk(hl_buf_cstr(&digits), ".eNI"))
        hl_buf_add(&digits, HL_S(".0")); /* So that it is not read back as an integer. */
    hl_args_put_text(out, HL_ARG_NUMBER, key, hl_buf_str(&digits));
    hl_buf_free(&digits);
}

void hl_args_step(hl_args *args, hl_arg *out)
{
    const char *at = args->at;
    unsigned tag = at ? (unsigned char)*at++ : HL_ARG_END;
    out->kind = tag & KIND_BITS;
    if (out->kind == HL_ARG_END) {
        args->at = at;
        return;
    }
    uint64_t key = take_varint(&at);
    out->key_id = key & 1 ? (uint32_t)(key / 2) : 0;
    out->key = key & 1 ? hl_strings_get(args->strings, out->key_id) : (hl_str){at, key / 2};
    at += key & 1 ? 0 : key / 2;
    unsigned size = tag >> SIZE_SHIFT;
    uint64_t word = hl_load_le64(at) & UINT64_MAX >> (64 - 8 * size);
    at += size;
    if (out->kind == HL_ARG_INT || out->kind == HL_ARG_BOOL) {
        out->integer = (int64_t)(word >> 1 ^ (0 - (word & 1)));
    } else if (out->kind == HL_ARG_TEXT || out->kind == HL_ARG_NUMBER) {
        out->text = (hl_str){at, word};
        at += word;
    }
    args->at = at;
    out->inside = *args;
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
    if (arg->kind == HL_ARG_INT) {
        *out = (double)arg->integer;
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

static void describe_scalar(const hl_arg *arg, hl_buf *out)
{
    if (arg->kind == HL_ARG_INT)
        hl_format_fixed(out, arg->integer * HL_FIXED_ONE);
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
