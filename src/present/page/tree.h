/* tree.h: a view's functions and call tree in a block, as web/report/stacks.js reads them. */
#ifndef HL_HTML_TREE_H
#define HL_HTML_TREE_H

#include "analyze/profile/view.h"
#include "write/html/pack.h"

/* What the page calls all that was merged to keep it small. */
#define HL_MERGED_NAME "[merged]"

typedef struct {
    /* The view's node for each of the page's, or HL_NONE for one that stands for merged siblings.
     * The caller frees `at`. */
    hl_ids nodes;
    hl_fixed
        scale; /* Weights are multiplied by it to be whole, so that the page's sums are exact. */
    bool merged;
} hl_packed_tree;

/* Adds `functions`, `tree` and `scale`. Past about `most_frames`, the lightest are merged. */
hl_packed_tree hl_pack_tree(hl_pack *pack, const hl_view *view, size_t most_frames);

/* For each node of the view that has weight, the page's node that holds it. The caller frees it. */
uint32_t *hl_packed_nodes_of(const hl_view *view, const hl_packed_tree *tree);

static inline double hl_scaled_weight(hl_fixed weight, hl_fixed scale)
{
    return (double)(scale == HL_FIXED_ONE ? weight : weight / (HL_FIXED_ONE / scale));
}

#endif
