/* overlap.h: how alike two profiles are, by the measure of `llvm-profdata overlap`. */
#ifndef HL_PGO_OVERLAP_H
#define HL_PGO_OVERLAP_H

#include "pgo/counts.h"

typedef struct {
    hl_str name;      /* Lives in one of the profiles. */
    double shares[2]; /* Of all the counts in each. */
} hl_overlap_row;

typedef struct {
    /* The sum, over counters, of the smaller of a counter's two shares: 1 for the same proportions,
     * and 0 if no counter is reached in both. */
    double overlap;
    size_t reached_in_both, reached_only[2];
    size_t reshaped;             /* Functions that both have, with different control flow. */
    HL_VEC(hl_overlap_row) rows; /* The functions that either reached. The caller frees them. */
} hl_overlap;

hl_overlap hl_overlap_of(const hl_counts *first, const hl_counts *second);

#endif
