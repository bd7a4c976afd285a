#include "io/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = MAX_WBITS + 16, MOST_AT_ONCE = 1 << 30, OUT_CHUNK = 64 * 1024 };

struct hl_inflater {
    z_stream z;
};

struct hl_deflater {
    z_stream z;
};

hl_inflater *hl_inflater_new(bool gzip)
{
    hl_inflater *inflater = HL_NEW(hl_inflater, 1);
    if (inflateInit2(&inflater->z, gzip ? GZIP_WINDOW : MAX_WBITS) != Z_OK)
        hl_mem_exhausted();
    return inflater;
}

void hl_inflater_free(hl_inflater *inflater)
{
    if (inflater)
        inflateEnd(&inflater->z);
    free(inflater);
}

hl_inflate_status hl_inflate(hl_inflater *inflater, hl_str *input, char *into, size_t room,
                             size_t *got)
{
    z_stream *z = &inflater->z;
    uInt offered = (uInt)HL_MIN(input->len, MOST_AT_ONCE);
    z->next_in = (const Bytef *)input->ptr;
    z->avail_in = offered;
    z->next_out = (Bytef *)into;
    z->avail_out = (uInt)HL_MIN(room, MOST_AT_ONCE);
    int status = inflate(z, Z_NO_FLUSH);
    *input = hl_str_from(*input, offered - z->avail_in);
    *got = (size_t)((char *)z->next_out - into);
    if (status == Z_STREAM_END)
        return HL_INFLATE_END;
    return status == Z_OK || status == Z_BUF_ERROR ? HL_INFLATE_MORE : HL_INFLATE_CORRUPT;
}

hl_deflater *hl_deflater_new(void)
{
    hl_deflater *deflater = HL_NEW(hl_deflater, 1);
    if (deflateInit2(&deflater->z, 1, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        hl_mem_exhausted();
    return deflater;
}

void hl_deflater_free(hl_deflater *deflater)
{
    if (deflater)
        deflateEnd(&deflater->z);
    free(deflater);
}

void hl_deflate(hl_deflater *deflater, hl_str input, bool last, hl_buf *out)
{
    z_stream *z = &deflater->z;
    z->next_in = (const Bytef *)input.ptr;
    z->avail_in = (uInt)input.len;
    do {
        z->next_out = (Bytef *)hl_buf_reserve(out, OUT_CHUNK);
        z->avail_out = OUT_CHUNK;
        deflate(z, last ? Z_FINISH : Z_NO_FLUSH);
        out->len += OUT_CHUNK - z->avail_out;
    } while (z->avail_out == 0);
}
