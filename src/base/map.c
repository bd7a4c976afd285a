#include "base/map.h"

#include <string.h>

enum { FEWEST_SLOTS = 64 };

static void resize(hl_map *map, size_t cap)
{
    hl_map old = *map;
    map->cap = cap;
    map->slots = hl_realloc(NULL, map->cap * sizeof *map->slots, 1); /* Bytes are not paged. */
    memset(map->slots, 0xff, map->cap * sizeof *map->slots);
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].id != HL_NONE)
            *hl_map_probe(map, old.slots[i].low, old.slots[i].high) = old.slots[i];
    free(old.slots);
}

void hl_map_grow(hl_map *map)
{
    resize(map, map->cap ? map->cap * 2 : FEWEST_SLOTS);
}

void hl_map_reserve(hl_map *map, size_t count)
{
    size_t cap = HL_MAX(map->cap, FEWEST_SLOTS);
    while (count * 4 >= cap * 3)
        cap *= 2;
    if (cap != map->cap)
        resize(map, cap);
}

void hl_map_free(hl_map *map)
{
    free(map->slots);
    *map = (hl_map){0};
}
