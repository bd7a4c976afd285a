#include "analyze/profile/call_tree.h"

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
    HL_AUTOFREE uint32_t *counts = HL_NEW(uint32_t, CLASSES);
    for (size_t i = 1; i < nodes; i++)
        counts[class_of(totals[i])]++;
    allowance room = {CLASSES - 1, most_branches};
    for (; room.lightest > 1 && counts[room.lightest] <= room.spare; room.lightest--)
        room.spare -= counts[room.lightest];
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

/* The branches that fit, in the order of their nodes. */
typedef struct {
    const hl_view *view;
    hl_call_tree branches;
    hl_ids first_children, next_siblings;
} selection;

static uint32_t add_branch(selection *chosen, uint32_t parent, uint32_t function, hl_fixed total)
{
    uint32_t id = (uint32_t)chosen->branches.len;
    uint32_t depth = id ? chosen->branches.at[parent].depth + 1 : 0;
    HL_PUSH(chosen->branches, (hl_branch){total, total, .function = function, .depth = depth});
    HL_PUSH(chosen->first_children, HL_NONE);
    HL_PUSH(chosen->next_siblings, chosen->first_children.at[parent]);
    if (id)
        chosen->first_children.at[parent] = id;
    return id;
}

/* Going through all nodes in turn is quicker than following the links to the few that count. */
static selection select_branches(const hl_view *view, size_t most_branches, size_t most_depth)
{
    const hl_node *nodes = view->tree.nodes.at;
    size_t count = view->tree.nodes.len;
    HL_AUTOFREE hl_fixed *totals = hl_view_totals(view);
    allowance room = share_out(totals, count, most_branches);
    selection chosen = {view};
    HL_RESERVE(chosen.branches, HL_MIN(count, most_branches + 1));
    HL_AUTOFREE uint32_t *branch_of = hl_alloc_ids(count);
    branch_of[HL_ROOT] = add_branch(&chosen, 0, HL_NONE, totals[HL_ROOT]);
    for (size_t i = 1; i < count; i++) {
        uint32_t above = branch_of[nodes[i].parent];
        if (above == HL_NONE)
            continue;
        hl_branch *parent = &chosen.branches.at[above];
        parent->self -= totals[i];
        if (parent->depth < most_depth && admit(&room, totals[i]))
            branch_of[i] = add_branch(&chosen, above, nodes[i].frame, totals[i]);
        else
            parent->omitted += totals[i];
    }
    return chosen;
}

static int by_name(const void *context, uint32_t a, uint32_t b)
{
    const selection *chosen = context;
    return hl_str_compare(hl_view_name(chosen->view, chosen->branches.at[a].function),
                          hl_view_name(chosen->view, chosen->branches.at[b].function));
}

hl_call_tree hl_call_tree_outline(const hl_view *view, size_t most_branches, size_t most_depth)
{
    selection chosen = select_branches(view, most_branches, most_depth);
    hl_call_tree tree = {0};
    HL_RESERVE(tree, chosen.branches.len);
    hl_sorted_walk walk = {by_name, &chosen};
    hl_sorted_walk_add(&walk, 0);
    for (uint32_t id; hl_sorted_walk_next(&walk, &id);) {
        for (uint32_t child = chosen.first_children.at[id]; child != HL_NONE;
             child = chosen.next_siblings.at[child])
            hl_sorted_walk_add(&walk, child);
        HL_PUSH(tree, chosen.branches.at[id]);
    }
    free(chosen.branches.at);
    free(chosen.first_children.at);
    free(chosen.next_siblings.at);
    return tree;
}
