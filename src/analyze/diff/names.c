/* Takes out of a name what changes when the same code is built or run again. */
#include "analyze/diff/steps.h"
#include "symbol/clones.h"

static size_t count_while(hl_str text, bool (*is_wanted)(char c))
{
    size_t count = 0;
    while (count < text.len && is_wanted(text.ptr[count]))
        count++;
    return count;
}

/* Takes `prefix` and then `fewest` or more digits, or else nothing. */
static bool take_number(hl_str *rest, hl_str prefix, bool (*is_digit)(char c), size_t fewest)
{
    hl_str after = *rest;
    if (!hl_str_take(&after, prefix))
        return false;
    size_t digits = count_while(after, is_digit);
    if (digits < fewest)
        return false;
    *rest = hl_str_from(after, digits);
    return true;
}

/* A Rust crate's hash, as in "core[f1a3c5e7b9d02468]". */
static bool take_crate_hash(hl_str *rest)
{
    hl_str after = *rest;
    if (!take_number(&after, HL_S("["), hl_is_hex, 12) || !hl_str_take(&after, HL_S("]")))
        return false;
    *rest = after;
    return true;
}

/* Takes one varying part from the start of `rest`, and appends what stands for it. */
static bool take_varying(hl_str *rest, hl_buf *out)
{
    bool in_word = hl_is_alnum_at(hl_buf_str(out), out->len - 1);
    switch (rest->ptr[0]) {
    case '1': /* The hash of a Rust name that is still mangled. */
        return hl_str_starts(hl_buf_str(out), HL_S("_ZN")) &&
               take_number(rest, HL_S("17h"), hl_is_hex, 16);
    case ':':
        return take_number(rest, HL_S("::h"), hl_is_hex, 16);
    case '[':
        return in_word && take_crate_hash(rest);
    case '+':
        return out->len && take_number(rest, HL_S("+0x"), hl_is_hex, 1);
    case '$':
        if (!take_number(rest, HL_S("$$Lambda$"), hl_is_digit, 1))
            return false;
        take_number(rest, HL_S("/"), hl_is_digit, 2);
        hl_buf_add(out, HL_S("$$Lambda"));
        return true;
    case '0':
        if (in_word || !take_number(rest, HL_S("0x"), hl_is_hex, 5))
            return false;
        hl_buf_add(out, HL_S("0x..."));
        return true;
    default:
        return false;
    }
}

/* "ProfilerStep#12" is "ProfilerStep#N". */
static void drop_serial_number(hl_buf *name)
{
    size_t mark = hl_str_find_last_byte(hl_buf_str(name), '#');
    if (mark == HL_NOWHERE)
        return;
    hl_str rest = hl_str_from(hl_buf_str(name), mark);
    if (take_number(&rest, HL_S("#"), hl_is_digit, 1) && rest.len == 0) {
        name->len = mark;
        hl_buf_add(name, HL_S("#N"));
    }
}

/* As in "f.isra.0 (a.c)", "f.isra.0:12", "f.isra.0@plt" and "f.isra.0_[k]". */
static bool follows_symbol(hl_str rest)
{
    char first = rest.ptr[0];
    return first == ' ' || first == '@' || (first == ':' && !hl_str_starts(rest, HL_S("::"))) ||
           (first == '_' && hl_str_starts(rest, HL_S("_[")));
}

static void drop_clone_suffixes(hl_comparison *comparison)
{
    hl_buf *name = &comparison->scratch;
    name->len = hl_without_clone_suffixes(hl_buf_str(name), comparison->has_go).len;
}

/* Python's tracers name a span "tick (game.py:12)", and any edit above it changes that line. */
static void drop_line_number(hl_buf *name)
{
    hl_str rest = hl_buf_str(name);
    if (!hl_str_take_end(&rest, HL_S(")")))
        return;
    while (rest.len && hl_is_digit(rest.ptr[rest.len - 1]))
        rest.len--;
    if (!hl_str_ends(rest, HL_S(".py:")))
        return;
    name->len = rest.len - 1;
    hl_buf_add_byte(name, ')');
}

uint32_t hl_diff_name(hl_comparison *comparison, hl_str name)
{
    hl_buf *out = &comparison->scratch;
    out->len = 0;
    static const char *const marks[] = {"_[k]", "_[j]", "_[i]"};
    for (size_t i = 0; comparison->drops_marks && i < HL_COUNT(marks); i++)
        hl_str_take_end(&name, hl_str_of(marks[i]));
    while (name.len) {
        if (follows_symbol(name))
            drop_clone_suffixes(comparison);
        if (take_varying(&name, out))
            continue;
        hl_buf_add_byte(out, name.ptr[0]);
        name = hl_str_from(name, 1);
    }
    drop_clone_suffixes(comparison);
    if (comparison->diff->kind != HL_DIFF_OF_PROFILES) {
        drop_serial_number(out);
        drop_line_number(out);
    }
    return hl_strings_intern(&comparison->diff->names, hl_buf_str(out));
}
