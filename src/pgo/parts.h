/* parts.h: what each of several profiles adds to their sum, and the record of that which training
 * leaves beside its profile. */
#ifndef HL_PGO_PARTS_H
#define HL_PGO_PARTS_H

#include "base/map.h"
#include "pgo/counts.h"

typedef struct {
    const char *name;
    uint32_t weight;
    size_t attempts;                    /* 0 if it was not run this time. */
    hl_counts_summary summary;          /* Before weighting. */
    size_t own_functions, own_counters; /* Those that no other part reached. */
} hl_contribution;

typedef HL_VEC(hl_contribution) hl_contributions;

/* All zero is empty. Functions are the same if their names, hashes and sizes are. */
typedef struct {
    hl_counts counts;
    hl_map functions, names;
    hl_ids function_owners, counter_owners;
    size_t reshaped; /* Functions that a later part has in a shape that no earlier one had. */
    hl_str first_reshaped;
} hl_counts_sum;

/* Adds the part with the next `index`. */
void hl_counts_sum_add(hl_counts_sum *sum, const hl_counts *part, uint32_t index);
/* Sets each part's `own_functions` and `own_counters`. */
void hl_counts_sum_attribute(const hl_counts_sum *sum, hl_contribution *parts);
void hl_counts_sum_free(hl_counts_sum *sum);

/* Where the record of the profile at `path` is. */
const char *hl_parts_path(hl_arena *arena, const char *path);

bool hl_parts_save(const char *path, const hl_counts_summary *whole, const hl_contributions *parts,
                   hl_error *err);

/* Fails if the record at `path` is not that of a profile with the summary `whole`. */
bool hl_parts_load(const char *path, const hl_counts_summary *whole, hl_arena *arena,
                   hl_contributions *out, hl_error *err);

#endif
