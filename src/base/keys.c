#include "base/keys.h"

#include "base/hash.h"

typedef struct {
    const hl_keys *keys;
    hl_key_bits key;
} wanted_key;

static inline bool has_key(const void *context, uint32_t id)
{
    const wanted_key *wanted = context;
    const hl_key_bits *key = &wanted->keys->all.at[id];
    return key->low == wanted->key.low && key->high == wanted->key.high;
}

uint32_t hl_keys_intern(hl_keys *keys, uint64_t low, uint64_t high)
{
    wanted_key wanted = {keys, {low, high}};
    uint32_t hash = hl_hash_of(HL_BYTES_OF(wanted.key));
    uint32_t id = hl_index_intern(&keys->index, hash, has_key, &wanted, keys->all.len);
    if (id == keys->all.len)
        HL_PUSH(keys->all, wanted.key);
    return id;
}

uint32_t hl_keys_find(const hl_keys *keys, uint64_t low, uint64_t high)
{
    wanted_key wanted = {keys, {low, high}};
    uint32_t hash = hl_hash_of(HL_BYTES_OF(wanted.key));
    return keys->all.len ? hl_index_probe(&keys->index, hash, has_key, &wanted)->id : HL_NONE;
}

void hl_keys_free(hl_keys *keys)
{
    hl_index_free(&keys->index);
    free(keys->all.at);
    *keys = (hl_keys){0};
}
