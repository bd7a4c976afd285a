/* call_tree.h: the heaviest part of a view's tree, from the roots down or from the leaves up.
 * The work follows the size of the result, so a picture of millions of stacks stays cheap. */
#ifndef HL_CALL_TREE_H
#define HL_CALL_TREE_H

#include "analyze/profile/branches.h"
#include "analyze/profile/view.h"

typedef struct {
    bool reversed;     /* A branch's children are its callers. */
    uint32_t function; /* Start at its outermost calls; HL_NONE for whole stacks. */
    size_t most_branches, most_depth;
    bool by_name; /* The order of siblings; otherwise the heaviest is first. */
} hl_call_tree_options;

/* The root's function is that of the options. */
hl_call_tree hl_call_tree_build(const hl_view *view, const hl_call_tree_options *options);

/* The same for whole stacks, from the roots down, with siblings by name. It is several times as
 * fast, since it treats weights within 2% of the lightest that fits as equal. It leaves
 * `samples` at 0. */
hl_call_tree hl_call_tree_outline(const hl_view *view, size_t most_branches, size_t most_depth);

/* The chain of calls down which most of the weight flows. From the heaviest outermost frame, it
 * follows the heaviest callee, and stops where a function's own weight is greater than that
 * callee's, or the callee has under a fiftieth of the whole. */
hl_call_tree hl_hot_path(const hl_view *view);

#endif
