/* spill.h: bytes that are appended and later read back. They stay in memory up to a limit, or until
 * memory is short, and then move to a nameless file under $TMPDIR. Where that cannot be written,
 * they stay in memory. */
#ifndef HL_SPILL_H
#define HL_SPILL_H

#include "base/base.h"

/* Set `memory_limit`, and the rest to zero. */
typedef struct {
    size_t memory_limit;
    hl_buf recent; /* The bytes that follow the first `written`. */
    uint64_t written;
    int fd;
    bool has_file, cannot_write;
} hl_spill;

/* Returns their offset. */
uint64_t hl_spill_add(hl_spill *spill, hl_str bytes);

/* Reads the `size` bytes that one call added at `offset`. Several threads may do so at once. */
bool hl_spill_read(const hl_spill *spill, uint64_t offset, size_t size, char *into, hl_error *err);

void hl_spill_free(hl_spill *spill);

#endif
