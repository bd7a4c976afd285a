#include "analyze/names.h"

#include "base/utf8.h"
#include "symbol/demangle.h"
#include "symbol/kernel_operation.h"
#include "symbol/shorten.h"

void hl_namer_free(hl_namer *namer)
{
    hl_buf_free(&namer->demangled);
}

/* How many bytes at `at` spell an operator whose signs are no brackets, as in "operator<<". */
static size_t operator_length(hl_str name, size_t at)
{
    hl_str rest = hl_str_from(name, at);
    if (name.ptr[at] != 'o' || !hl_str_take(&rest, HL_S("operator")))
        return 0;
    size_t signs = HL_COUNT_WHILE(i, rest.len, i < 3 && hl_is_one_of(rest.ptr[i], "<>=-"));
    return name.len - at - rest.len + signs;
}

/* Where the first inlined function's "->" stands. C++'s operator-> and Rust's "fn() -> T" are not
 * that, nor is an arrow in template arguments. */
static size_t find_inlining_arrow(hl_str name)
{
    if (!hl_str_contains(name, HL_S("->")))
        return HL_NOWHERE;
    int depth = 0;
    for (size_t at = 0; at + 2 < name.len; at++) {
        size_t skip = operator_length(name, at);
        char c = name.ptr[at];
        if (skip) {
            at += skip - 1;
        } else if (c == '-' && name.ptr[at + 1] == '>') {
            if (depth <= 0 && at && name.ptr[at - 1] != ' ')
                return at;
            at++;
        } else {
            depth += (c == '<' || c == '(') - (c == '>' || c == ')');
        }
    }
    return HL_NOWHERE;
}

/* Cuts at the first "(" that opens arguments. The Perl script also cuts inside templates, which
 * leaves "std::function<int "; inferno's reading is followed there. */
static hl_str without_arguments(hl_str name)
{
    int depth = 0;
    for (size_t at = 0; at < name.len; at++) {
        size_t skip = operator_length(name, at);
        char c = name.ptr[at];
        if (skip) {
            at += skip - 1;
            continue;
        }
        if (c == '(' && depth <= 0 && at && name.ptr[at - 1] != '.' &&
            !hl_str_starts(hl_str_from(name, at), HL_S("(anonymous namespace)")))
            return hl_str_slice(name, 0, at);
        bool is_arrow = c == '>' && at && name.ptr[at - 1] == '-';
        depth += (c == '<' || c == '{' || c == '[' || c == '(') -
                 ((c == '>' && !is_arrow) || c == '}' || c == ']' || c == ')');
    }
    return name;
}

static void tidy(const hl_namer *namer, hl_str name, bool in_java, hl_buf *out)
{
    name = without_arguments(name);
    if (in_java && hl_str_find_byte(name, '/') != HL_NOWHERE)
        hl_str_take(&name, HL_S("L"));
    size_t kept = out->len;
    size_t at = kept;
    hl_utf8_add_printable(out, name);
    for (; at < out->len; at++) {
        char c = out->ptr[at];
        if (namer->style == HL_NAMES_INFERNO || (c != '"' && c != '\''))
            out->ptr[kept++] = (char)(c == ';' ? ':' : c);
    }
    out->len = kept;
}

static void spell_as_peer(const hl_namer *namer, hl_str name, bool in_java, hl_buf *out)
{
    for (bool inlined = false;; inlined = true) {
        size_t arrow = find_inlining_arrow(hl_str_slice(name, 0, HL_MIN(name.len, 65536)));
        hl_str part = arrow == HL_NOWHERE ? name : hl_str_slice(name, 0, arrow);
        tidy(namer, part, in_java, out);
        if (inlined && !hl_str_contains(part, HL_S("_[i]")))
            hl_buf_add(out, HL_S("_[i]"));
        if (arrow == HL_NOWHERE)
            return;
        hl_buf_add_byte(out, '\n');
        name = hl_str_from(name, arrow + 2);
    }
}

static hl_str demangled(hl_namer *namer, hl_str name, bool is_symbol)
{
    bool by_default = namer->demangling == HL_DEMANGLE_SYMBOLS;
    namer->demangled.len = 0;
    bool changed = false;
    if (namer->demangling == HL_DEMANGLE_ALL ||
        (by_default && is_symbol && !hl_namer_mimics_peer(namer)))
        changed = hl_demangle(name, &namer->demangled);
    else if (by_default && namer->style == HL_NAMES_INFERNO)
        changed = hl_demangle_rust_escapes(name, &namer->demangled);
    return changed ? hl_buf_str(&namer->demangled) : name;
}

/* Takes folded text's "_[k]", "_[j]" or "_[i]" from the end of `name`. */
static hl_str take_mark(hl_str *name)
{
    if (name->len < 5 || !hl_str_ends(*name, HL_S("]")) ||
        !hl_str_starts(hl_str_from(*name, name->len - 4), HL_S("_[")))
        return HL_S("");
    name->len -= 4;
    return (hl_str){name->ptr + name->len, 4};
}

void hl_namer_spell(hl_namer *namer, hl_str name, bool is_symbol, bool in_java, hl_buf *out)
{
    hl_str mark = take_mark(&name);
    name = demangled(namer, name, is_symbol);
    if (hl_namer_mimics_peer(namer)) {
        spell_as_peer(namer, name, in_java, out);
    } else if (namer->style == HL_NAMES_SHORT || (namer->style == HL_NAMES_DEFAULT && is_symbol)) {
        hl_shorten(name, namer->in_go, out);
    } else {
        hl_buf_add(out, name);
    }
    hl_buf_add(out, mark);
}

static void spell_kernel(const hl_namer *namer, hl_str name, hl_buf *out)
{
    HL_AUTO(hl_namer) in_full = {HL_NAMES_FULL, namer->demangling};
    HL_AUTO(hl_buf) demangled = {0};
    hl_namer_spell(&in_full, name, true, false, &demangled);
    hl_shorten_kernel(hl_buf_str(&demangled), out);
}

/* "step 12" becomes "step N". */
static void spell_numbered(hl_str name, hl_buf *out)
{
    size_t end = name.len;
    while (end && !hl_is_digit(name.ptr[end - 1]))
        end--;
    size_t start = end;
    while (start && hl_is_digit(name.ptr[start - 1]))
        start--;
    hl_buf_add(out, hl_str_slice(name, 0, start));
    hl_buf_add_text(out, start < end ? "N" : "");
    hl_buf_add(out, hl_str_from(name, end));
}

void hl_spell_by_role(hl_namer *namer, hl_str name, uint32_t flags, bool in_java, hl_buf *out)
{
    bool simplifies = namer->style == HL_NAMES_DEFAULT || namer->style == HL_NAMES_SHORT;
    if (simplifies && (flags & HL_FRAME_SYMBOL) && (flags & HL_FRAME_GPU))
        spell_kernel(namer, name, out);
    else if (simplifies && (flags & HL_FRAME_NUMBERED))
        spell_numbered(name, out);
    else
        hl_namer_spell(namer, name, flags & HL_FRAME_SYMBOL, in_java, out);
}

void hl_spell_span(hl_namer *namer, const hl_trace *trace, const hl_span *span, bool keeps_number,
                   hl_buf *scratch, hl_buf *out)
{
    scratch->len = 0;
    uint32_t flags = hl_span_as_frame(trace, span, scratch);
    if (keeps_number)
        flags &= ~(uint32_t)HL_FRAME_NUMBERED;
    hl_spell_by_role(namer, hl_buf_str(scratch), flags, false, out);
}
