#include "analyze/call_tree.h"

#include "base/sort.h"

enum { FRACTION_BITS = 6, CLASSES = 128 << FRACTION_BITS };

/* A weight's place on a logarithmic scale: its highest bit, and the few after that. */
static uint32_t class_of(hl_fixed weight)
{
    uint64_t high = (uint64_t)(weight >> 64);
    int top = high ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll((uint64_t)weight | 1);
    if (top < FRACTION_BITS)
        return (uint32_t)weight;
    uint32_t fraction = (uint32_t)(weight >> (top - FRACTION_BITS)) & ((1U << FRACTION_BITS) - 1);
    return (uint32_t)top << FRACTION_BITS | fraction;
}

/* All nodes above the class `lightest` fit, and `spare` of that class. */
typedef struct {
    uint32_t lightest;
    size_t spare;
} allowance;

static allowance share_out(const hl_fixed *totals, size_t nodes, size_t most_branches)
{
    uint32_t *counts = HL_NEW(uint32_t, CLASSES);
    for (size_t i = 1; i < nodes; i++)
        counts[class_of(totals[i])]++;
    allowance room = {CLASSES - 1, most_branches};
    for (; room.lightest > 1 && counts[room.lightest] <= room.spare; room.lightest--)
        room.spare -= counts[room.lightest];
    free(counts);
    return room;
}

static bool admit(allowance *room, hl_fixed weight)
{
    uint32_t class = class_of(weight);
    if (class != room->lightest || room->spare == 0)
        return class > room->lightest;
    room->spare--;
    return true;
}

/* Backwards, since siblings are taken from a stack. */
static int last_name_first(const void *context, uint32_t a, uint32_t b)
{
    const hl_view *view = context;
    const hl_node *nodes = view->tree.nodes.at;
    return hl_str_compare(hl_view_name(view, nodes[b].frame), hl_view_name(view, nodes[a].frame));
}

hl_call_tree hl_call_tree_outline(const hl_view *view, size_t most_branches, size_t most_depth)
{
    const hl_node *nodes = view->tree.nodes.at;
    hl_fixed *totals = hl_view_totals(view);
    allowance room = share_out(totals, view->tree.nodes.len, most_branches);
    hl_call_tree tree = {0};
    HL_RESERVE(tree, HL_MIN(view->tree.nodes.len, most_branches + 1));
    hl_ids waiting = {0};
    hl_ids depths = {0};
    HL_PUSH(waiting, HL_ROOT);
    HL_PUSH(depths, 0);
    while (waiting.len) {
        uint32_t node = waiting.at[--waiting.len];
        hl_branch branch = {totals[node], totals[node], .function = nodes[node].frame,
                            .depth = depths.at[--depths.len]};
        size_t first = waiting.len;
        for (uint32_t child = nodes[node].first_child; child != HL_NONE;
             child = nodes[child].next_sibling) {
            branch.self -= totals[child];
            if (branch.depth < most_depth && admit(&room, totals[child])) {
                HL_PUSH(waiting, child);
                HL_PUSH(depths, branch.depth + 1);
            } else {
                branch.omitted += totals[child];
            }
        }
        if (waiting.len - first > 1)
            hl_sort_ids(waiting.at + first, waiting.len - first, last_name_first, view);
        HL_PUSH(tree, branch);
    }
    free(waiting.at);
    free(depths.at);
    free(totals);
    return tree;
}
