/* diff_flame.h: a comparison as a flame graph. Only significant changes have a colour. */
#ifndef HL_DIFF_FLAME_H
#define HL_DIFF_FLAME_H

#include "analyze/diff/diff.h"
#include "present/profile/flame_graph.h"

/* The comparison was made `with_tree`, and that tree's total is above zero. */
void hl_draw_diff_flame(const hl_diff *diff, hl_flame_options options, hl_sink *sink);

#endif
