/* merge.h: the last step of training, from the workloads' profiles to the one that is kept. */
#ifndef HL_MERGE_H
#define HL_MERGE_H

#include "pgo/train.h"

/* Fails if the plan's outputs could not be written, or would replace what hotlap did not make. */
bool hl_merge_check_outputs(const hl_training_plan *plan, hl_arena *arena, hl_error *err);

/* `paths` are absolute, one for each of `out->parts`, which have their names and weights. Fills in
 * the rest of `out`. The outputs are replaced only when all is known to be valid. */
bool hl_merge_parts(const hl_training_plan *plan, const char *const *paths, hl_training_result *out,
                    hl_error *err);

/* Adds to the error of a run that failed that the profile at `output`, if any, is an older one. */
void hl_mention_older_profile(const char *output, hl_error *err);

#endif
