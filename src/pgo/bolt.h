/* bolt.h: laying out a linked program anew with BOLT, which trains on its own instrumentation. */
#ifndef HL_BOLT_H
#define HL_BOLT_H

#include "pgo/toolchain.h"

#define HL_BOLT_FLAGS \
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold"

typedef struct {
    const char *bolt, *merge;
} hl_bolt_tools;

bool hl_bolt_find(hl_arena *arena, hl_bolt_tools *out, hl_error *err);

/* Makes `out` from `build`, and leaves BOLT's profile at `profile`. */
bool hl_bolt_optimise(hl_project *project, const hl_bolt_tools *tools, const hl_build *build,
                      hl_texts training, int64_t timeout_ms, const char *profile, hl_build *out,
                      hl_error *err);

#endif
