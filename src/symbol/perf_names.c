/* perf demangles without parameters, which also drops a template's return type. The C++ library's
 * demangler has no such option, so its result is cut down. */
#include "symbol/brackets.h"
#include "symbol/demangle.h"
#include "symbol/mangling.h"

/* The length of "operator" and what it names at the start of `text`, or 0. */
static size_t operator_len(hl_str text)
{
    hl_str rest = text;
    if (!hl_str_take(&rest, HL_S("operator")) || !rest.len || hl_is_identifier_byte(rest.ptr[0]))
        return 0;
    size_t name = hl_operator_sign_len(rest);
    if (hl_str_starts(rest, HL_S("()")))
        name = 2;
    else if (rest.ptr[0] == ' ') /* new, delete, or a type to convert to. */
        while (name < rest.len && rest.ptr[name] != '(')
            name += rest.ptr[name] == '<' ? hl_bracket_group_len(hl_str_from(rest, name)) : 1;
    name += hl_str_starts(hl_str_from(rest, name), HL_S(" <"));
    return text.len - rest.len + name;
}

static hl_str function_name(hl_str whole)
{
    size_t word = 0; /* Where the last word before any parameters starts. */
    size_t end = 0;
    for (size_t at = 0; at < whole.len;) {
        hl_str rest = hl_str_from(whole, at);
        char c = rest.ptr[0];
        size_t step = at && hl_is_identifier_byte(whole.ptr[at - 1]) ? 0 : operator_len(rest);
        if (step == 0 && (c == '(' || c == '<' || c == '[' || c == '{')) {
            step = hl_bracket_group_len(rest);
            bool follows_name = at > word && whole.ptr[at - 1] != ':';
            if (c == '(' && follows_name)
                end = at;
        } else if (step == 0 && c == ' ' && !end) {
            word = at + 1;
        }
        at += HL_MAX(step, 1);
    }
    return end ? hl_str_slice(whole, word, end) : whole;
}

bool hl_demangle_as_perf(hl_str name, hl_buf *out)
{
    hl_str symbol = name;
    bool is_stub = hl_str_take_end(&symbol, HL_S("@plt"));
    size_t start = out->len;
    if (!(hl_str_starts(name, HL_S("_Z")) || hl_str_starts(name, HL_S("_R"))) ||
        !hl_demangle(symbol, out))
        return false;
    hl_str kept = hl_str_from(hl_buf_str(out), start);
    size_t last = hl_str_find_last_byte(kept, ':');
    hl_str hashed = hl_str_slice(kept, 0, HL_MIN(last + 1 + HL_RUST_HASH_BYTES, kept.len));
    if (last != HL_NOWHERE && last && hl_rust_ends_in_hash(hashed))
        kept.len = last - 1;
    else if (name.ptr[1] == 'Z' && !strchr("TG", name.ptr[2])) /* Thunks keep their parameters. */
        kept = function_name(kept);
    memmove(out->ptr + start, kept.ptr, kept.len);
    out->len = start + kept.len;
    hl_buf_add_text(out, is_stub ? "@plt" : "");
    return true;
}
