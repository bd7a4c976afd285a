/* mangling.h: the decoder of each mangling scheme, for use inside this folder.
 * A decoder that fails may have appended something, which the caller removes. */
#ifndef HL_MANGLING_H
#define HL_MANGLING_H

#include "base/buf.h"

enum {
    /* Back-references let a few hundred bytes stand for terabytes. */
    HL_DEMANGLED_MAX_BYTES = 256 * 1024,
    /* The C++ demanglers take stack in proportion to the name. This is GCC's own limit, applied
     * to the others too so that all systems give the same names. */
    HL_ITANIUM_MAX_BYTES = 1024,
    /* For one symbol; sound ones take microseconds. */
    HL_ITANIUM_MAX_CPU_MS = 20,
    HL_RUST_MAX_DEPTH = 500,
    /* Decoding takes quadratic time. */
    HL_PUNYCODE_MAX_CHARACTERS = 256,
    /* An 'h' and 16 hexadecimal digits. */
    HL_RUST_HASH_BYTES = 17,
};

/* `symbol` starts with "_Z". */
bool hl_itanium_decode(hl_str symbol, hl_buf *out);

/* Each takes one symbol from `rest`, which starts after the "_ZN" or "_R", and leaves there the
 * suffix that a later tool may have added. */
bool hl_rust_legacy_decode(hl_str *rest, hl_buf *out);
bool hl_rust_v0_decode(hl_str *rest, hl_buf *out);

/* A legacy name that is split at "::" but still escaped. Refuses other names that hold a '$'. */
bool hl_rust_escaped_decode(hl_str name, hl_buf *out);

bool hl_rust_ends_in_hash(hl_str text);

/* Appends as UTF-8 the text made by applying `insertions`, in lower case, to `ascii`: the parts
 * after and before the delimiter. Appends nothing if that is malformed or too long. */
bool hl_punycode_decode(hl_str ascii, hl_str insertions, hl_buf *out);

/* Whether UTF-8 can encode `code`. */
static inline bool hl_is_unicode_scalar(uint64_t code)
{
    return code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
}

static inline bool hl_is_unicode_control(uint64_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

#endif
