/* kernel.h: names for the addresses of the kernel that a recording was made under. */
#ifndef HL_KERNEL_H
#define HL_KERNEL_H

#include "symbol/listing.h"
#include "symbol/locate.h"

/* What the recording says of it. Zero is "not stated". */
typedef struct {
    bool is_running; /* Then the rest is not needed. */
    hl_file_identity file;
    char release[80]; /* As `uname -r` prints it. */
    hl_str landmark;  /* A symbol, since each boot puts the kernel elsewhere. */
    uint64_t landmark_address;
} hl_kernel_identity;

typedef struct {
    hl_listing listing;
    uint64_t shift; /* From the recording's addresses to the listing's. */
} hl_kernel_symbols;

/* Looks under `symfs`, which may be null, at the running kernel and in perf's cache. It is
 * HL_FILE_MISSING if the kernel hides its addresses. The caller frees the listing in any case. */
hl_file_fate hl_kernel_symbols_read(const hl_kernel_identity *kernel, const char *symfs,
                                    hl_kernel_symbols *out);
/* Null if it has none. */
const char *hl_kernel_name(const hl_kernel_symbols *symbols, uint64_t address);

#endif
