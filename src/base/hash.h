/* hash.h: digests that stand in for the bytes themselves. */
#ifndef HL_HASH_H
#define HL_HASH_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/str.h"

/* 128 bits of XXH3. Among a billion different texts, the chance that any two share a digest is
 * below 1e-20, so tables compare digests and need not look at the text. */
typedef struct {
    uint64_t low, high;
} hl_digest;

static inline hl_digest hl_digest_of(hl_str bytes)
{
    XXH128_hash_t hash = XXH3_128bits(bytes.len ? bytes.ptr : "", bytes.len);
    return (hl_digest){hash.low64, hash.high64};
}

/* For tables that compare the texts as well. */
static inline uint32_t hl_hash_of(hl_str bytes)
{
    return (uint32_t)(XXH3_64bits(bytes.len ? bytes.ptr : "", bytes.len) >> 32);
}

/* The bytes of an object, which must have no padding. */
#define HL_BYTES_OF(object) ((hl_str){(const char *)&(object), sizeof(object)})

#endif
