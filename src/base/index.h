/* index.h: a hash table of ids whose keys are stored elsewhere. A slot takes 8 bytes against an
 * hl_map's 20, and in return a hit has to look at the key itself. All zero is empty. */
#ifndef HL_INDEX_H
#define HL_INDEX_H

#include "base/mem.h"

typedef struct {
    uint32_t hash;
    uint32_t id; /* HL_NONE in a free slot. */
} hl_index_slot;

typedef struct {
    hl_index_slot *slots;
    size_t len, cap;
} hl_index;

/* Whether `id` has the key that is being looked for. */
typedef bool hl_index_test(const void *wanted, uint32_t id);

/* Makes room for `count` ids in all, which saves growing by steps. */
void hl_index_reserve(hl_index *index, size_t count);
void hl_index_free(hl_index *index);

static inline size_t hl_index_home(const hl_index *index, uint32_t hash)
{
    return (size_t)((uint64_t)hash * index->cap >> 32);
}

/* Starts fetching the memory that a look-up of the hash will need. */
static inline void hl_index_prefetch(const hl_index *index, uint32_t hash)
{
    if (index->cap)
        hl_prefetch(&index->slots[hl_index_home(index, hash)]);
}

/* The slot that holds the key, or the free one where it belongs. The index must have slots. */
static inline hl_index_slot *hl_index_probe(const hl_index *index, uint32_t hash,
                                            hl_index_test *has_key, const void *wanted)
{
    for (size_t i = hl_index_home(index, hash);; i = (i + 1) & (index->cap - 1)) {
        hl_index_slot *slot = &index->slots[i];
        if (slot->id == HL_NONE || (slot->hash == hash && has_key(wanted, slot->id)))
            return slot;
    }
}

/* The key's id, which for a new key becomes `fresh`, as in hl_map_intern. */
static inline uint32_t hl_index_intern(hl_index *index, uint32_t hash, hl_index_test *has_key,
                                       const void *wanted, size_t fresh)
{
    if (index->len * 4 >= index->cap * 3)
        hl_index_reserve(index, index->len);
    hl_index_slot *slot = hl_index_probe(index, hash, has_key, wanted);
    if (slot->id == HL_NONE) {
        *slot = (hl_index_slot){hash, (uint32_t)fresh};
        index->len++;
    }
    return slot->id;
}

#endif
