/* punycode.h: RFC 3492, in which Rust symbols hold identifiers that are not ASCII. */
#ifndef HL_PUNYCODE_H
#define HL_PUNYCODE_H

#include "base/buf.h"

/* Decoding takes quadratic time. */
enum { HL_PUNYCODE_MAX_CHARACTERS = 256 };

/* Appends as UTF-8 the text made by applying `insertions`, in lower case, to `ascii`: the parts
 * after and before the delimiter. Appends nothing if that is malformed or too long. */
bool hl_punycode_decode(hl_str ascii, hl_str insertions, hl_buf *out);

#endif
