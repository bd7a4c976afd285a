/* folded.h: a view as folded stacks, "root;caller;leaf weight" on each line. */
#ifndef HL_WRITE_FOLDED_H
#define HL_WRITE_FOLDED_H

#include "analyze/profile/view.h"
#include "io/sink.h"

typedef struct {
    bool heaviest_first; /* Otherwise, and among equals, in the byte order of the stacks. */
    /* Optional: shown the first lines. If it says no, HL_FOLDED_MARK goes in front of them. */
    bool (*is_recognised)(hl_str lines);
    size_t threads; /* That it may use; 0 is 1. */
} hl_folded_options;

/* The view was built `for_folding`, and the sink is empty. */
void hl_write_folded(const hl_view *view, hl_folded_options options, hl_sink *sink);

#endif
