#include "analyze/profile/call_tree.h"

/* A branch stands for a list of the view's nodes. Expanding it moves each one step on, to its
 * children or its parent, and groups them by function. The heaviest branch is expanded next. */
typedef struct {
    hl_fixed weight;
    uint32_t node, next;
} member;

typedef struct {
    hl_branch branch;
    uint32_t members;
    uint32_t first_child, child_count; /* Children are made together, so they are adjacent. */
    bool taken;
} candidate;

typedef struct {
    double weight; /* Exact enough for choosing, and keeps the heap small. */
    uint32_t candidate;
} heap_entry;

typedef struct {
    const hl_view *view;
    const hl_call_tree_options *options;
    hl_fixed *totals; /* For each node. */
    uint32_t *row_of_node;
    uint32_t *latest; /* For each function, its newest candidate. */
    HL_VEC(member) members;
    HL_VEC(candidate) candidates;
    HL_VEC(heap_entry) heap;
} grower;

static bool outranks(heap_entry a, heap_entry b)
{
    return a.weight > b.weight || (a.weight == b.weight && a.candidate < b.candidate);
}

static void heap_push(grower *grow, uint32_t id)
{
    heap_entry entry = {(double)hl_fixed_abs(grow->candidates.at[id].branch.total), id};
    size_t at = grow->heap.len;
    HL_PUSH(grow->heap, entry);
    for (; at && outranks(entry, grow->heap.at[(at - 1) / 2]); at = (at - 1) / 2)
        grow->heap.at[at] = grow->heap.at[(at - 1) / 2];
    grow->heap.at[at] = entry;
}

static uint32_t heap_pop(grower *grow)
{
    heap_entry *heap = grow->heap.at;
    uint32_t top = heap[0].candidate;
    heap_entry last = heap[--grow->heap.len];
    size_t at = 0;
    for (size_t child = 1; child < grow->heap.len; child = 2 * at + 1) {
        child += child + 1 < grow->heap.len && outranks(heap[child + 1], heap[child]);
        if (!outranks(heap[child], last))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return top;
}

static uint32_t new_member(grower *grow, uint32_t node, hl_fixed weight)
{
    HL_PUSH(grow->members, (member){weight, node, HL_NONE});
    return (uint32_t)grow->members.len - 1;
}

static void join(grower *grow, uint32_t id, uint32_t member_id)
{
    candidate *group = &grow->candidates.at[id];
    grow->members.at[member_id].next = group->members;
    group->members = member_id;
    group->branch.total += grow->members.at[member_id].weight;
}

/* Puts a member into the child of `parent` that has its node's function. */
static void join_child(grower *grow, uint32_t parent, uint32_t member_id)
{
    uint32_t function = grow->view->tree.nodes.at[grow->members.at[member_id].node].frame;
    if (grow->latest[function] < grow->candidates.at[parent].first_child) {
        grow->latest[function] = (uint32_t)grow->candidates.len;
        hl_branch branch = {.function = function,
                            .depth = grow->candidates.at[parent].branch.depth + 1};
        HL_PUSH(grow->candidates, (candidate){branch, HL_NONE});
    }
    join(grow, grow->latest[function], member_id);
}

static void step_down(grower *grow, uint32_t id, uint32_t node)
{
    const hl_node *nodes = grow->view->tree.nodes.at;
    if (grow->row_of_node[node] != HL_NONE) {
        const hl_view_row *row = &grow->view->rows.at[grow->row_of_node[node]];
        grow->candidates.at[id].branch.self += row->weight;
        grow->candidates.at[id].branch.samples += row->samples;
    }
    for (uint32_t child = nodes[node].first_child; child != HL_NONE;
         child = nodes[child].next_sibling)
        if (grow->totals[child] || grow->view->gross) /* Rises and falls below it may cancel. */
            join_child(grow, id, new_member(grow, child, grow->totals[child]));
}

static void step_up(grower *grow, uint32_t id, uint32_t member_id)
{
    member *moving = &grow->members.at[member_id];
    /* The root of whole stacks holds their leaves, which are its children as they stand. */
    if (id != 0 || grow->options->function != HL_NONE)
        moving->node = grow->view->tree.nodes.at[moving->node].parent;
    if (moving->node == HL_ROOT)
        grow->candidates.at[id].branch.self += moving->weight;
    else
        join_child(grow, id, member_id);
}

static void expand(grower *grow, uint32_t id)
{
    uint32_t first_child = (uint32_t)grow->candidates.len;
    grow->candidates.at[id].first_child = first_child;
    grow->candidates.at[id].taken = true;
    for (uint32_t next = grow->candidates.at[id].members; next != HL_NONE;) {
        uint32_t current = next;
        next = grow->members.at[current].next;
        if (grow->options->reversed)
            step_up(grow, id, current);
        else
            step_down(grow, id, grow->members.at[current].node);
    }
    grow->candidates.at[id].child_count = (uint32_t)grow->candidates.len - first_child;
    if (grow->candidates.at[id].branch.depth < grow->options->most_depth)
        for (uint32_t child = first_child; child < grow->candidates.len; child++)
            heap_push(grow, child);
}

static void plant_root(grower *grow)
{
    const hl_view *view = grow->view;
    uint32_t function = grow->options->function;
    HL_PUSH(grow->candidates, (candidate){{.function = function}, HL_NONE});
    if (function != HL_NONE) {
        for (hl_walk at = {0}; at.node != HL_NONE; hl_walk_step(&view->tree, &at)) {
            if (!at.leaving && view->tree.nodes.at[at.node].frame == function) {
                join(grow, 0, new_member(grow, at.node, grow->totals[at.node]));
                at.leaving = true;
            }
        }
    } else if (grow->options->reversed) {
        for (size_t i = 0; i < view->rows.len; i++)
            if (view->rows.at[i].weight)
                join(grow, 0, new_member(grow, view->rows.at[i].stack, view->rows.at[i].weight));
    } else {
        join(grow, 0, new_member(grow, HL_ROOT, view->total));
    }
}

static int sibling_order(const void *context, uint32_t a, uint32_t b)
{
    const grower *grow = context;
    const hl_branch *first = &grow->candidates.at[a].branch;
    const hl_branch *second = &grow->candidates.at[b].branch;
    if (!grow->options->by_name && first->total != second->total)
        return HL_COMPARE(hl_fixed_abs(second->total), hl_fixed_abs(first->total));
    return hl_str_compare(hl_view_name(grow->view, first->function),
                          hl_view_name(grow->view, second->function));
}

static hl_call_tree harvest(const grower *grow)
{
    hl_call_tree tree = {0};
    hl_sorted_walk walk = {sibling_order, grow};
    hl_sorted_walk_add(&walk, 0);
    for (uint32_t id; hl_sorted_walk_next(&walk, &id);) {
        const candidate *taken = &grow->candidates.at[id];
        hl_branch branch = taken->branch;
        for (uint32_t i = taken->first_child; i < taken->first_child + taken->child_count; i++) {
            if (grow->candidates.at[i].taken)
                hl_sorted_walk_add(&walk, i);
            else
                branch.omitted += grow->candidates.at[i].branch.total;
        }
        HL_PUSH(tree, branch);
    }
    return tree;
}

hl_call_tree hl_call_tree_build(const hl_view *view, const hl_call_tree_options *options)
{
    grower grow = {view, options, hl_view_totals(view), hl_view_rows_by_node(view),
                   HL_NEW(uint32_t, view->functions.len)};
    plant_root(&grow);
    expand(&grow, 0);
    for (size_t taken = 0; taken < options->most_branches && grow.heap.len; taken++)
        expand(&grow, heap_pop(&grow));
    hl_call_tree tree = harvest(&grow);
    free(grow.totals);
    free(grow.row_of_node);
    free(grow.latest);
    free(grow.members.at);
    free(grow.candidates.at);
    free(grow.heap.at);
    return tree;
}

static bool is_heavier(const hl_view *view, const hl_fixed *totals, uint32_t a, uint32_t b)
{
    if (totals[a] != totals[b])
        return totals[a] > totals[b];
    const hl_node *nodes = view->tree.nodes.at;
    return hl_str_compare(hl_view_name(view, nodes[a].frame), hl_view_name(view, nodes[b].frame)) <
           0;
}

hl_call_tree hl_hot_path(const hl_view *view)
{
    const hl_node *nodes = view->tree.nodes.at;
    HL_AUTOFREE hl_fixed *totals = hl_view_totals(view);
    hl_call_tree path = {0};
    for (uint32_t node = HL_ROOT; node != HL_NONE;) {
        hl_branch step = {totals[node], totals[node], .function = nodes[node].frame,
                          .depth = (uint32_t)path.len};
        uint32_t next = nodes[node].first_child;
        for (uint32_t child = next; child != HL_NONE; child = nodes[child].next_sibling) {
            step.self -= totals[child];
            if (is_heavier(view, totals, child, next))
                next = child;
        }
        if (node != HL_ROOT)
            HL_PUSH(path, step);
        bool worth_following =
            next != HL_NONE && totals[next] &&
            (node == HL_ROOT || (totals[next] >= step.self && totals[next] >= view->total / 50));
        node = worth_following ? next : HL_NONE;
    }
    return path;
}
