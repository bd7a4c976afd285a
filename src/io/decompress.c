/* The gzip and zstd stages. Data that stops early is kept and marked. Data that fails its checks
 * is an error, since nothing says which of the bytes already delivered were wrong. */
#include <zstd.h>

#include "io/gzip.h"
#include "io/stream.h"

typedef struct {
    hl_stream stream;
    hl_inflater *member; /* Null between members. */
} gzip_stream;

typedef struct {
    hl_stream stream;
    ZSTD_DStream *decoder;
    bool inside_frame;
} zstd_stream;

static bool stop_early(hl_stream *stream)
{
    stream->damage = "the compressed data is cut off";
    stream->cut_short = true;
    return true;
}

/* Leaves `member` null at the end of the data. Tapes and some archivers pad with zeros. */
static bool start_member(gzip_stream *gzip, hl_error *err)
{
    hl_str next;
    for (;;) {
        if (!hl_stream_peek(gzip->stream.below, 2, &next, err))
            return false;
        if (next.len == 0 || next.ptr[0])
            break;
        hl_stream_skip(gzip->stream.below, 1);
    }
    if (hl_str_starts(next, HL_S("\x1f\x8b")))
        gzip->member = hl_inflater_new(true);
    else if (next.len)
        gzip->stream.damage = "what follows the compressed data is not gzip, and was left out";
    return true;
}

static bool gzip_fill(hl_stream *stream, char *into, size_t room, size_t *got, hl_error *err)
{
    gzip_stream *gzip = (gzip_stream *)stream;
    while (*got == 0) {
        if (!gzip->member && !start_member(gzip, err))
            return false;
        if (!gzip->member)
            return true;
        hl_str input;
        /* ISA-L loses its place in a header that arrives in pieces. */
        if (!hl_stream_peek(stream->below, 4096, &input, err))
            return false;
        size_t offered = input.len;
        hl_inflate_status status = hl_inflate(gzip->member, &input, into, room, got);
        hl_stream_skip(stream->below, offered - input.len);
        if (status == HL_INFLATE_CORRUPT)
            return hl_fail(err, HL_ERR_INPUT, "the gzip data is corrupt; copy the file again");
        if (status == HL_INFLATE_END) {
            hl_inflater_free(gzip->member);
            gzip->member = NULL;
        } else if (offered == input.len && *got == 0) {
            return stop_early(stream);
        }
    }
    return true;
}

static void gzip_release(hl_stream *stream)
{
    hl_inflater_free(((gzip_stream *)stream)->member);
}

hl_stream *hl_stream_gunzip(hl_stream *below)
{
    gzip_stream *gzip = HL_NEW(gzip_stream, 1);
    gzip->stream = (hl_stream){.fill = gzip_fill, .release = gzip_release, .below = below};
    return &gzip->stream;
}

static bool zstd_fill(hl_stream *stream, char *into, size_t room, size_t *got, hl_error *err)
{
    zstd_stream *zstd = (zstd_stream *)stream;
    while (*got == 0) {
        hl_str input;
        if (!hl_stream_peek(stream->below, 1, &input, err))
            return false;
        if (input.len == 0 && !zstd->inside_frame)
            return true;
        ZSTD_inBuffer in = {input.ptr, input.len, 0};
        ZSTD_outBuffer out = {into, room, 0};
        size_t status = ZSTD_decompressStream(zstd->decoder, &out, &in);
        if (ZSTD_isError(status))
            return hl_fail(err, HL_ERR_INPUT, "the zstd data is corrupt (%s); copy the file again",
                           ZSTD_getErrorName(status));
        hl_stream_skip(stream->below, in.pos);
        zstd->inside_frame = status != 0;
        *got = out.pos;
        if (input.len == 0 && *got == 0 && zstd->inside_frame)
            return stop_early(stream);
    }
    return true;
}

static void zstd_release(hl_stream *stream)
{
    ZSTD_freeDStream(((zstd_stream *)stream)->decoder);
}

hl_stream *hl_stream_unzstd(hl_stream *below)
{
    zstd_stream *zstd = HL_NEW(zstd_stream, 1);
    zstd->stream = (hl_stream){.fill = zstd_fill, .release = zstd_release, .below = below};
    zstd->decoder = ZSTD_createDStream();
    if (!zstd->decoder)
        hl_mem_exhausted();
    /* The default refuses files made with `zstd --long=31`. */
    ZSTD_DCtx_setParameter(zstd->decoder, ZSTD_d_windowLogMax, 31);
    return &zstd->stream;
}
