/* steps.h: the steps of hl_iterations_find, in their order. */
#ifndef HL_ITERATIONS_STEPS_H
#define HL_ITERATIONS_STEPS_H

#include "analyze/frames/iterations.h"

/* Sets `kind`, `name` and `all`, with each iteration's number and place. */
bool hl_iterations_choose(hl_iterations *iterations, const hl_iterations_options *options,
                          const hl_observer *observer, hl_error *err);

/* For each track, the index of the iteration that each of its spans belongs to, or HL_NONE. The
 * caller frees all of that. */
uint32_t **hl_iterations_owners(const hl_iterations *iterations, const hl_observer *observer);

/* Gives each iteration its members. */
bool hl_iterations_gather(hl_iterations *iterations, const hl_span_scope *scope,
                          const hl_observer *observer, hl_error *err);

/* For iterations of spans, sets `finish` and `timed_from`. */
void hl_iterations_pace(hl_iterations *iterations);

/* Sets each iteration's figures, and `rows`. */
void hl_iterations_measure(hl_iterations *iterations);

#endif
