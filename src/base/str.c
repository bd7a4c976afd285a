#include "base/str.h"

#include "base/mem.h"

int hl_str_compare(hl_str a, hl_str b)
{
    size_t shared = HL_MIN(a.len, b.len);
    int order = shared ? memcmp(a.ptr, b.ptr, shared) : 0;
    return order ? order : HL_COMPARE(a.len, b.len);
}

size_t hl_str_find_byte(hl_str s, char byte)
{
    const char *found = s.len ? memchr(s.ptr, byte, s.len) : NULL;
    return found ? (size_t)(found - s.ptr) : HL_NOWHERE;
}

size_t hl_str_find_last_byte(hl_str s, char byte)
{
    for (size_t i = s.len; i-- > 0;)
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
