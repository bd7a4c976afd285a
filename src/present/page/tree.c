#include "present/page/tree.h"

#include "base/sort.h"
#include "present/profile/palette.h"

HL_DEFINE_SORT(sort_heaviest_first, hl_fixed, *a > *b)

/* A view also knows the functions and threads that its filters left out. The caller frees it. */
static bool *find_used_functions(const hl_view *view)
{
    const hl_node *nodes = view->tree.nodes.at;
    bool *used = HL_NEW(bool, view->functions.len);
    bool *reached = HL_NEW(bool, view->tree.nodes.len);
    for (size_t i = 0; i < view->rows.len; i++)
        for (uint32_t at = view->rows.at[i].stack; at != HL_ROOT && !reached[at];
             at = nodes[at].parent)
            reached[at] = used[nodes[at].frame] = true;
    free(reached);
    return used;
}

/* In a view by line, the function that each line is in. */
static void add_owners(hl_pack *pack, const hl_view *view, const bool *used)
{
    hl_pack_open(pack, "owner", '[');
    for (uint32_t i = 0; i < view->functions.len; i++)
        hl_pack_text(pack, NULL, used[i] ? hl_view_function(view, i).source.function : HL_S(""));
    hl_pack_close(pack, ']');
}

static void add_functions(hl_pack *pack, const hl_view *view, hl_numbers *partly_merged)
{
    hl_strings modules = {0};
    hl_numbers module = {0};
    hl_numbers kind = {0};
    bool *used = find_used_functions(view);
    hl_pack_open(pack, "functions", '{');
    hl_pack_open(pack, "name", '[');
    for (size_t i = 0; i < view->functions.len; i++) {
        hl_function function = used[i] ? hl_view_function(view, (uint32_t)i) : (hl_function){0};
        hl_pack_text(pack, NULL, function.name);
        HL_PUSH(module, hl_strings_intern(&modules, hl_function_module_label(function)));
        HL_PUSH(kind, used[i] ? hl_code_kind_of(view, (uint32_t)i) : HL_CODE_UNKNOWN);
    }
    hl_pack_text(pack, NULL, HL_S(HL_MERGED_NAME));
    HL_PUSH(module, 0);
    HL_PUSH(kind, HL_CODE_UNKNOWN);
    hl_pack_close(pack, ']');
    if (view->function_lengths.len)
        add_owners(pack, view, used);
    free(used);
    hl_pack_column(pack, "module", &module);
    hl_pack_column(pack, "kind", &kind);
    hl_pack_column(pack, "partlyMerged", partly_merged);
    hl_pack_strings(pack, "modules", &modules);
    hl_pack_open(pack, "kinds", '[');
    for (hl_code_kind i = 0; i < HL_CODE_KINDS; i++) {
        hl_pack_open(pack, NULL, '{');
        hl_pack_text(pack, "label", hl_str_of(hl_code_kind_label(i)));
        hl_pack_value(pack, "from", hl_count(hl_code_shade(i, 0)));
        hl_pack_value(pack, "to", hl_count(hl_code_shade(i, UINT8_MAX)));
        hl_pack_close(pack, '}');
    }
    hl_pack_close(pack, ']');
    hl_pack_close(pack, '}');
    hl_strings_free(&modules);
}

static hl_fixed choose_scale(const hl_view *view)
{
    hl_fixed unit = HL_FIXED_ONE;
    for (size_t i = 0; i < view->rows.len; i++)
        while (view->rows.at[i].weight % unit)
            unit /= 1000;
    return HL_FIXED_ONE / unit;
}

/* A node with all that it calls. */
typedef struct {
    hl_fixed weight;
    uint64_t samples;
} node_sum;

static node_sum *sum_nodes(const hl_view *view)
{
    node_sum *sums = HL_NEW(node_sum, view->tree.nodes.len);
    for (size_t i = 0; i < view->rows.len; i++) {
        const hl_view_row *row = &view->rows.at[i];
        sums[row->stack] = (node_sum){row->weight, view->counted ? row->samples : 0};
    }
    for (size_t i = view->tree.nodes.len; i-- > 1;) {
        sums[view->tree.nodes.at[i].parent].weight += sums[i].weight;
        sums[view->tree.nodes.at[i].parent].samples += sums[i].samples;
    }
    return sums;
}

/* Nodes of this weight or less are merged; -1 for none. */
static hl_fixed merging_limit(const node_sum *sums, size_t count, size_t most)
{
    if (count <= most + 1)
        return -1;
    hl_fixed *weights = HL_NEW(hl_fixed, count);
    for (size_t i = 0; i < count; i++)
        weights[i] = sums[i].weight;
    sort_heaviest_first(weights, count);
    hl_fixed limit = weights[most + 1];
    free(weights);
    return limit ? limit : -1;
}

typedef struct {
    hl_fixed scale;
    hl_ids nodes;
    hl_numbers climb, function, self, samples;
    double left; /* How many nodes the walk has left since it added one. */
} tree_columns;

static void add_node(tree_columns *columns, uint32_t node, size_t function, node_sum own)
{
    HL_PUSH(columns->nodes, node);
    HL_PUSH(columns->climb, columns->left);
    HL_PUSH(columns->function, (double)function);
    HL_PUSH(columns->self, hl_scaled_weight(own.weight, columns->scale));
    HL_PUSH(columns->samples, (double)own.samples);
    columns->left = 0;
}

/* A thread stays, however light, so that it can be chosen. */
static bool is_merged(const hl_view *view, const node_sum *sums, uint32_t node, hl_fixed limit)
{
    return node != HL_ROOT && sums[node].weight <= limit &&
           !(view->functions.at[view->tree.nodes.at[node].frame].flags & HL_FRAME_THREAD);
}

/* Adds the node, and under it one for its merged children. Says whether there are such. */
static bool enter(tree_columns *columns, const hl_view *view, const node_sum *sums, uint32_t node,
                  hl_fixed limit)
{
    const hl_node *nodes = view->tree.nodes.at;
    node_sum own = sums[node];
    node_sum merged = {0};
    for (uint32_t i = nodes[node].first_child; i != HL_NONE; i = nodes[i].next_sibling) {
        own = (node_sum){own.weight - sums[i].weight, own.samples - sums[i].samples};
        if (is_merged(view, sums, i, limit))
            merged = (node_sum){merged.weight + sums[i].weight, merged.samples + sums[i].samples};
    }
    add_node(columns, node, node == HL_ROOT ? 0 : nodes[node].frame, own);
    if (!merged.weight && !merged.samples)
        return false;
    add_node(columns, HL_NONE, view->functions.len, merged);
    columns->left = 1;
    return true;
}

hl_packed_tree hl_pack_tree(hl_pack *pack, const hl_view *view, size_t most_frames)
{
    node_sum *sums = sum_nodes(view);
    hl_fixed limit = merging_limit(sums, view->tree.nodes.len, most_frames);
    tree_columns columns = {choose_scale(view)};
    bool merged = false;
    for (hl_walk at = {0}; at.node != HL_NONE; hl_walk_step(&view->tree, &at)) {
        bool is_empty = at.node != HL_ROOT && !sums[at.node].weight && !sums[at.node].samples;
        if (at.leaving)
            columns.left++;
        else if (is_empty || is_merged(view, sums, at.node, limit))
            at.leaving = true;
        else
            merged |= enter(&columns, view, sums, at.node, limit);
    }
    hl_numbers partly_merged = {0}; /* The function of each node that was lost, once each. */
    bool *is_listed = HL_NEW(bool, view->functions.len);
    for (uint32_t node = 1; merged && node < view->tree.nodes.len; node++) {
        uint32_t function = view->tree.nodes.at[node].frame;
        if ((sums[node].weight || sums[node].samples) && is_merged(view, sums, node, limit) &&
            !is_listed[function]) {
            is_listed[function] = true;
            HL_PUSH(partly_merged, function);
        }
    }
    free(is_listed);
    free(sums);
    add_functions(pack, view, &partly_merged);
    hl_pack_value(pack, "scale", hl_count((uint64_t)columns.scale));
    hl_pack_open(pack, "tree", '{');
    hl_pack_column(pack, "climb", &columns.climb);
    hl_pack_column(pack, "function", &columns.function);
    hl_pack_column(pack, "self", &columns.self);
    hl_pack_column(pack, "samples", &columns.samples);
    hl_pack_close(pack, '}');
    return (hl_packed_tree){columns.nodes, columns.scale, merged};
}

uint32_t *hl_packed_nodes_of(const hl_view *view, const hl_packed_tree *tree)
{
    const hl_ids *packed = &tree->nodes;
    uint32_t *places = hl_alloc_ids(view->tree.nodes.len);
    for (uint32_t i = 0; i < packed->len; i++)
        if (packed->at[i] != HL_NONE)
            places[packed->at[i]] = i;
    for (size_t node = 1; node < view->tree.nodes.len; node++) {
        if (places[node] != HL_NONE)
            continue;
        /* The node for merged children comes right after their parent. */
        uint32_t above = places[view->tree.nodes.at[node].parent];
        places[node] = above + (above + 1 < packed->len && packed->at[above + 1] == HL_NONE);
    }
    return places;
}
