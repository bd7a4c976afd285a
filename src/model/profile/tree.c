#include "model/profile/tree.h"

#include "base/base.h"

void hl_tree_init(hl_tree *tree)
{
    *tree = (hl_tree){0};
    HL_PUSH(tree->nodes, (hl_node){HL_NONE, HL_NONE, HL_NONE, HL_NONE});
}

void hl_tree_free(hl_tree *tree)
{
    free(tree->nodes.at);
    hl_map_free(&tree->later_children);
    free(tree->unhashed.at);
    *tree = (hl_tree){0};
}

uint32_t hl_tree_add_later_child(hl_tree *tree, uint32_t parent, uint32_t frame)
{
    enum { LARGE_MAP = 40000 };
    uint32_t fresh = (uint32_t)tree->nodes.len;
    /* The second test keeps `unhashed` smaller than the tree, whatever the frames' ids are. */
    bool spares_map = tree->later_children.len >= LARGE_MAP && frame / 2 < fresh;
    if (spares_map && *hl_id_at(&tree->unhashed, frame) == HL_NONE)
        tree->unhashed.at[frame] = fresh;
    else
        hl_map_intern(&tree->later_children, hl_pair(parent, frame), 0, fresh);
    hl_node *first = &tree->nodes.at[tree->nodes.at[parent].first_child];
    hl_node child = {frame, parent, HL_NONE, first->next_sibling};
    first->next_sibling = fresh;
    HL_PUSH(tree->nodes, child);
    return fresh;
}

/* Moves a path one frame down, unless the tree does not have that frame yet. */
static bool follow(const hl_tree *tree, hl_path *path)
{
    if (path->known == path->depth)
        return false;
    const hl_node *nodes = tree->nodes.at;
    uint32_t frame = path->frames[path->known];
    uint32_t next = nodes[path->node].first_child;
    if (next != HL_NONE && nodes[next].frame != frame)
        next = hl_tree_find_later_child(tree, path->node, frame);
    if (next == HL_NONE)
        return false;
    path->node = next;
    if (++path->known == path->depth)
        return false;
    hl_prefetch(&nodes[next]);
    hl_prefetch(&nodes[next] + 1); /* Its first child, usually. */
    hl_map_prefetch(&tree->later_children, hl_pair(next, path->frames[path->known]), 0);
    return true;
}

/* Each step down a large tree waits for memory. Taking the paths in turns overlaps those waits. */
static void follow_all(const hl_tree *tree, hl_path *paths, size_t count)
{
    enum { AT_ONCE = 16 };
    hl_path *active[AT_ONCE];
    size_t running = 0;
    for (size_t started = 0; started < count || running;) {
        while (running < AT_ONCE && started < count)
            active[running++] = &paths[started++];
        for (size_t i = running; i-- > 0;)
            if (!follow(tree, active[i]))
                active[i] = active[--running];
    }
}

static uint32_t shared_frames(const hl_path *a, const hl_path *b)
{
    uint32_t most = HL_MIN(a->depth, b->depth);
    uint32_t shared = 0;
    while (shared < most && a->frames[shared] == b->frames[shared])
        shared++;
    return shared;
}

/* Whether neighbours share much of their stacks, as the lines of a sorted file do. */
static bool are_clustered(const hl_path *paths, size_t count)
{
    enum { SAMPLE = 16 };
    size_t shared = 0;
    size_t frames = 0;
    for (size_t i = 1; i < HL_MIN(count, SAMPLE); i++) {
        shared += shared_frames(&paths[i - 1], &paths[i]);
        frames += paths[i].depth;
    }
    return shared * 5 >= frames * 2;
}

/* Starts each path from the nodes of the one before. */
static void add_clustered(hl_tree *tree, hl_path *paths, size_t count)
{
    HL_AUTOFREE hl_ids nodes = {0};
    HL_PUSH(nodes, HL_ROOT);
    for (size_t i = 0; i < count; i++) {
        hl_path *path = &paths[i];
        path->known = i ? shared_frames(path - 1, path) : 0;
        nodes.len = path->known + 1;
        for (path->node = HL_LAST(nodes); path->known < path->depth; path->known++) {
            path->node = hl_tree_child(tree, path->node, path->frames[path->known]);
            HL_PUSH(nodes, path->node);
        }
    }
}

void hl_tree_add_paths(hl_tree *tree, hl_path *paths, size_t count)
{
    if (are_clustered(paths, count)) {
        add_clustered(tree, paths, count);
        return;
    }
    follow_all(tree, paths, count);
    for (size_t i = 0; i < count; i++)
        for (hl_path *path = &paths[i]; path->known < path->depth; path->known++)
            path->node = hl_tree_child(tree, path->node, path->frames[path->known]);
}

/* Finds the stacks that `into` has already. Breadth first, one step need not wait for the last. */
static void match_nodes(const hl_tree *into, const hl_tree *from, const uint32_t *frames,
                        uint32_t *ids)
{
    enum { AHEAD = 8 };
    const hl_node *nodes = from->nodes.at;
    HL_AUTOFREE uint32_t *queue = hl_realloc(NULL, from->nodes.len, sizeof *queue);
    size_t end = 0;
    queue[end++] = HL_ROOT;
    for (size_t at = 0; at < end; at++) {
        if (at + AHEAD < end && nodes[queue[at + AHEAD]].first_child != HL_NONE) {
            uint32_t coming = queue[at + AHEAD];
            hl_prefetch(&into->nodes.at[ids[coming]]);
            hl_prefetch(&into->nodes.at[ids[coming]] + 1);
            hl_map_prefetch(&into->later_children,
                            hl_pair(ids[coming], frames[nodes[nodes[coming].first_child].frame]),
                            0);
        }
        uint32_t parent = queue[at];
        for (uint32_t child = nodes[parent].first_child; child != HL_NONE;
             child = nodes[child].next_sibling) {
            ids[child] = hl_tree_find_child(into, ids[parent], frames[nodes[child].frame]);
            if (ids[child] != HL_NONE && nodes[child].first_child != HL_NONE)
                queue[end++] = child;
        }
    }
}

uint32_t hl_tree_graft(hl_tree *tree, uint32_t outer, uint32_t inner, uint32_t base)
{
    HL_AUTOFREE hl_ids frames = {0};
    for (; inner != base; inner = tree->nodes.at[inner].parent)
        HL_PUSH(frames, tree->nodes.at[inner].frame);
    while (frames.len)
        outer = hl_tree_child(tree, outer, frames.at[--frames.len]);
    return outer;
}

uint32_t *hl_tree_merge(hl_tree *into, const hl_tree *from, const uint32_t *frames)
{
    uint32_t *ids = hl_alloc_ids(from->nodes.len);
    ids[HL_ROOT] = HL_ROOT;
    match_nodes(into, from, frames, ids);
    for (size_t i = 1; i < from->nodes.len; i++) {
        const hl_node *node = &from->nodes.at[i];
        if (ids[i] == HL_NONE)
            ids[i] = hl_tree_child(into, ids[node->parent], frames[node->frame]);
    }
    return ids;
}

bool hl_sorted_walk_next(hl_sorted_walk *walk, uint32_t *id)
{
    if (walk->waiting.len == 0) {
        free(walk->waiting.at);
        return false;
    }
    size_t added = walk->waiting.len - walk->sorted;
    if (added > 1) {
        uint32_t *siblings = walk->waiting.at + walk->sorted;
        hl_reverse_ids(siblings, added);
        hl_sort_ids(siblings, added, walk->order, walk->context);
        hl_reverse_ids(siblings, added); /* The top of the stack is taken first. */
    }
    walk->sorted = --walk->waiting.len;
    *id = walk->waiting.at[walk->sorted];
    return true;
}
