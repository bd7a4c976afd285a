#include "model/tree.h"

void hl_tree_init(hl_tree *tree)
{
    *tree = (hl_tree){0};
    HL_PUSH(tree->nodes, (hl_node){HL_NONE, HL_NONE, HL_NONE, HL_NONE});
}

void hl_tree_free(hl_tree *tree)
{
    free(tree->nodes.at);
    hl_map_free(&tree->later_children);
    *tree = (hl_tree){0};
}
