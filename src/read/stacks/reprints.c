#include "read/stacks/reprints.h"

/* Null if the stack is new; it is then added. */
static hl_printed_stack *find_or_add(hl_reprints *reprints, hl_digest printed, hl_row row,
                                     uint32_t print)
{
    uint32_t id = hl_map_intern(&reprints->stack_ids, printed.low + row.metric, printed.high,
                                reprints->stacks.len);
    if (id < reprints->stacks.len)
        return &reprints->stacks.at[id];
    HL_PUSH(reprints->stacks, (hl_printed_stack){row, row.weight, 0, print});
    return NULL;
}

static void start_print(hl_printed_stack *stack, hl_row row, uint32_t print)
{
    *stack = (hl_printed_stack){row, row.weight, stack->earlier + stack->row.weight, print};
}

void hl_reprints_add(hl_reprints *reprints, hl_digest printed, hl_row row)
{
    while (reprints->maps.len <= row.metric)
        HL_PUSH(reprints->maps, (hl_printed_map){0});
    hl_printed_map *map = &reprints->maps.at[row.metric];
    map->print += row.weight < map->last_weight;
    map->last_weight = row.weight;

    hl_printed_stack *stack = find_or_add(reprints, printed, row, map->print);
    if (!stack) {
        map->in_first_print += map->print == 0;
    } else if (stack->print == map->print) {
        stack->row.weight += row.weight;
    } else {
        map->came_again += stack->print == 0;
        map->repeats++;
        map->any_got_lighter |= row.weight < stack->first;
        map->any_got_heavier |= row.weight > stack->first;
        start_print(stack, row, map->print);
    }
}

void hl_reprints_add_stray(hl_reprints *reprints, hl_digest printed, hl_row row)
{
    hl_printed_stack *stack = find_or_add(reprints, printed, row, 0);
    if (stack)
        start_print(stack, row, 0);
}

hl_prints_meaning hl_prints_meaning_of(const hl_printed_map *map)
{
    /* A map that is cleared passes this many comparisons by chance once in 256 times. */
    enum { ENOUGH_REPEATS = 8 };
    if (map->came_again < 2 || map->came_again < map->in_first_print || map->any_got_lighter)
        return HL_PRINTS_ADD_UP;
    /* Two equal prints come from a print() in END, after which bpftrace prints the map again. More
     * can as well be a steady workload's. */
    return map->repeats >= ENOUGH_REPEATS && (map->any_got_heavier || map->print == 1)
               ? HL_PRINTS_ARE_TOTALS
               : HL_PRINTS_UNCLEAR;
}

bool hl_reprints_keep_last(const hl_reprints *reprints, uint32_t metric, hl_profile *profile,
                           hl_error *err)
{
    for (size_t i = 0; i < reprints->stacks.len; i++) {
        hl_row excess = reprints->stacks.at[i].row;
        excess.weight = -reprints->stacks.at[i].earlier;
        excess.samples = 0;
        if (excess.metric == metric && !hl_profile_add(profile, excess, err))
            return false;
    }
    return true;
}

void hl_reprints_free(hl_reprints *reprints)
{
    hl_map_free(&reprints->stack_ids);
    free(reprints->maps.at);
    free(reprints->stacks.at);
}
