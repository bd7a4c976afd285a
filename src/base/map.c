#include "base/map.h"

#include <string.h>

void hl_map_grow(hl_map *map)
{
    hl_map old = *map;
    map->cap = old.cap ? old.cap * 2 : 64;
    map->slots = hl_realloc(NULL, map->cap, sizeof *map->slots);
    memset(map->slots, 0xff, map->cap * sizeof *map->slots);
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].id != HL_NONE)
            *hl_map_probe(map, old.slots[i].low, old.slots[i].high) = old.slots[i];
    free(old.slots);
}

void hl_map_free(hl_map *map)
{
    free(map->slots);
    *map = (hl_map){0};
}
