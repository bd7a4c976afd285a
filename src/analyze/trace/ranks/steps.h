/* steps.h: the steps of hl_measure_ranks, in their order. */
#ifndef HL_RANKS_STEPS_H
#define HL_RANKS_STEPS_H

#include "analyze/trace/ranks/ranks.h"

/* Lists the ranks with their tracks and, if there are several, their steps and parts. */
void hl_ranks_gather(hl_ranks *ranks);

/* Sorts the parts into collectives. */
void hl_ranks_match(hl_ranks *ranks);

/* Sets each rank's shift and island, and moves the parts. Drops the collectives that are then
 * impossible, and all of them if most are. */
void hl_ranks_set_clocks(hl_ranks *ranks);

/* Keeps the collectives in the window, and measures the waiting in them. */
void hl_ranks_measure_waits(hl_ranks *ranks, const hl_window *window);

void hl_ranks_judge(hl_ranks *ranks);
void hl_ranks_find_excess(hl_ranks *ranks, const hl_view_options *view);

#endif
