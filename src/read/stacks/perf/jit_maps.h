/* jit_maps.h: finding the /tmp/perf-PID.map that a recorded process wrote.
 *
 * Such maps are never cleaned up, pids are reused, and anybody can write to /tmp. So a map names
 * code only if its owner and its time fit the process. */
#ifndef HL_PERF_JIT_MAPS_H
#define HL_PERF_JIT_MAPS_H

#include "read/stacks/perf/code.h"
#include "symbol/listing.h"

/* While recording: notes what only a running process can tell, such as its user and its /tmp. */
void hl_jit_map_meet_process(hl_perf_module *module, uint32_t pid);

/* Fills `listing` if there is a map that fits. Where one was refused, sets the module's `refusal`.
 * A map under --symfs is taken as it is. */
void hl_jit_map_read(const hl_perf_code *code, hl_perf_module *module, hl_listing *listing);

/* A name or null for each of a module's sites, whose ids must rise. The caller frees the array. */
const char **hl_name_jit_sites(const hl_perf_code *code, const hl_ids *sites,
                               const hl_listing *map);

#endif
