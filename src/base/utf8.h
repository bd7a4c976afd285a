/* utf8.h: decoding and encoding, and making names from captures safe to show. */
#ifndef HL_UTF8_H
#define HL_UTF8_H

#include "base/buf.h"

#define HL_REPLACEMENT_CHARACTER 0xfffdU

/* Takes one character from `rest`, which is not empty. A byte that is not UTF-8 gives U+FFFD. */
uint32_t hl_utf8_take(hl_str *rest);
bool hl_utf8_is_valid(hl_str text);
void hl_utf8_add(hl_buf *out, uint32_t code);

/* Appends `text` as valid UTF-8 in which control characters are spelt out, as in \x1b. */
void hl_utf8_add_printable(hl_buf *out, hl_str text);

/* The terminal columns that printable `text` takes: two for wide characters, none for marks. */
size_t hl_utf8_width(hl_str text);
/* The longest start, or end, of `text` that fits in `columns`. */
hl_str hl_utf8_head(hl_str text, size_t columns);
hl_str hl_utf8_tail(hl_str text, size_t columns);

#endif
