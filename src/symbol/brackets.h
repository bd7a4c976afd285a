/* brackets.h: where the bracketed parts of a C++ or Rust name end. That takes more than counting,
 * because '<' and '>' also occur in operators, comparisons, arrows and literals. */
#ifndef HL_BRACKETS_H
#define HL_BRACKETS_H

#include "base/str.h"

/* Bytes above ASCII count, since both languages allow Unicode identifiers. */
static inline bool hl_is_identifier_byte(char c)
{
    return hl_is_alnum(c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

static inline size_t hl_identifier_len(hl_str text)
{
    size_t len = 0;
    while (len < text.len && hl_is_identifier_byte(text.ptr[len]))
        len++;
    return len;
}

/* The length, with its brackets, of the group that the '(', '[', '{' or '<' at the start of `text`
 * opens. A group that is cut off runs to the end of the text. */
size_t hl_bracket_group_len(hl_str text);

/* The length of the punctuation that names an operator at the start of `text`, or 0. */
size_t hl_operator_sign_len(hl_str text);

#endif
