/* map.h: a hash table from 128-bit keys (a digest, or a few packed ids) to ids.
 * All zero is empty. */
#ifndef HL_MAP_H
#define HL_MAP_H

#include "base/mem.h"

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t low, high;
    uint32_t id; /* HL_NONE in a free slot. */
} hl_map_slot;

typedef struct {
    hl_map_slot *slots;
    size_t len, cap;
} hl_map;

enum { HL_SPARSE_MAP_SLOTS = 2048 };

void hl_map_grow(hl_map *map);
/* Makes room for `count` keys in all, which saves growing by steps. */
void hl_map_reserve(hl_map *map, size_t count);
void hl_map_free(hl_map *map);

static inline size_t hl_map_home(const hl_map *map, uint64_t low, uint64_t high)
{
    uint64_t mixed = (low ^ high * 0xc2b2ae3d27d4eb4fU) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U; /* Packed ids cluster after one round. */
    /* The top bits. Multiplying is quicker than finding the shift, on AMD's processors. */
    return (size_t)(__extension__(unsigned __int128) mixed * map->cap >> 64);
}

/* Starts fetching the memory that a look-up of the key will need. */
static inline void hl_map_prefetch(const hl_map *map, uint64_t low, uint64_t high)
{
    if (map->cap) {
        const hl_map_slot *home = &map->slots[hl_map_home(map, low, high)];
        hl_prefetch(home);
        hl_prefetch(home + 1);
    }
}

/* The slot that holds the key, or the free one where it belongs. The map must have slots. */
static inline hl_map_slot *hl_map_probe(const hl_map *map, uint64_t low, uint64_t high)
{
    for (size_t i = hl_map_home(map, low, high);; i = (i + 1) & (map->cap - 1)) {
        hl_map_slot *slot = &map->slots[i];
        if (slot->id == HL_NONE || (slot->low == low && slot->high == high))
            return slot;
    }
}

/* The key's id, or HL_NONE. */
static inline uint32_t hl_map_get(const hl_map *map, uint64_t low, uint64_t high)
{
    return map->len ? hl_map_probe(map, low, high)->id : HL_NONE;
}

/* The key's id, which for a new key becomes `fresh`. Callers pass the length of the array that
 * the ids index, and append to it when they get that back. */
static inline uint32_t hl_map_intern(hl_map *map, uint64_t low, uint64_t high, size_t fresh)
{
    /* A small map is kept sparse, since a collision costs it more than the memory does. */
    if (map->len * (map->cap < HL_SPARSE_MAP_SLOTS ? 16 : 4) >= map->cap * 3)
        hl_map_grow(map);
    hl_map_slot *slot = hl_map_probe(map, low, high);
    if (slot->id == HL_NONE) {
        *slot = (hl_map_slot){low, high, (uint32_t)fresh};
        map->len++;
    }
    return slot->id;
}

/* The key's index in the HL_VEC `vec`. For a new key, the last argument is evaluated and pushed. */
#define HL_INTERN(map, low, high, vec, ...)                      \
    __extension__({                                              \
        uint32_t id_ = hl_map_intern(map, low, high, (vec).len); \
        if (id_ >= (vec).len)                                    \
            HL_PUSH(vec, __VA_ARGS__);                           \
        id_;                                                     \
    })

/* Two ids as half of a key. */
static inline uint64_t hl_pair(uint32_t a, uint32_t b)
{
    return (uint64_t)a << 32 | b;
}

#endif
