/* paths.h: the comparison by call path, in one tree that holds every capture's stacks. */
#ifndef HL_DIFF_PATHS_H
#define HL_DIFF_PATHS_H

#include "analyze/diff/tally.h"

/* For each function of the view, its id by hl_diff_name. The caller frees them. */
uint32_t *hl_diff_function_names(hl_comparison *comparison, const hl_view *view);

/* Adds the view's stacks to the result's tree, and returns the id there of each. The caller frees
 * them. */
uint32_t *hl_diff_add_stacks(hl_comparison *comparison, const hl_view *view, const uint32_t *names);

/* After hl_rows_compare, sets what the options ask for of the result's rows, paths and tree.
 * `stacks` has each stack's own weight, and is changed. */
void hl_diff_compare_paths(hl_comparison *comparison, hl_tally *stacks);

#endif
