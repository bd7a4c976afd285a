/* tally.h: one capture's weight as parts of a whole, and the test of which parts changed. Profiles
 * and traces both come down to these. */
#ifndef HL_DIFF_TALLY_H
#define HL_DIFF_TALLY_H

#include "analyze/diff/steps.h"

typedef struct {
    hl_estimate weight;
    double calls;
} hl_tally_part;

/* All zero is empty. */
typedef struct {
    HL_VEC(hl_tally_part) parts; /* By the id of a name or a stack. Those past the end are 0. */
    hl_estimate total;
    double grain; /* What one sample weighs; 0 unless it is sampled. */
} hl_tally;

/* One for each input of the comparison. */
hl_tally *hl_tallies_new(const hl_comparison *comparison);
void hl_tallies_free(const hl_comparison *comparison, hl_tally *tallies);

/* Adds a weight whose error is independent of what the part has so far. */
void hl_tally_add(hl_tally *tally, uint32_t id, hl_estimate weight, double calls);
/* HL_NONE is the total. */
hl_tally_part hl_tally_part_of(const hl_tally *tally, uint32_t id);
hl_estimate hl_tally_sum(const hl_tally *tally);
/* Turns the parts into shares of `whole`, which holds each of them. */
void hl_tally_normalise(hl_tally *tally, hl_estimate whole);

/* A part's mean weight over a side's captures. */
double hl_tallies_mean(const hl_comparison *comparison, const hl_tally *tallies, hl_side side,
                       uint32_t id);

/* From tallies by name, sets the result's totals, change, noise, drift and rows. `within` is the
 * noise that one tally shows. With --normalize it changes the tallies. */
bool hl_tallies_compare(hl_comparison *comparison, hl_tally *tallies, hl_coverage within,
                        hl_error *err);

/* After that, tests the parts of other tallies of the same captures. The rows have no names, and
 * unless `all` leave out the parts that are too light to be significant. */
hl_diff_rows hl_tallies_test(const hl_comparison *comparison, const hl_tally *tallies, bool all);

#endif
