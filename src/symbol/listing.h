/* listing.h: symbols from text: the kernel's kallsyms, and the perf-PID.map of a JIT compiler.
 * A symbol's rank is its place in the text. All zero is an empty listing. */
#ifndef HL_LISTING_H
#define HL_LISTING_H

#include "symbol/symbol_table.h"

typedef struct {
    hl_buf text; /* Holds the names. */
    hl_symbol_table table;
} hl_listing;

/* Each reads a regular file, whose path is relative to the descriptor `folder` or to AT_FDCWD, and
 * says whether it had any symbol. kallsyms has none where the kernel hides its addresses. */
bool hl_listing_read_kallsyms(hl_listing *listing, int folder, const char *path);
bool hl_listing_read_perf_map(hl_listing *listing, int folder, const char *path);
void hl_listing_free(hl_listing *listing);

/* The "[module]" of a name that came from kallsyms; empty for the kernel's own. */
const char *hl_listing_module_of(const char *name);

/* Where the symbol starts, or 0. */
uint64_t hl_listing_address(const hl_listing *listing, hl_str name);

#endif
