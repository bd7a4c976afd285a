/* branches.h: a call tree as a list, which is what call_tree.h builds. */
#ifndef HL_BRANCHES_H
#define HL_BRANCHES_H

#include "base/number.h"

/* `total` is `self`, plus `omitted`, plus the children's totals. */
typedef struct {
    hl_fixed total;
    hl_fixed self;    /* Of the stacks that go no further. */
    hl_fixed omitted; /* Of the children that did not fit. */
    uint64_t samples; /* Behind `self`. */
    uint32_t function;
    uint32_t depth;
} hl_branch;

/* Depth first. The first is the root, at depth 0. */
typedef HL_VEC(hl_branch) hl_call_tree;

#endif
