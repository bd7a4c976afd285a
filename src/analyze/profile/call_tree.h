/* call_tree.h: the heaviest part of a view's tree, from the roots down or from the leaves up.
 * The work follows the size of the result, so a picture of millions of stacks stays cheap. */
#ifndef HL_CALL_TREE_H
#define HL_CALL_TREE_H

#include "analyze/profile/view.h"

typedef struct {
    bool reversed;     /* A branch's children are its callers. */
    uint32_t function; /* Start at its outermost calls; HL_NONE for whole stacks. */
    size_t most_branches, most_depth;
    bool by_name; /* The order of siblings; otherwise the heaviest is first. */
} hl_call_tree_options;

/* `total` is `self`, plus `omitted`, plus the children's totals. */
typedef struct {
    hl_fixed total;
    hl_fixed self;    /* Of the stacks that go no further. */
    hl_fixed omitted; /* Of the children that did not fit. */
    uint64_t samples; /* Behind `self`. */
    uint32_t function;
    uint32_t depth;
} hl_branch;

/* Depth first. The first is the root, at depth 0, whose function is that of the options. */
typedef HL_VEC(hl_branch) hl_call_tree;

hl_call_tree hl_call_tree_build(const hl_view *view, const hl_call_tree_options *options);

/* The same for whole stacks, from the roots down, with siblings by name. It is several times as
 * fast, since it treats weights within 2% of the lightest that fits as equal. It leaves
 * `samples` at 0. */
hl_call_tree hl_call_tree_outline(const hl_view *view, size_t most_branches, size_t most_depth);

#endif
