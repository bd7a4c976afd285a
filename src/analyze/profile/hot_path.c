#include "analyze/profile/hot_path.h"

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
    hl_fixed *totals = hl_view_totals(view);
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
    free(totals);
    return path;
}
