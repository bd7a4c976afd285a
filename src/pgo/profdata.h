/* profdata.h: running llvm-profdata, and noticing the failures that it reports with status 0. */
#ifndef HL_PGO_PROFDATA_H
#define HL_PGO_PROFDATA_H

#include "base/base.h"
#include "base/observer.h"

#define HL_NO_TRACES \
    "the program records no temporal traces; compile it with -mllvm -pgo-temporal-instrumentation"

typedef struct {
    const char *tool;
    size_t trace_length; /* The most entries kept of a temporal trace; 0 for the tool's default. */
    const hl_observer *commands; /* Optional: gets each command line as a notice. */
} hl_profdata;

typedef struct {
    const char *path; /* Absolute. */
    uint32_t weight;
} hl_weighted_profile;

/* A version mismatch, or profiles that do not belong together, is an HL_ERR_INPUT. Damage, which
 * another run may not repeat, is an HL_ERR_CHILD. */
bool hl_profdata_merge(const hl_profdata *profdata, const hl_weighted_profile *inputs, size_t count,
                       const char *output, hl_error *err);

/* Merges a profile alone and drops the result: some damage shows only then. */
bool hl_profdata_read_back(const hl_profdata *profdata, const char *path, hl_error *err);

bool hl_profdata_to_text(const hl_profdata *profdata, const char *path, const char *output,
                         hl_error *err);

/* Writes an order file, and fails if it has no symbols. */
bool hl_profdata_order(const hl_profdata *profdata, const char *path, const char *output,
                       size_t *symbols, hl_error *err);

/* Gives `observer`, which may be null, the words as a shell would need them. */
void hl_announce_command(const hl_observer *observer, const char *const *argv);

#endif
