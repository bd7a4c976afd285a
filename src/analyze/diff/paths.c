#include "analyze/diff/paths.h"

#include <math.h>

#include "analyze/diff/rows.h"

uint32_t *hl_diff_function_names(hl_comparison *comparison, const hl_view *view)
{
    uint32_t *names = hl_alloc_ids(view->functions.len);
    for (uint32_t i = 0; i < view->functions.len; i++)
        names[i] = hl_diff_name(comparison, hl_view_name(view, i));
    return names;
}

uint32_t *hl_diff_add_stacks(hl_comparison *comparison, const hl_view *view, const uint32_t *names)
{
    hl_tree *tree = &comparison->diff->tree.view.tree;
    if (!tree->nodes.len)
        hl_tree_init(tree);
    uint32_t *ids = HL_NEW(uint32_t, view->tree.nodes.len);
    for (size_t i = 1; i < view->tree.nodes.len; i++) {
        const hl_node *node = &view->tree.nodes.at[i];
        ids[i] = hl_tree_child(tree, ids[node->parent], names[node->frame]);
    }
    return ids;
}

/* As in folded stacks: "root;caller;leaf". */
static hl_str name_of_path(hl_diff *diff, uint32_t stack)
{
    const hl_node *nodes = diff->tree.view.tree.nodes.at;
    if (stack == HL_ROOT)
        return HL_S("[no stack]");
    size_t length = 0;
    for (uint32_t at = stack; at != HL_ROOT; at = nodes[at].parent)
        length += hl_strings_get(&diff->names, nodes[at].frame).len + 1;
    char *text = HL_ARENA_NEW(&diff->arena, char, length);
    size_t end = length - 1;
    for (uint32_t at = stack; at != HL_ROOT; at = nodes[at].parent) {
        hl_str name = hl_strings_get(&diff->names, nodes[at].frame);
        end -= name.len;
        memcpy(text + end, name.ptr, name.len);
        if (end)
            text[--end] = ';';
    }
    return (hl_str){text, length - 1};
}

static void add_rows(hl_comparison *comparison, const hl_tally *stacks)
{
    hl_diff *diff = comparison->diff;
    size_t all;
    hl_diff_rows rows =
        hl_rows_test(stacks, NULL, diff->by_path ? comparison->options->most_paths : 0, &all);
    size_t found = rows.len;
    rows.len = 0;
    for (size_t i = 0; i < found && rows.len < comparison->options->most_paths; i++) {
        if (!diff->by_path && !rows.at[i].significant)
            continue;
        rows.at[i].name = name_of_path(diff, rows.at[i].id);
        rows.at[rows.len++] = rows.at[i];
    }
    hl_diff_rows *place = diff->by_path ? &diff->rows : &diff->paths;
    free(place->at);
    *place = rows;
    if (diff->by_path)
        diff->all_rows = all;
}

static void fill_view(hl_comparison *comparison, const hl_tally *stacks)
{
    hl_diff *diff = comparison->diff;
    hl_view *view = &diff->tree.view;
    view->metric = diff->metric;
    view->unit = diff->unit;
    for (uint32_t id = 0; id < hl_strings_count(&diff->names); id++)
        hl_view_add_function(view, hl_strings_get(&diff->names, id));
    for (uint32_t id = 0; id < view->tree.nodes.len; id++) {
        double means[HL_SIDES];
        hl_tally_means(stacks, id, means);
        double most = fmax(means[HL_BASE], means[HL_NEW_SIDE]);
        hl_fixed weight = (hl_fixed)round(most * (double)HL_FIXED_ONE);
        if (weight)
            HL_PUSH(view->rows, (hl_view_row){weight, .stack = id});
        view->total += weight;
    }
}

static void fill_nodes(hl_comparison *comparison, const hl_tally *totals)
{
    hl_diff_tree *tree = &comparison->diff->tree;
    tree->nodes = HL_NEW(hl_diff_node, tree->view.tree.nodes.len);
    for (uint32_t id = 0; id < tree->view.tree.nodes.len; id++)
        hl_tally_means(totals, id, tree->nodes[id].totals);
    size_t all;
    hl_diff_rows rows = hl_rows_test(totals, NULL, 0, &all);
    for (size_t i = 0; i < rows.len; i++)
        tree->nodes[rows.at[i].id].significant = rows.at[i].significant;
    free(rows.at);
    /* The root is the whole, drift included. */
    const hl_diff *diff = comparison->diff;
    hl_verdict verdict = hl_verdict_of(diff->change, diff->min_change, false);
    tree->nodes[HL_ROOT].significant = verdict == HL_SLOWER || verdict == HL_FASTER;
}

void hl_diff_compare_paths(hl_comparison *comparison, hl_tally *stacks)
{
    hl_diff *diff = comparison->diff;
    bool with_tree = comparison->options->with_tree;
    if (diff->normalized)
        hl_tally_add_up(stacks);
    hl_tally totals =
        with_tree ? hl_tally_with_callees(stacks, &diff->tree.view.tree) : (hl_tally){0};
    if (diff->normalized)
        hl_tally_normalise(stacks);
    add_rows(comparison, stacks);
    if (with_tree) {
        if (diff->normalized)
            hl_tally_normalise(&totals);
        fill_view(comparison, stacks);
        fill_nodes(comparison, &totals);
    }
    hl_tally_free(&totals);
}
