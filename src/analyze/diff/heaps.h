/* heaps.h: tallies heap profiles, whose figures have errors of their own. */
#ifndef HL_DIFF_HEAPS_H
#define HL_DIFF_HEAPS_H

#include "analyze/diff/tally.h"

typedef struct hl_diff_heaps hl_diff_heaps;

/* `views` has one for each capture. Returns null unless all are of heap metrics whose sampling
 * error the profiles show. */
hl_diff_heaps *hl_diff_heaps_open(hl_comparison *comparison, const hl_view *const *views);
void hl_diff_heaps_free(hl_diff_heaps *heaps);

/* By the result's names. In recordings a stack counts for its site, and elsewhere for its leaf. */
hl_tally hl_diff_heaps_tally_names(const hl_diff_heaps *heaps);
/* By the stacks of the result's tree. In recordings they end at their sites, unless the tree is to
 * be drawn. */
hl_tally hl_diff_heaps_tally_stacks(const hl_diff_heaps *heaps);

#endif
