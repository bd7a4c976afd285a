/* args_quick.h: in-line forms of the commonest argument, a count of up to 27 bits whose key is one
 * of a trace's first 64 strings, for formats with millions of them. They make and take the same
 * bytes as args.h does, without branching on the value, which no processor can predict. */
#ifndef HL_ARGS_QUICK_H
#define HL_ARGS_QUICK_H

#include "base/word.h"
#include "model/trace/args.h"

static inline __attribute__((always_inline)) void hl_args_put_count(hl_buf *out, uint32_t key_id,
                                                                    uint64_t count)
{
    if (__builtin_expect(count >> 27 || key_id - 1 >= 63, false)) {
        hl_args_put_uint(out, HL_KEY_ID(key_id), count);
        return;
    }
    uint32_t bits = 2 * (uint32_t)count;
    unsigned more = (bits >= 1U << 7) + (unsigned)(bits >= 1U << 14) + (bits >= 1U << 21);
    uint64_t varint = (bits & 0x7f) | (bits << 1 & 0x7f00) | (bits << 2 & 0x7f0000) |
                      (bits << 3 & 0x7f000000) | 0x808080U >> (24 - 8 * more);
    hl_store_le64(hl_buf_reserve(out, 8), HL_ARG_INT | (2 * key_id + 1) << 8 | varint << 16);
    out->len += 3 + more;
}

/* For a list in a trace, which can be read past its end. Takes nothing if the next entry is of
 * another kind or form. */
static inline bool hl_args_take_count(hl_args *args, uint32_t *key_id, uint64_t *count)
{
    uint64_t entry = args->at ? hl_load_le64(args->at) : 0;
    uint32_t varint = (uint32_t)(entry >> 16);
    uint32_t last_bytes = ~varint & 0x80808080;
    if ((entry & 0x181ff) != (HL_ARG_INT | 0x100) || !last_bytes)
        return false;
    varint &= last_bytes ^ (last_bytes - 1);
    *key_id = entry >> 9 & 0x3f;
    *count = ((varint & 0x7f) | (varint >> 1 & 0x3f80) | (varint >> 2 & 0x1fc000) |
              (varint >> 3 & 0xfe00000)) /
             2;
    args->at += 3 + __builtin_ctz(last_bytes) / 8;
    return true;
}

static inline bool hl_args_at_end(hl_args args)
{
    return !args.at || *args.at == HL_ARG_END;
}

#endif
