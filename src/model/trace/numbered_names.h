/* numbered_names.h: names that end in a number, such as "step 12" and "ProfilerStep#3". */
#ifndef HL_NUMBERED_NAMES_H
#define HL_NUMBERED_NAMES_H

#include "base/number.h"

/* The name without its number and the separator before that; any other name whole. */
static inline hl_str hl_name_stem(hl_str name)
{
    size_t end = name.len;
    while (end && hl_is_digit(name.ptr[end - 1]))
        end--;
    size_t digits = end;
    while (end && hl_is_one_of(name.ptr[end - 1], "# _-:="))
        end--;
    return end && end < digits && digits < name.len ? hl_str_slice(name, 0, end) : name;
}

/* False if it has none. */
static inline bool hl_name_number(hl_str name, uint64_t *out)
{
    size_t at = hl_name_stem(name).len;
    while (at < name.len && !hl_is_digit(name.ptr[at]))
        at++;
    return hl_parse_u64(hl_str_from(name, at), out);
}

#endif
