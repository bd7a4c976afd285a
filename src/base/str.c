#include "base/str.h"

#include "base/mem.h"
#include "base/word.h"

int hl_str_compare(hl_str a, hl_str b)
{
    size_t shared = HL_MIN(a.len, b.len);
    int order = shared ? memcmp(a.ptr, b.ptr, shared) : 0;
    return order ? order : HL_COMPARE(a.len, b.len);
}

/* Takes the digits that `s` starts with, and returns them less the zeros in front. */
static hl_str take_number(hl_str *s)
{
    while (hl_str_take(s, HL_S("0")))
        continue;
    hl_str number = hl_str_leading_digits(*s);
    *s = hl_str_from(*s, number.len);
    return number;
}

int hl_str_compare_naturally(hl_str a, hl_str b)
{
    hl_str left = a;
    hl_str right = b;
    while (left.len && right.len) {
        int order = (unsigned char)*left.ptr - (unsigned char)*right.ptr;
        if (hl_is_digit(*left.ptr) && hl_is_digit(*right.ptr)) {
            hl_str x = take_number(&left);
            hl_str y = take_number(&right);
            order = x.len == y.len ? hl_str_compare(x, y) : x.len < y.len ? -1 : 1;
        } else {
            left = hl_str_from(left, 1);
            right = hl_str_from(right, 1);
        }
        if (order)
            return order;
    }
    return left.len || right.len ? (left.len ? 1 : -1) : hl_str_compare(a, b);
}

size_t hl_str_find_byte(hl_str s, char byte)
{
    const char *found = s.len ? memchr(s.ptr, byte, s.len) : NULL;
    return found ? (size_t)(found - s.ptr) : HL_NOWHERE;
}

size_t hl_str_find_last_byte(hl_str s, char byte)
{
    size_t end = s.len;
    while (end >= 8 && !hl_word_matches(hl_load_le64(s.ptr + end - 8), byte))
        end -= 8;
    for (size_t i = end; i-- > 0;)
        if (s.ptr[i] == byte)
            return i;
    return HL_NOWHERE;
}

size_t hl_str_find(hl_str s, hl_str needle)
{
    if (needle.len == 0)
        return 0;
    const char *found = s.len ? memmem(s.ptr, s.len, needle.ptr, needle.len) : NULL;
    return found ? (size_t)(found - s.ptr) : HL_NOWHERE;
}

bool hl_str_contains(hl_str s, hl_str needle)
{
    return hl_str_find(s, needle) != HL_NOWHERE;
}

hl_str hl_str_take_until(hl_str *rest, hl_str mark)
{
    hl_str before = hl_str_before(*rest, mark);
    *rest = hl_str_from(*rest, HL_MIN(before.len + mark.len, rest->len));
    return before;
}

hl_str hl_str_before(hl_str s, hl_str needle)
{
    size_t at = hl_str_find(s, needle);
    return hl_str_slice(s, 0, HL_MIN(at, s.len));
}

hl_str hl_str_after(hl_str s, hl_str needle)
{
    size_t at = hl_str_find(s, needle);
    return hl_str_from(s, at == HL_NOWHERE ? s.len : at + needle.len);
}

hl_str hl_str_leading_digits(hl_str s)
{
    size_t count = 0;
    while (count < s.len && hl_is_digit(s.ptr[count]))
        count++;
    return hl_str_slice(s, 0, count);
}

bool hl_str_split(hl_str *rest, char separator, hl_str *piece)
{
    if (rest->len == 0)
        return false;
    size_t at = hl_str_find_byte(*rest, separator);
    *piece = hl_str_slice(*rest, 0, at == HL_NOWHERE ? rest->len : at);
    *rest = hl_str_from(*rest, at == HL_NOWHERE ? rest->len : at + 1);
    return true;
}

hl_str hl_str_basename(hl_str path)
{
    size_t slash = hl_str_find_last_byte(path, '/');
    return slash == HL_NOWHERE ? path : hl_str_from(path, slash + 1);
}

hl_str hl_str_shared_folder(hl_str a, hl_str b)
{
    size_t length = 0;
    for (size_t i = 0; i < HL_MIN(a.len, b.len) && a.ptr[i] == b.ptr[i]; i++)
        length = a.ptr[i] == '/' ? i + 1 : length;
    return (hl_str){a.ptr, length};
}

static inline bool matches_any(hl_str s, const char *words, bool (*matches)(hl_str s, hl_str word))
{
    for (hl_str rest = hl_str_of(words), word; hl_str_split(&rest, ' ', &word);)
        if (matches(s, word))
            return true;
    return false;
}

bool hl_str_is_in(hl_str s, const char *words)
{
    return matches_any(s, words, hl_str_eq);
}

bool hl_str_starts_in(hl_str s, const char *words)
{
    return matches_any(s, words, hl_str_starts);
}

bool hl_str_contains_any(hl_str s, const char *words)
{
    return matches_any(s, words, hl_str_contains);
}

bool hl_str_ends_in(hl_str s, const char *words)
{
    return matches_any(s, words, hl_str_ends);
}
