/* scan.h: the byte scans that readers spend their time in, with SIMD chosen at run time. */
#ifndef HL_SCAN_H
#define HL_SCAN_H

#include "base/mem.h"
#include "base/str.h"

typedef struct {
    const char *name; /* "avx512", "avx2", "neon" or "portable". */

    /* Replaces the contents of `offsets` with the offset of every `byte` in `text`, in order.
     * `text` is shorter than 4 GiB. */
    void (*find_all)(hl_str text, char byte, hl_ids *offsets);

    /* How many bytes `a` and `b` share at their start. */
    size_t (*common_prefix)(hl_str a, hl_str b);
} hl_scanner;

/* The scanner of that name, or the fastest for a null name. Null if this processor lacks it. */
const hl_scanner *hl_scanner_named(const char *name);

#endif
