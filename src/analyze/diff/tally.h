/* tally.h: the weight of each capture of a comparison as parts of a whole. Profiles and traces both
 * come down to these. A part is known by the id of a name or of a stack, and takes memory only for
 * the captures that have it. */
#ifndef HL_DIFF_TALLY_H
#define HL_DIFF_TALLY_H

#include "analyze/diff/steps.h"

typedef struct {
    hl_estimate weight;
    double calls;
    double
        apart; /* How much of the weight ran in phases of its own, with no other part beside it. */
} hl_tally_part;

typedef struct {
    double weight, variance;
    uint32_t capture, next; /* The same part's cell in an earlier capture, or HL_NONE. */
} hl_tally_cell;

typedef struct {
    double calls;
    float dof, share_apart;
} hl_tally_detail;

typedef struct {
    hl_tally_part total;
    double grain; /* What one sample weighs; 0 unless it is sampled. */
} hl_tally_whole;

typedef struct {
    const hl_comparison *comparison;
    hl_tally_whole *wholes; /* For each capture. */
    hl_ids last_cells;      /* By id. */
    HL_VEC(hl_tally_cell) cells;
    /* By cell. Those past the end have no calls, infinite degrees of freedom and nothing apart. */
    HL_VEC(hl_tally_detail) details;
} hl_tally;

hl_tally hl_tally_new(const hl_comparison *comparison);
void hl_tally_free(hl_tally *tally);

/* One more than the largest id. */
static inline size_t hl_tally_size(const hl_tally *tally)
{
    return tally->last_cells.len;
}

/* Adds a weight whose error is independent of what the part has so far. Captures come in order. */
void hl_tally_add(hl_tally *tally, size_t capture, uint32_t id, hl_tally_part part);

/* Takes time in proportion to the later captures that have the part. */
hl_tally_part hl_tally_part_of(const hl_tally *tally, size_t capture, uint32_t id);

/* Sets each capture's total to the sum of its parts. */
void hl_tally_add_up(hl_tally *tally);

/* Turns the parts into shares of the totals, which must hold each of them. */
void hl_tally_normalise(hl_tally *tally);

/* Turns each stack's own weight into its weight with all that it calls. The totals stay. */
hl_tally hl_tally_with_callees(const hl_tally *stacks, const hl_tree *tree);

/* A part's mean weight over the captures of each side. */
void hl_tally_means(const hl_tally *tally, uint32_t id, double means[HL_SIDES]);

/* A part on both sides, each the mean of its captures. */
typedef struct {
    hl_tally_part sides[HL_SIDES];
    /* The relative standard deviation between a side's captures, beyond the noise within them. */
    double spread;
} hl_tally_pair;

/* HL_NONE is the total, of which it takes the geometric mean. */
hl_tally_pair hl_tally_pair_of(const hl_tally *tally, uint32_t id);

/* Fills `weights` with the part's weight in each capture, and returns the mean of their variances.
 */
double hl_tally_weights(const hl_tally *tally, uint32_t id, double *weights);

#endif
