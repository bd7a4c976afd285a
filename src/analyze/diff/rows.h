/* rows.h: the test of which parts of a tally changed, and the rows that say so. */
#ifndef HL_DIFF_ROWS_H
#define HL_DIFF_ROWS_H

#include "analyze/diff/tally.h"

/* From the tally by name, sets the result's totals, change, noise, drift and rows. `within` is the
 * noise that one capture shows. With --normalize it changes the tally. */
bool hl_rows_compare(hl_comparison *comparison, hl_tally *names, hl_coverage within, hl_error *err);

/* After that, tests the parts of another tally of the same captures. It returns rows for those that
 * are heavy enough to be significant, and for the `most` that changed most. `names` is null if the
 * parts are stacks. `all` is set to how many parts have a weight. */
hl_diff_rows hl_rows_test(const hl_tally *tally, const hl_strings *names, size_t most, size_t *all);

#endif
