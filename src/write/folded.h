/* folded.h: a view as folded stacks, "root;caller;leaf weight" on each line. */
#ifndef HL_WRITE_FOLDED_H
#define HL_WRITE_FOLDED_H

#include "analyze/view.h"
#include "io/sink.h"

/* The view was built `for_folding`. Lines are in the byte order of their stacks, or with
 * `heaviest_first` by weight and then so. */
void hl_write_folded(const hl_view *view, bool heaviest_first, hl_sink *sink);

#endif
