/* keys.h: numbers 128-bit keys from 0 in the order in which they are first seen. All zero is empty.
 *
 * It is for keys whose number grows with a trace, such as the ids of flows. Its hash table takes 8
 * bytes a slot against an hl_map's 20, and the keys themselves can be paged (mem.h). */
#ifndef HL_KEYS_H
#define HL_KEYS_H

#include "base/index.h"

typedef struct {
    uint64_t low, high;
} hl_key_bits;

typedef struct {
    hl_index index;
    HL_VEC(hl_key_bits) all;
} hl_keys;

/* The key's number, which for a new key is the number of keys before it. */
uint32_t hl_keys_intern(hl_keys *keys, uint64_t low, uint64_t high);
/* The key's number, or HL_NONE. */
uint32_t hl_keys_find(const hl_keys *keys, uint64_t low, uint64_t high);
void hl_keys_free(hl_keys *keys);

#endif
