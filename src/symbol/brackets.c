#include "symbol/brackets.h"

#include "base/mem.h"

static char byte_at(hl_str text, size_t at)
{
    return (char)(at < text.len ? text.ptr[at] : 0);
}

size_t hl_operator_sign_len(hl_str text)
{
    /* Each comes before those that it starts with. */
    static const char signs[][4] = {
        "()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "==", "!=", "&&",
        "||", "++", "--",  "->",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "<",
        ">",  "=",  "+",   "-",   "*",   "/",   "%",  "&",  "|",  "^",  "~",  "!",  ",",
    };
    /* LLVM puts no space between operator< and its template arguments. */
    if (hl_str_starts(text, HL_S("<<")) && hl_is_alpha(byte_at(text, 2)))
        return 1;
    for (size_t i = 0; i < HL_COUNT(signs); i++)
        if (hl_str_starts(text, hl_str_of(signs[i])))
            return strlen(signs[i]);
    return 0;
}

/* Where the Rust character or string at `at` ends. A quote that opens none is passed alone. */
static size_t skip_literal(hl_str text, size_t at)
{
    char before = text.ptr[at - 1];
    if (before != '<' && before != ' ' && before != '(' && before != '[')
        return at + 1;
    if (text.ptr[at] == '\'')
        return at + (byte_at(text, at + 2) == '\'' ? 3 : 1);
    for (at++; at < text.len && text.ptr[at] != '"'; at++)
        at += text.ptr[at] == '\\';
    return HL_MIN(at + 1, text.len);
}

/* Round, square and curly brackets always pair up, so the angles between them do not matter. */
static size_t skip_paired(hl_str text, size_t at)
{
    size_t depth = 0;
    while (at < text.len) {
        char c = text.ptr[at];
        at = c == '\'' || c == '"' ? skip_literal(text, at) : at + 1;
        if (c == '(' || c == '[' || c == '{')
            depth++;
        else if ((c == ')' || c == ']' || c == '}') && --depth == 0)
            break;
    }
    return at;
}

static bool ends_in_word(hl_str text, hl_str word)
{
    return hl_str_take_end(&text, word) && !hl_is_identifier_byte(byte_at(text, text.len - 1));
}

/* The length of the comparison or shift that starts `rest`, or 0. GCC sets these off by putting
 * all operands but names in parentheses, and LLVM by spaces. */
static size_t comparison_len(hl_str before, hl_str rest, size_t depth)
{
    if (byte_at(rest, 1) == '=')
        return 2;
    size_t len = byte_at(rest, 1) == rest.ptr[0] ? 2 : 1;
    char next = byte_at(rest, len);
    bool after_trait = hl_str_ends(before, HL_S(">::value")) && next == '(';
    if (rest.ptr[0] == '<')
        return hl_str_ends(before, HL_S(")")) || after_trait || next == ' ' ? len : 0;

    /* A lone '>' always has parentheses around it, but ">>" may be a shift or close two lists. */
    bool is_shift = (depth == 1 && next == '(') || hl_str_ends(before, HL_S(") "));
    return len == 2 && is_shift ? len : 0;
}

/* The length of the operator at `at`, inside `depth` angle brackets, or 0 for a bracket. */
static size_t operator_len(hl_str text, size_t at, size_t depth)
{
    hl_str before = hl_str_slice(text, 0, at), rest = hl_str_from(text, at);
    if (ends_in_word(before, HL_S("operator")) || ends_in_word(before, HL_S("operator ")))
        return hl_operator_sign_len(rest);
    if (rest.ptr[0] == '-')
        return byte_at(rest, 1) == '>' ? 2 : 1;
    if (ends_in_word(before, HL_S("operator()")) || ends_in_word(before, HL_S("operator ()")))
        return 0;
    return comparison_len(before, rest, depth);
}

static size_t skip_angles(hl_str text)
{
    size_t at = 1;
    for (size_t depth = 1; depth && at < text.len;) {
        char c = text.ptr[at];
        if (c == '(' || c == '[' || c == '{') {
            at = skip_paired(text, at);
        } else if (c == '\'' || c == '"') {
            at = skip_literal(text, at);
        } else if (c == '<' || c == '>' || c == '-') {
            size_t len = operator_len(text, at, depth);
            if (len == 0)
                depth = c == '<' ? depth + 1 : depth - 1;
            at += HL_MAX(len, 1);
        } else {
            at++;
        }
    }
    return at;
}

size_t hl_bracket_group_len(hl_str text)
{
    return text.ptr[0] == '<' ? skip_angles(text) : skip_paired(text, 0);
}
