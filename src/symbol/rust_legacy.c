/* rust_legacy.c: Rust's first mangling. It is a C++ nested name whose last segment is a hash, and
 * whose punctuation is escaped: "$LT$" is '<', "$u20$" is a space and ".." is "::". */
#include "base/number.h"
#include "base/utf8.h"
#include "symbol/demangle.h"
#include "symbol/mangling.h"

/* Gives the character that the text between two dollar signs stands for, or 0. */
typedef uint32_t escape_fn(hl_str escape);

static uint32_t rustc_escape(hl_str escape)
{
    static const struct {
        char name[3], meaning;
    } named[] = {{"LT", '<'}, {"GT", '>'}, {"C", ','},  {"RF", '&'},
                 {"BP", '*'}, {"LP", '('}, {"RP", ')'}, {"SP", '@'}};

    uint64_t code;
    if (hl_str_take(&escape, HL_S("u"))) {
        bool valid = hl_parse_hex(escape, &code) && hl_is_unicode_scalar(code) &&
                     !hl_is_unicode_control(code);
        return valid ? (uint32_t)code : 0;
    }
    for (size_t i = 0; i < HL_COUNT(named); i++)
        if (hl_str_eq(escape, hl_str_of(named[i].name)))
            return (uint32_t)named[i].meaning;
    return 0;
}

/* inferno knows only a dozen of the numbered escapes. */
static uint32_t inferno_escape(hl_str escape)
{
    bool known = !hl_str_starts(escape, HL_S("u")) ||
                 (escape.len == 3 &&
                  hl_str_contains(HL_S("u20$u21$u22$u27$u2b$u3b$u3d$u5b$u5d$u7b$u7d$u7e"), escape));
    return known ? rustc_escape(escape) : 0;
}

/* Decodes the escape whose '$' starts `rest`. */
static bool take_escape(hl_str *rest, escape_fn *meaning, hl_buf *out)
{
    hl_str inside = hl_str_from(*rest, 1);
    size_t end = hl_str_find_byte(inside, '$');
    uint32_t code = end == HL_NOWHERE ? 0 : meaning(hl_str_slice(inside, 0, end));
    if (!code)
        return false;
    hl_utf8_add(out, code);
    *rest = hl_str_from(inside, end + 1);
    return true;
}

/* From an unknown escape on, the text is copied as it is and the result is false. */
static bool add_unescaped(hl_str text, escape_fn *meaning, hl_buf *out)
{
    /* The underscore is there only because an identifier may not start with an escape. */
    if (hl_str_starts(text, HL_S("_$")))
        text = hl_str_from(text, 1);

    while (text.len) {
        if (hl_str_take(&text, HL_S(".."))) {
            hl_buf_add(out, HL_S("::"));
        } else if (text.ptr[0] != '$') {
            hl_buf_add_byte(out, text.ptr[0]);
            text = hl_str_from(text, 1);
        } else if (!take_escape(&text, meaning, out)) {
            hl_buf_add(out, text);
            return false;
        }
    }
    return true;
}

bool hl_rust_ends_in_hash(hl_str text)
{
    if (text.len < HL_RUST_HASH_BYTES || text.ptr[text.len - HL_RUST_HASH_BYTES] != 'h')
        return false;
    for (size_t i = 1; i < HL_RUST_HASH_BYTES; i++)
        if (!hl_is_hex(text.ptr[text.len - i]))
            return false;
    return true;
}

/* A decimal length, then that many bytes. */
static bool take_segment(hl_str *rest, hl_str *segment)
{
    hl_str digits = hl_str_leading_digits(*rest);
    uint64_t len;
    if (!hl_parse_u64(digits, &len) || len > rest->len - digits.len)
        return false;
    *segment = hl_str_slice(*rest, digits.len, digits.len + len);
    *rest = hl_str_from(*rest, digits.len + len);
    return true;
}

bool hl_rust_legacy_decode(hl_str *rest, hl_buf *out)
{
    hl_str segment = {0};
    for (size_t i = 0; !hl_str_take(rest, HL_S("E")); i++) {
        if (!take_segment(rest, &segment))
            return false;
        if (i)
            hl_buf_add(out, HL_S("::"));
        add_unescaped(segment, rustc_escape, out);
    }
    return segment.len == HL_RUST_HASH_BYTES && hl_rust_ends_in_hash(segment);
}

/* The start of `text` that holds only what an escaped path can. */
static hl_str leading_path(hl_str text)
{
    size_t len = 0;
    for (; len < text.len; len++) {
        char c = text.ptr[len];
        if (!hl_is_alpha(c) && !hl_is_digit(c) && c != '_' && c != '$' && c != '.' && c != ':')
            break;
    }
    return hl_str_slice(text, 0, len);
}

/* One escape proves nothing: Outer$C$1 is a Java class. */
static bool is_surely_rust(hl_str path)
{
    return hl_rust_ends_in_hash(path) || hl_str_starts(path, HL_S("_$LT$")) ||
           hl_str_contains(path, HL_S("::_$LT$")) || hl_str_contains(path, HL_S("$u7b$$u7b$")) ||
           (hl_str_contains(path, HL_S("$LT$")) && hl_str_contains(path, HL_S("$GT$")));
}

static bool add_unescaped_path(hl_str path, hl_buf *out)
{
    for (;;) {
        size_t end = HL_MIN(hl_str_find_byte(path, ':'), path.len);
        if (!add_unescaped(hl_str_slice(path, 0, end), rustc_escape, out))
            return false;
        path = hl_str_from(path, end);
        if (!hl_str_take(&path, HL_S("::")))
            return path.len == 0;
        hl_buf_add(out, HL_S("::"));
    }
}

bool hl_rust_escaped_decode(hl_str name, hl_buf *out)
{
    if (hl_str_find_byte(name, '$') == HL_NOWHERE)
        return false;

    /* DTrace writes module`path (.llvm.N). */
    size_t backtick = hl_str_find_byte(name, '`');
    size_t start = backtick == HL_NOWHERE ? 0 : backtick + 1;
    hl_str path = leading_path(hl_str_from(name, start));
    hl_str suffix = hl_str_from(name, start + path.len);
    if (suffix.len && suffix.ptr[0] != '@' && !hl_str_starts(suffix, HL_S(" (.")))
        return false;
    if (hl_str_find_byte(path, '$') == HL_NOWHERE || !is_surely_rust(path))
        return false;

    hl_buf_add(out, hl_str_slice(name, 0, start));
    if (!add_unescaped_path(path, out))
        return false;
    hl_buf_add(out, suffix);
    return true;
}

bool hl_demangle_rust_escapes(hl_str name, hl_buf *out)
{
    if (!hl_rust_ends_in_hash(name))
        return false;
    name.len -= HL_RUST_HASH_BYTES;
    hl_str_take_end(&name, HL_S("::"));
    /* Taken as one segment, so that the later ones keep their underscore: f::_{{closure}}. */
    add_unescaped(name, inferno_escape, out);
    return true;
}
