#include "symbol/clones.h"

#include "base/mem.h"
#include "symbol/brackets.h"

static hl_str without_last(hl_str text, bool (*is_dropped)(char c))
{
    while (text.len && is_dropped(text.ptr[text.len - 1]))
        text.len--;
    return text;
}

static bool take_numbered(hl_str *name)
{
    static const char *const marks[] = {".isra.",       ".constprop.",   ".part.",   ".cold.",
                                        ".lto_priv.",   ".__uniq.",      ".__part.", ".clone.",
                                        ".localalias.", ".specialized.", ".llvm."};
    hl_str rest = without_last(*name, hl_is_hex);
    if (!hl_str_ends(rest, HL_S(".llvm.")))
        rest = without_last(*name, hl_is_digit);
    if (rest.len == name->len || !hl_str_ends(rest, HL_S(".")))
        return false;
    for (size_t i = 0; i < HL_COUNT(marks); i++) {
        if (hl_str_take_end(&rest, hl_str_of(marks[i]))) {
            *name = rest;
            return true;
        }
    }
    return false;
}

static bool is_suffix_byte(char c)
{
    return hl_is_identifier_byte(c) || c == '.';
}

/* GCC's demangler writes " [clone .isra.0]", and LLVM's " (.isra.0)". */
static bool take_note(hl_str *name)
{
    hl_str rest = *name;
    bool is_gccs = hl_str_take_end(&rest, HL_S("]"));
    if (!is_gccs && !hl_str_take_end(&rest, HL_S(")")))
        return false;
    hl_str before = without_last(rest, is_suffix_byte);
    hl_str suffix = hl_str_from(rest, before.len);
    if (!hl_str_take_end(&before, is_gccs ? HL_S(" [clone ") : HL_S(" (")))
        return false;
    /* Other tools put a file's name in parentheses, as in "f (.bashrc)". */
    if (!is_gccs && !hl_str_eq(suffix, HL_S(".cold")) && !take_numbered(&suffix))
        return false;
    *name = before;
    return true;
}

/* Whether the name is C's, C++'s or Rust's, and not a path with dots, as Java's "a.Weather". */
static bool is_native(hl_str name)
{
    size_t module_end = hl_str_find_last_byte(name, '`');
    if (module_end != HL_NOWHERE)
        name = hl_str_from(name, module_end + 1);
    return hl_str_find_byte(name, '.') == HL_NOWHERE || hl_str_contains(name, HL_S("::")) ||
           hl_str_starts(name, HL_S("_Z")) || hl_str_starts(name, HL_S("__Z"));
}

hl_str hl_without_clone_suffixes(hl_str name, bool in_go)
{
    hl_str rest = name;
    hl_str sure = name; /* With the last suffix that has no number, and so may be a method. */
    bool is_sure = true;
    for (;;) {
        if (!in_go &&
            (hl_str_take_end(&rest, HL_S(".cold")) || hl_str_take_end(&rest, HL_S(".localalias"))))
            is_sure = false;
        else if (take_numbered(&rest) || take_note(&rest))
            is_sure = true;
        else
            break;
        sure = is_sure ? rest : sure;
    }
    hl_str result = is_sure || is_native(rest) ? rest : sure;
    return result.len ? result : name;
}
