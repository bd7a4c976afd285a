/* medians.h: a second view of traces, in which every call of a span takes that span's median time.
 * A busy machine stalls a few calls for long, which moves a span's mean but not its median. */
#ifndef HL_DIFF_MEDIANS_H
#define HL_DIFF_MEDIANS_H

#include "analyze/diff/tally.h"

/* The tally is by name. It has its own totals, controls and drift, and so its own comparison. */
struct hl_medians {
    hl_tally tally;
    hl_comparison comparison;
    hl_diff diff; /* A shallow copy, which owns nothing. */
};

/* Sets up `medians`, which must not move afterwards, and makes them the comparison's. */
void hl_medians_start(hl_medians *medians, hl_comparison *comparison);
void hl_medians_free(hl_medians *medians);

/* `calls` is for one capture or frame, like the weights of the comparison. */
void hl_medians_add(hl_medians *medians, size_t capture, uint32_t id, hl_estimate median_ns,
                    double calls);

/* Call it once the comparison has its coverage. Where medians cannot help, as with --noise, it
 * takes them off the comparison. */
void hl_medians_survey(hl_comparison *comparison);

/* Whether the row has enough calls on both sides for its median to be steadier than its mean. */
bool hl_medians_cover(const hl_comparison *comparison, const hl_diff_row *row);

#endif
