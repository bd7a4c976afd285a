/* noise.h: what a comparison of profiles or traces allows for the machine, beyond the noise that
 * its tests measure. Allowances are half widths of 95% intervals; see stats/rerun.h. */
#ifndef HL_DIFF_NOISE_H
#define HL_DIFF_NOISE_H

#include "analyze/diff/tally.h"

/* Sets the comparison's signs, drift and paces from the tally by name. The result has its totals
 * and coverage by now. */
void hl_noise_survey(hl_comparison *comparison, const hl_tally *names);

/* For the total, as a logarithm. */
double hl_noise_of_total(const hl_comparison *comparison, const hl_tally_pair *total);

/* The least for the total of one profile a side, once the rows are tested: the part of its change
 * that no significant row accounts for, since a busier machine looks just like that. */
double hl_noise_unexplained(const hl_comparison *comparison);

/* For a part beside the drift, as a fraction of the part. */
double hl_noise_of_part(const hl_comparison *comparison, const hl_tally_pair *part);
/* The least |log(new / base)| of a part that can be significant. */
double hl_noise_threshold(const hl_comparison *comparison, const hl_tally_pair *part);

/* For a part among captures of equal pace, likewise. */
double hl_noise_at_equal_pace(const hl_comparison *comparison);

#endif
