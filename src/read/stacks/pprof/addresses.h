/* addresses.h: names for the locations of a pprof file that has only addresses, as gperftools,
 * jemalloc and many eBPF profilers write them. They come from the mapping's binary. */
#ifndef HL_PPROF_ADDRESSES_H
#define HL_PPROF_ADDRESSES_H

#include "read/stacks/pprof/reader.h"
#include "symbol/locate.h"

/* A mapping's place in memory and in its file. All zero is one that needs no names. */
typedef struct {
    hl_str path, build_id;
    uint64_t start, offset;
    size_t unnamed; /* Locations, for want of the binary. */
    bool was_sought;
    hl_file_fate fate;
    hl_binary *binary;
} hl_pprof_mapping;

/* Appends the functions at the address, outermost first; there may be none. */
void hl_pprof_describe(const hl_pprof_reader *reader, hl_pprof_mapping *mapping, uint64_t address,
                       hl_places *out);

/* Tells of the binaries that could not be had, and closes the others. */
void hl_pprof_close_mappings(const hl_pprof_reader *reader, hl_pprof_mapping *mappings,
                             size_t count);

#endif
