/* unpack.h: decompresses a piece that a file holds inside itself. */
#ifndef HL_UNPACK_H
#define HL_UNPACK_H

#include "base/buf.h"

/* Both append to `out`, and fail if the data is corrupt or stops early, or once `out` is longer
 * than `limit`. */
bool hl_unpack_zlib(hl_str packed, size_t limit, hl_buf *out);
bool hl_unpack_zstd(hl_str packed, size_t limit, hl_buf *out);

#endif
