/* naming.h: from sites to frames, once a recording is over. */
#ifndef HL_PERF_NAMING_H
#define HL_PERF_NAMING_H

#include "model/profile/profile.h"
#include "read/stacks/perf/code.h"

/* `stacks` is a tree of sites. Returns, for each of its nodes, the profile's stack; the caller
 * frees that. Modules whose names cannot be had are told to the observer. */
uint32_t *hl_perf_name_stacks(hl_perf_code *code, const hl_tree *stacks, hl_profile *profile);

#endif
