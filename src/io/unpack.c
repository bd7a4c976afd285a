#include "io/unpack.h"

#include <zstd.h>

#include "io/gzip.h"

enum { CHUNK = 256 * 1024 };

bool hl_unpack_zlib(hl_str packed, size_t limit, hl_buf *out)
{
    hl_inflater *inflater = hl_inflater_new(false);
    hl_inflate_status status = HL_INFLATE_MORE;
    for (bool moved = true; status == HL_INFLATE_MORE && moved && out->len <= limit;) {
        size_t offered = packed.len;
        size_t got;
        status = hl_inflate(inflater, &packed, hl_buf_reserve(out, CHUNK), CHUNK, &got);
        out->len += got;
        moved = got || packed.len < offered;
    }
    hl_inflater_free(inflater);
    return status == HL_INFLATE_END;
}

bool hl_unpack_zstd(hl_str packed, size_t limit, hl_buf *out)
{
    ZSTD_DStream *decoder = ZSTD_createDStream();
    if (!decoder)
        hl_mem_exhausted();
    ZSTD_inBuffer in = {packed.ptr, packed.len, 0};
    bool done = false;
    for (bool moved = true; !done && moved && out->len <= limit;) {
        size_t before = in.pos;
        ZSTD_outBuffer room = {hl_buf_reserve(out, CHUNK), CHUNK, 0};
        size_t status = ZSTD_decompressStream(decoder, &room, &in);
        out->len += room.pos;
        done = status == 0 && in.pos == in.size;
        moved = !ZSTD_isError(status) && (room.pos || in.pos > before);
    }
    ZSTD_freeDStream(decoder);
    return done;
}
