/* jit_names.h: which line of a JIT's map names an address that the JIT used more than once. */
#ifndef HL_PERF_JIT_NAMES_H
#define HL_PERF_JIT_NAMES_H

#include "read/stacks/perf/code.h"
#include "symbol/listing.h"

/* A name or null for each of a module's sites, whose ids must rise. The caller frees the array. */
const char **hl_name_jit_sites(const hl_perf_code *code, const hl_ids *sites,
                               const hl_listing *map);

#endif
