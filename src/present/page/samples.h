/* samples.h: a view's samples over time in a block, as web/report/samples.js reads them. */
#ifndef HL_PAGE_SAMPLES_H
#define HL_PAGE_SAMPLES_H

#include "present/page/tree.h"

/* Adds `samples`, if all of the view's weight has times. */
void hl_pack_samples(hl_pack *pack, const hl_view *view, const hl_metric *metric,
                     const hl_packed_tree *tree);

#endif
