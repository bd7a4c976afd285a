#include "read/reprints.h"

void hl_reprints_add(hl_reprints *reprints, const hl_printed_record *record)
{
    uint32_t map_id = hl_map_intern(&reprints->map_ids, record->map, 0, reprints->maps.len);
    if (map_id == reprints->maps.len)
        HL_PUSH(reprints->maps, (hl_printed_map){0});
    hl_printed_map *map = &reprints->maps.at[map_id];
    map->print += record->weight < map->last_weight;
    map->last_weight = record->weight;

    uint32_t id = hl_map_intern(&reprints->stack_ids, record->stack.low ^ record->map,
                                record->stack.high, reprints->stacks.len);
    hl_last_printed now = {record->weight, map->print};
    if (id == reprints->stacks.len) {
        HL_PUSH(reprints->stacks, now);
        map->in_first_print += map->print == 0;
        return;
    }
    /* Two processes can print one stack, so a repeat within a print says nothing. */
    hl_last_printed *last = &reprints->stacks.at[id];
    if (last->print == now.print)
        return;
    map->came_again += last->print == 0;
    map->any_got_lighter |= now.weight < last->weight;
    *last = now;
}

uint32_t hl_reprints_count(const hl_reprints *reprints)
{
    for (size_t i = 0; i < reprints->maps.len; i++) {
        const hl_printed_map *map = &reprints->maps.at[i];
        if (map->came_again > 1 && map->came_again == map->in_first_print && !map->any_got_lighter)
            return map->print + 1;
    }
    return 0;
}

void hl_reprints_free(hl_reprints *reprints)
{
    hl_map_free(&reprints->map_ids);
    hl_map_free(&reprints->stack_ids);
    free(reprints->maps.at);
    free(reprints->stacks.at);
}
