#include "analyze/bisect/touched.h"

#include "base/base.h"
#include "symbol/shorten.h"

typedef struct {
    size_t indent;
    hl_str name;
} definition;

typedef HL_VEC(definition) definitions;

static bool is_in_name(char c)
{
    return hl_is_alpha(c) || hl_is_digit(c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

/* The name that `text` ends with, before any <T> or [T]. */
static hl_str last_name(hl_str text)
{
    text = hl_str_trim_end(text);
    for (int depth = 0; text.len; text.len--) {
        char last = text.ptr[text.len - 1];
        if (depth == 0 && last != '>' && last != ']')
            break;
        depth += (last == '>' || last == ']') - (last == '<' || last == '[');
    }
    size_t start = text.len;
    while (start && is_in_name(text.ptr[start - 1]))
        start--;
    return hl_str_from(text, start);
}

/* The function whose definition starts on this trimmed line, or nothing. */
static hl_str name_defined_by(hl_str line, bool may_lack_type)
{
    hl_str first = hl_str_slice(line, 0, 0);
    while (first.len < line.len && is_in_name(line.ptr[first.len]))
        first.len++;
    if (!first.len ||
        hl_str_is_in(first, "if elif else for while switch match case with return yield "
                            "await raise throw assert except go defer not and or"))
        return HL_S("");
    size_t at = hl_str_find_byte(line, '(');
    /* Go's receiver, Rust's pub(crate) and gcc's attributes come before the name. */
    while (at != HL_NOWHERE && hl_str_is_in(last_name(hl_str_slice(line, 0, at)),
                                            "func pub __attribute__ __declspec")) {
        size_t close = hl_str_find_byte(line, ')');
        line = hl_str_from(line, close == HL_NOWHERE ? line.len : close + 1);
        at = hl_str_find_byte(line, '(');
    }
    if (at == HL_NOWHERE)
        return HL_S("");
    hl_str head = hl_str_slice(line, 0, at);
    bool has_body = hl_str_contains(hl_str_from(line, at), HL_S("{"));
    bool has_type = hl_str_contains(hl_str_trim_end(head), HL_S(" "));
    bool is_statement = hl_str_ends(line, HL_S(";")) || hl_str_contains(head, HL_S("=")) ||
                        hl_str_contains(head, HL_S("."));
    return !is_statement && (has_body || has_type || may_lack_type) ? last_name(head) : HL_S("");
}

/* `open` holds the definitions around the line before. */
static void take_line(hl_str line, bool is_changed, definitions *open, hl_strings *out)
{
    size_t indent = hl_str_indent(line);
    line = hl_str_trim(line);
    if (!line.len || line.ptr[0] == '#' || hl_str_starts(line, HL_S("//")))
        return;
    /* A brace or the end of the parameters can stand in the definition's own column, as can a
     * label. */
    bool continues = strchr("{})", line.ptr[0]) ||
                     (hl_str_ends(line, HL_S(":")) &&
                      last_name(hl_str_slice(line, 0, line.len - 1)).len == line.len - 1);
    while (open->len && HL_LAST(*open).indent >= indent + continues)
        open->len--;
    hl_str name = name_defined_by(line, false);
    if (name.len)
        HL_PUSH(*open, (definition){indent, name});
    for (size_t i = 0; is_changed && i < open->len; i++)
        hl_strings_intern(out, open->at[i].name);
    /* C can have the type on the line before. Such a line may be a call, so only its body counts.
     */
    hl_str untyped = name.len || indent ? HL_S("") : name_defined_by(line, true);
    if (untyped.len)
        HL_PUSH(*open, (definition){indent, untyped});
    if (line.ptr[0] == '}' && open->len && HL_LAST(*open).indent == indent)
        open->len--;
}

void hl_touched_functions(hl_str patch, hl_strings *out)
{
    HL_AUTOFREE definitions open = {0};
    bool in_hunk = false;
    for (hl_str line; hl_str_split(&patch, '\n', &line);) {
        if (hl_str_starts(line, HL_S("@@")) || hl_str_starts(line, HL_S("diff "))) {
            in_hunk = line.ptr[0] == '@';
            open.len = 0;
        } else if (in_hunk && line.len && line.ptr[0] != '\\') {
            take_line(hl_str_from(line, 1), line.ptr[0] != ' ', &open, out);
        }
    }
}

bool hl_is_touched(const hl_strings *touched, hl_str function)
{
    HL_AUTO(hl_buf) shortened = {0};
    hl_shorten(function, false, &shortened);
    hl_str name = hl_buf_str(&shortened);
    name.len = HL_MIN(name.len, hl_str_find(name, HL_S(" ("))); /* As in `parse (main.py:3)`. */
    name = last_name(name);
    bool found = false;
    for (uint32_t id = 1; id < hl_strings_count(touched) && !found; id++)
        found = hl_str_eq(hl_strings_get(touched, id), name);
    return found;
}
