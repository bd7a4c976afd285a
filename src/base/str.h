/* str.h: text as a view of bytes that someone else owns. A view need not end in NUL. */
#ifndef HL_STR_H
#define HL_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *ptr; /* May be null when `len` is 0. */
    size_t len;
} hl_str;

/* A view of a string literal. */
#define HL_S(literal) ((hl_str){"" literal, sizeof(literal) - 1})
/* The two arguments of a "%.*s". */
#define HL_STR_ARG(s) (int)(s).len, ((s).len ? (s).ptr : "")
/* What the searches return when they find nothing. */
#define HL_NOWHERE SIZE_MAX

/* These ignore the locale, unlike <ctype.h>. */
static inline bool hl_is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool hl_is_alpha(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

static inline bool hl_is_alnum(char c)
{
    return hl_is_alpha(c) || hl_is_digit(c);
}

static inline bool hl_is_hex(char c)
{
    return hl_is_digit(c) || (unsigned char)((c | 0x20) - 'a') < 6;
}

static inline bool hl_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

/* Unlike strchr, this never finds a NUL. */
static inline bool hl_is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* False if `at` is outside the text, as 0 - 1 is. */
static inline bool hl_is_alnum_at(hl_str text, size_t at)
{
    return at < text.len && hl_is_alnum(text.ptr[at]);
}

static inline const char *hl_or_empty(const char *text)
{
    return text ? text : "";
}

/* The ending of a regular noun, as in "%zu run%s". */
static inline const char *hl_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* A view of a C string; null gives the empty view. */
static inline hl_str hl_str_of(const char *text)
{
    return (hl_str){text, text ? strlen(text) : 0};
}

/* Bytes `from` up to `to`, which the caller knows to be inside `s`. */
static inline hl_str hl_str_slice(hl_str s, size_t from, size_t to)
{
    return (hl_str){from ? s.ptr + from : s.ptr, to - from};
}

static inline hl_str hl_str_from(hl_str s, size_t from)
{
    return hl_str_slice(s, from, s.len);
}

static inline bool hl_str_eq(hl_str a, hl_str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool hl_str_starts(hl_str s, hl_str prefix)
{
    return s.len >= prefix.len && hl_str_eq(hl_str_slice(s, 0, prefix.len), prefix);
}

static inline bool hl_str_ends(hl_str s, hl_str suffix)
{
    return s.len >= suffix.len && hl_str_eq(hl_str_from(s, s.len - suffix.len), suffix);
}

/* Whether `s` is, starts with, ends in or contains one of `words`, which have blanks between them.
 */
bool hl_str_is_in(hl_str s, const char *words);
bool hl_str_starts_in(hl_str s, const char *words);
bool hl_str_ends_in(hl_str s, const char *words);
bool hl_str_contains_any(hl_str s, const char *words);

/* Removes `prefix` from `s` if it is there, and says whether it was. */
static inline bool hl_str_take(hl_str *s, hl_str prefix)
{
    if (!hl_str_starts(*s, prefix))
        return false;
    *s = hl_str_from(*s, prefix.len);
    return true;
}

static inline bool hl_str_take_end(hl_str *s, hl_str suffix)
{
    if (!hl_str_ends(*s, suffix))
        return false;
    s->len -= suffix.len;
    return true;
}

static inline hl_str hl_str_trim_start(hl_str s)
{
    size_t from = 0;
    while (from < s.len && hl_is_blank(s.ptr[from]))
        from++;
    return hl_str_from(s, from);
}

static inline hl_str hl_str_trim_end(hl_str s)
{
    while (s.len && hl_is_blank(s.ptr[s.len - 1]))
        s.len--;
    return s;
}

static inline hl_str hl_str_trim(hl_str s)
{
    return hl_str_trim_start(hl_str_trim_end(s));
}

/* Removes the next run of bytes that are not blanks, with the blanks before it, and returns it. */
static inline hl_str hl_str_take_word(hl_str *rest)
{
    hl_str text = hl_str_trim_start(*rest);
    size_t end = 0;
    while (end < text.len && !hl_is_blank(text.ptr[end]))
        end++;
    *rest = hl_str_from(text, end);
    return hl_str_slice(text, 0, end);
}

static inline size_t hl_str_indent(hl_str line)
{
    return line.len - hl_str_trim_start(line).len;
}

/* Byte order, as strcmp gives it. */
int hl_str_compare(hl_str a, hl_str b);
/* The same, except that runs of digits go by their value: "rank2" comes before "rank10". */
int hl_str_compare_naturally(hl_str a, hl_str b);

size_t hl_str_find_byte(hl_str s, char byte);
size_t hl_str_find_last_byte(hl_str s, char byte);
size_t hl_str_find(hl_str s, hl_str needle);
bool hl_str_contains(hl_str s, hl_str needle);
/* What precedes the first `needle`; all of `s` if there is none. */
hl_str hl_str_before(hl_str s, hl_str needle);
/* What follows the first `needle`; empty if there is none. */
hl_str hl_str_after(hl_str s, hl_str needle);
/* The digits that `s` starts with. */
hl_str hl_str_leading_digits(hl_str s);

/* Takes from `rest` the text up to the next `separator`, or all of it. False once it is empty. */
bool hl_str_split(hl_str *rest, char separator, hl_str *piece);

/* Removes from `rest` the text up to the first `mark`, or all of it, and that mark. Returns the
 * text. */
hl_str hl_str_take_until(hl_str *rest, hl_str mark);
/* What follows the last '/'. */
hl_str hl_str_basename(hl_str path);
/* The longest start of both paths that ends in a slash. */
hl_str hl_str_shared_folder(hl_str a, hl_str b);

#endif
