/* tree.h: stacks as a tree, so that a whole stack is one id and shared callers are stored once. */
#ifndef HL_TREE_H
#define HL_TREE_H

#include "base/map.h"
#include "base/sort.h"

/* The empty stack. It has no frame and no parent. */
#define HL_ROOT 0U

/* A parent's id is always below its children's. Absent links are HL_NONE. */
typedef struct {
    uint32_t frame, parent, first_child, next_sibling;
} hl_node;

typedef struct {
    HL_VEC(hl_node) nodes;
    /* Most nodes have one child, found through `first_child`. Only the others are hashed. */
    hl_map later_children;
    /* By frame. Once that map is large, one later child for each frame is kept here in its stead,
     * so that a million functions that appear once each need no map. */
    hl_ids unhashed;
} hl_tree;

void hl_tree_init(hl_tree *tree);
void hl_tree_free(hl_tree *tree);

/* A child other than the first, or HL_NONE. */
static inline uint32_t hl_tree_find_later_child(const hl_tree *tree, uint32_t parent,
                                                uint32_t frame)
{
    uint32_t node = hl_map_get(&tree->later_children, hl_pair(parent, frame), 0);
    if (node != HL_NONE || frame >= tree->unhashed.len)
        return node;
    node = tree->unhashed.at[frame];
    return node != HL_NONE && tree->nodes.at[node].parent == parent ? node : HL_NONE;
}

/* Makes a child other than the first, which must be new. */
uint32_t hl_tree_add_later_child(hl_tree *tree, uint32_t parent, uint32_t frame);

/* The stack that is `parent` with `frame` called on top, made if it is new. */
static inline uint32_t hl_tree_child(hl_tree *tree, uint32_t parent, uint32_t frame)
{
    uint32_t child = tree->nodes.at[parent].first_child;
    if (child == HL_NONE) {
        child = tree->nodes.at[parent].first_child = (uint32_t)tree->nodes.len;
        HL_PUSH(tree->nodes, (hl_node){frame, parent, HL_NONE, HL_NONE});
    } else if (tree->nodes.at[child].frame != frame) {
        child = hl_tree_find_later_child(tree, parent, frame);
    }
    return child == HL_NONE ? hl_tree_add_later_child(tree, parent, frame) : child;
}

/* The same without making it: HL_NONE if there is none. */
static inline uint32_t hl_tree_find_child(const hl_tree *tree, uint32_t parent, uint32_t frame)
{
    uint32_t first = tree->nodes.at[parent].first_child;
    if (first == HL_NONE || tree->nodes.at[first].frame == frame)
        return first;
    return hl_tree_find_later_child(tree, parent, frame);
}

/* A stack on its way into the tree: `node` stands for the first `known` of its frames. */
typedef struct {
    const uint32_t *frames; /* Outermost first. */
    uint32_t depth, known, node;
} hl_path;

/* Sets each path's `node` to its whole stack, as hl_tree_child would one path after another.
 * `known` and `node` start at 0. */
void hl_tree_add_paths(hl_tree *tree, hl_path *paths, size_t count);

/* The stack that has, on top of `outer`, the frames that `inner` has above its ancestor `base`. */
uint32_t hl_tree_graft(hl_tree *tree, uint32_t outer, uint32_t inner, uint32_t base);

/* Adds all stacks of `from`, whose frame N is `frames[N]` here. Returns each one's id in `into`,
 * for the caller to free. */
uint32_t *hl_tree_merge(hl_tree *into, const hl_tree *from, const uint32_t *frames);

/* A depth-first walk that meets each node twice: on entering it, and on leaving it.
 *     for (hl_walk at = {0}; at.node != HL_NONE; hl_walk_step(tree, &at))
 * Setting `leaving` on entering a node skips its children. */
typedef struct {
    uint32_t node;
    bool leaving;
} hl_walk;

static inline void hl_walk_step(const hl_tree *tree, hl_walk *at)
{
    const hl_node *node = &tree->nodes.at[at->node];
    uint32_t next = at->leaving ? node->next_sibling : node->first_child;
    if (next != HL_NONE)
        *at = (hl_walk){next, false};
    else
        *at = (hl_walk){at->leaving ? node->parent : at->node, true};
}

/* A depth-first walk that sorts siblings, over any tree whose nodes have ids. Add the root; then,
 * after taking each node, add those of its children that the walk should enter.
 *     while (hl_sorted_walk_next(&walk, &id))
 * Of siblings that tie, the last added is first. The walk must be run to its end, which frees it.
 */
typedef struct {
    hl_order_fn *order;
    const void *context;
    hl_ids waiting; /* A stack. */
    size_t sorted;  /* How many of those were added before the last node was taken. */
} hl_sorted_walk;

static inline void hl_sorted_walk_add(hl_sorted_walk *walk, uint32_t id)
{
    HL_PUSH(walk->waiting, id);
}

bool hl_sorted_walk_next(hl_sorted_walk *walk, uint32_t *id);

#endif
