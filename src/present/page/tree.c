#include "present/page/tree.h"

#include "base/sort.h"
#include "present/profile/palette.h"

HL_DEFINE_SORT(sort_heaviest_first, hl_fixed, *a > *b)

/* What the page gets of a node. A view also knows the stacks that its filters left out. */
enum { EMPTY, KEPT, MERGED };

/* For each function, whether some node of it has this fate or a later one. The caller frees it. */
static bool *find_functions(const hl_view *view, const uint8_t *fates, uint8_t least_fate)
{
    bool *found = HL_NEW(bool, view->functions.len);
    for (size_t i = 1; i < view->tree.nodes.len; i++)
        found[view->tree.nodes.at[i].frame] |= fates[i] >= least_fate;
    return found;
}

/* In a view by line, the function that each line is in. */
static void add_owners(hl_pack *pack, const hl_view *view, const bool *used)
{
    hl_pack_open(pack, "owner", '[');
    for (uint32_t i = 0; i < view->functions.len; i++)
        hl_pack_text(pack, NULL, used[i] ? hl_view_function(view, i).source.function : HL_S(""));
    hl_pack_close(pack, ']');
}

static void add_partly_merged(hl_pack *pack, const hl_view *view, const uint8_t *fates)
{
    bool *is_merged = find_functions(view, fates, MERGED);
    hl_numbers functions = {0};
    for (uint32_t i = 0; i < view->functions.len; i++)
        if (is_merged[i])
            HL_PUSH(functions, i);
    free(is_merged);
    hl_pack_column(pack, "partlyMerged", &functions);
}

static void add_functions(hl_pack *pack, const hl_view *view, const uint8_t *fates)
{
    HL_AUTO(hl_strings) modules = {0};
    hl_numbers module = {0};
    hl_numbers kind = {0};
    bool *used = find_functions(view, fates, KEPT);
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
    add_partly_merged(pack, view, fates);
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
}

static hl_fixed choose_scale(const hl_view *view)
{
    hl_fixed unit = HL_FIXED_ONE;
    for (size_t i = 0; i < view->rows.len; i++)
        while (view->rows.at[i].weight % unit)
            unit /= 1000;
    return HL_FIXED_ONE / unit;
}

typedef struct {
    hl_fixed weight;
    uint64_t samples;
} node_sum;

/* `row` may be HL_NONE. */
static node_sum sum_of_row(const hl_view *view, uint32_t row)
{
    if (row == HL_NONE)
        return (node_sum){0};
    return (node_sum){view->rows.at[row].weight, view->counted ? view->rows.at[row].samples : 0};
}

/* Each node with all that it calls. */
static node_sum *sum_nodes(const hl_view *view)
{
    node_sum *sums = HL_NEW(node_sum, view->tree.nodes.len);
    for (uint32_t i = 0; i < view->rows.len; i++)
        sums[view->rows.at[i].stack] = sum_of_row(view, i);
    for (size_t i = view->tree.nodes.len; i-- > 1;) {
        sums[view->tree.nodes.at[i].parent].weight += sums[i].weight;
        sums[view->tree.nodes.at[i].parent].samples += sums[i].samples;
    }
    return sums;
}

/* KEPT for each node that leads to some weight or samples. The caller frees it. */
static uint8_t *find_fates(const hl_view *view)
{
    uint8_t *fates = HL_NEW(uint8_t, view->tree.nodes.len);
    for (size_t i = 0; i < view->rows.len; i++)
        if (view->rows.at[i].weight || (view->counted && view->rows.at[i].samples))
            fates[view->rows.at[i].stack] = KEPT;
    for (size_t i = view->tree.nodes.len; i-- > 1;)
        fates[view->tree.nodes.at[i].parent] |= fates[i];
    fates[HL_ROOT] = KEPT;
    return fates;
}

/* Leaves about `most` nodes. A thread stays, however light, so that it can be chosen. */
static void merge_lightest(const hl_view *view, const node_sum *sums, size_t most, uint8_t *fates)
{
    size_t count = view->tree.nodes.len;
    HL_AUTOFREE hl_fixed *weights = HL_NEW(hl_fixed, count);
    for (size_t i = 0; i < count; i++)
        weights[i] = sums[i].weight;
    sort_heaviest_first(weights, count);
    hl_fixed limit = weights[most + 1];
    for (size_t i = 1; limit && i < count; i++)
        if (fates[i] == KEPT && sums[i].weight <= limit &&
            !(view->functions.at[view->tree.nodes.at[i].frame].flags & HL_FRAME_THREAD))
            fates[i] = MERGED;
}

typedef struct {
    hl_fixed scale;
    hl_ids nodes;
    hl_numbers climb, function, self, samples;
    double left; /* How many nodes the walk has left since it added one. */
} tree_columns;

/* Growing a column step by step would copy it, and touch twice the memory. */
static void reserve_nodes(tree_columns *columns, size_t count)
{
    HL_RESERVE(columns->nodes, count);
    HL_RESERVE(columns->climb, count);
    HL_RESERVE(columns->function, count);
    HL_RESERVE(columns->self, count);
    HL_RESERVE(columns->samples, count);
}

static void add_node(tree_columns *columns, uint32_t node, size_t function, node_sum own)
{
    HL_PUSH(columns->nodes, node);
    HL_PUSH(columns->climb, columns->left);
    HL_PUSH(columns->function, (double)function);
    HL_PUSH(columns->self, own.weight ? hl_scaled_weight(own.weight, columns->scale) : 0);
    HL_PUSH(columns->samples, (double)own.samples);
    columns->left = 0;
}

/* Adds one node for the merged children of the last. Says whether there are such. */
static bool add_merged(tree_columns *columns, const hl_view *view, const node_sum *sums,
                       const uint8_t *fates)
{
    const hl_node *nodes = view->tree.nodes.at;
    node_sum merged = {0};
    for (uint32_t i = nodes[HL_LAST(columns->nodes)].first_child; i != HL_NONE;
         i = nodes[i].next_sibling)
        if (fates[i] == MERGED)
            merged = (node_sum){merged.weight + sums[i].weight, merged.samples + sums[i].samples};
    if (!merged.weight && !merged.samples)
        return false;
    add_node(columns, HL_NONE, view->functions.len, merged);
    columns->left = 1;
    return true;
}

hl_packed_tree hl_pack_tree(hl_pack *pack, const hl_view *view, size_t most_frames)
{
    uint8_t *fates = find_fates(view);
    node_sum *sums = view->tree.nodes.len > most_frames + 1 ? sum_nodes(view) : NULL;
    if (sums)
        merge_lightest(view, sums, most_frames, fates);
    uint32_t *rows = hl_view_rows_by_node(view);
    tree_columns columns = {choose_scale(view)};
    reserve_nodes(&columns, HL_MIN(view->tree.nodes.len, most_frames));
    bool merged = false;
    for (hl_walk at = {0}; at.node != HL_NONE; hl_walk_step(&view->tree, &at)) {
        if (at.leaving) {
            columns.left++;
        } else if (fates[at.node] != KEPT) {
            at.leaving = true;
        } else {
            add_node(&columns, at.node, at.node == HL_ROOT ? 0 : view->tree.nodes.at[at.node].frame,
                     sum_of_row(view, rows[at.node]));
            merged |= sums && add_merged(&columns, view, sums, fates);
        }
    }
    free(rows);
    free(sums);
    add_functions(pack, view, fates);
    free(fates);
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
