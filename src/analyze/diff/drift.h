/* drift.h: a rerun is a little faster or slower as a whole, which is no news of any one row. These
 * find that common move, from the result's rows and totals. */
#ifndef HL_DIFF_DRIFT_H
#define HL_DIFF_DRIFT_H

#include "analyze/diff/tally.h"

/* With one capture a side: the shift of the rows that agree with the median row, if they hold half
 * of the weight. Otherwise all zero. */
hl_estimate hl_drift_between(const hl_diff *diff);

/* With several: for each capture, how its median row compares with that row's mean. Null if too few
 * rows show it, or if it varies no more than the noise within a capture. The caller frees it. */
double *hl_drift_of_each(const hl_comparison *comparison, const hl_tally *tallies);

#endif
