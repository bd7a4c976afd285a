#include "io/escape.h"

#include "base/utf8.h"

static bool is_markup(char c)
{
    return c == '<' || c == '>' || c == '&';
}

static inline bool is_plain_json(char c)
{
    return (unsigned char)(c - ' ') < 0x7f - ' ' && c != '"' && c != '\\';
}

static void add_json(hl_buf *out, hl_str text, bool in_markup)
{
    hl_buf_add_byte(out, '"');
    while (text.len) {
        size_t plain = 0;
        for (; plain < text.len; plain++) {
            char c = text.ptr[plain];
            if (!is_plain_json(c) || (in_markup && is_markup(c)))
                break;
        }
        hl_buf_add(out, hl_str_slice(text, 0, plain));
        text = hl_str_from(text, plain);
        if (text.len == 0)
            break;
        uint32_t code = hl_utf8_take(&text);
        if (code == '"' || code == '\\') {
            hl_buf_add(out, (hl_str){(const char[]){'\\', (char)code}, 2});
        } else if (code < 0xa0 || (code | 1) == 0x2029 || (code | 1) == 0xffff) {
            hl_buf_add(out, HL_S("\\u"));
            for (int shift = 12; shift >= 0; shift -= 4)
                hl_buf_add_byte(out, "0123456789abcdef"[code >> shift & 15]);
        } else {
            hl_utf8_add(out, code);
        }
    }
    hl_buf_add_byte(out, '"');
}

void hl_escape_json(hl_buf *out, hl_str text)
{
    /* Most texts need nothing but their quotes. */
    char *at = hl_buf_reserve(out, text.len + 2);
    at[0] = at[text.len + 1] = '"';
    for (size_t i = 0; i < text.len; i++) {
        at[i + 1] = text.ptr[i];
        if (!is_plain_json(text.ptr[i])) {
            add_json(out, text, false);
            return;
        }
    }
    out->len += text.len + 2;
}

void hl_escape_json_in_markup(hl_buf *out, hl_str text)
{
    add_json(out, text, true);
}

/* What to write for the ASCII character at `at`, or null to keep it. */
typedef const char *replace_fn(hl_str text, size_t at);

static inline void add_replacing(hl_buf *out, hl_str text, replace_fn *replace)
{
    size_t from = 0;
    for (size_t at = 0; at < text.len; at++) {
        const char *replacement = replace(text, at);
        if (replacement) {
            hl_utf8_add_printable(out, hl_str_slice(text, from, at));
            hl_buf_add_text(out, replacement);
            from = at + 1;
        }
    }
    hl_utf8_add_printable(out, hl_str_from(text, from));
}

static const char *xml_entity(hl_str text, size_t at)
{
    switch (text.ptr[at]) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    case '"':
        return "&quot;";
    default:
        return NULL;
    }
}

void hl_escape_xml(hl_buf *out, hl_str text)
{
    add_replacing(out, text, xml_entity);
}

static const char *doubled_quote(hl_str text, size_t at)
{
    return text.ptr[at] == '"' ? "\"\"" : NULL;
}

void hl_escape_csv(hl_buf *out, hl_str text)
{
    bool quoted = false;
    for (size_t i = 0; i < text.len; i++)
        quoted |= hl_is_one_of(text.ptr[i], ",\";");
    if (quoted)
        hl_buf_add_byte(out, '"');
    hl_str start = hl_str_trim_start(text);
    if (start.len && hl_is_one_of(start.ptr[0], "=+-@"))
        hl_buf_add_byte(out, '\'');
    add_replacing(out, text, doubled_quote);
    if (quoted)
        hl_buf_add_byte(out, '"');
}

static const char *markdown_escape(hl_str text, size_t at)
{
    static const char *const escapes[] = {"\\\\", "\\`", "\\*", "\\_", "\\[",
                                          "\\]",  "\\|", "\\~", "\\$", "\\#"};
    char c = text.ptr[at];
    if (c == ' ' || c == '.' || hl_is_alnum_at(text, at))
        return NULL;
    /* Inside a word an underscore is never emphasis, and most names hold one. */
    if (c == '_' && hl_is_alnum_at(text, at - 1) && hl_is_alnum_at(text, at + 1))
        return NULL;
    for (size_t i = 0; i < HL_COUNT(escapes); i++)
        if (escapes[i][1] == c)
            return escapes[i];
    return is_markup(c) ? xml_entity(text, at) : NULL;
}

static bool has_digit_at(hl_str text, size_t at)
{
    return at < text.len && hl_is_digit(text.ptr[at]);
}

/* Whether GitHub or GitLab would notify someone of the text at `at`: @user, #12, GH-12, !12, &12,
 * or the end of an issue's address. */
static bool starts_mention(hl_str text, size_t at)
{
    static const char *const pages[] = {"/issues/", "/pull/", "/discussions/", "/merge_requests/"};
    hl_str rest = hl_str_from(text, at);
    char c = rest.ptr[0];
    if (c == '@') /* Not memcpy@plt. */
        return !hl_is_alnum_at(text, at - 1) &&
               (hl_is_alnum_at(rest, 1) || hl_str_starts(rest, HL_S("@_")));
    if (c == '#' || c == '!' || c == '&')
        return has_digit_at(rest, 1);
    if ((c | 0x20) == 'g')
        return has_digit_at(rest, 3) && (rest.ptr[1] | 0x20) == 'h' && rest.ptr[2] == '-' &&
               !hl_is_alnum_at(text, at - 1);
    for (size_t i = 0; c == '/' && i < HL_COUNT(pages); i++)
        if (hl_str_take(&rest, hl_str_of(pages[i])))
            return has_digit_at(rest, 0);
    return false;
}

/* A forge looks for mentions after it has undone backslashes and entities, but not inside code. */
void hl_escape_markdown(hl_buf *out, hl_str text)
{
    size_t from = 0;
    for (size_t at = 0; at < text.len; at++) {
        if (!starts_mention(text, at))
            continue;
        add_replacing(out, hl_str_slice(text, from, at), markdown_escape);
        size_t start = at;
        while (hl_is_alnum_at(text, at) || (at < text.len && hl_is_one_of(text.ptr[at], "@#!&/-_")))
            at++;
        hl_buf_printf(out, "`%.*s`", (int)(at - start), text.ptr + start);
        from = at;
    }
    add_replacing(out, hl_str_from(text, from), markdown_escape);
}

static const char *shell_quote(hl_str text, size_t at)
{
    return text.ptr[at] == '\'' ? "'\\''" : NULL;
}

void hl_escape_shell(hl_buf *out, hl_str text)
{
    bool quoted = text.len == 0;
    for (size_t i = 0; i < text.len; i++)
        quoted |= !hl_is_alnum_at(text, i) && !hl_is_one_of(text.ptr[i], "_-+=./:,@%");
    if (quoted)
        hl_buf_add_byte(out, '\'');
    add_replacing(out, text, shell_quote);
    if (quoted)
        hl_buf_add_byte(out, '\'');
}
