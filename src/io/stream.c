#include "io/stream.h"

static bool fill(hl_stream *stream, char *into, size_t room, size_t *got, hl_error *err)
{
    *got = 0;
    if (!stream->fill(stream, into, room, got, err))
        return false;
    stream->ended = *got == 0;
    return true;
}

bool hl_stream_peek(hl_stream *stream, size_t want, hl_str *out, hl_error *err)
{
    hl_buf *ahead = &stream->ahead;
    if (stream->taken && ahead->len - stream->taken < want) {
        ahead->len -= stream->taken;
        memmove(ahead->ptr, ahead->ptr + stream->taken, ahead->len);
        stream->taken = 0;
    }
    while (!stream->ended && ahead->len - stream->taken < want) {
        size_t room = HL_MAX(want - ahead->len, HL_STREAM_CHUNK);
        size_t got;
        /* Room that is never touched costs nothing, and saves a copy when more is wanted. */
        if (!ahead->ptr)
            hl_buf_reserve(ahead, 4 * HL_STREAM_CHUNK);
        if (!fill(stream, hl_buf_reserve(ahead, room), room, &got, err))
            return false;
        ahead->len += got;
    }
    *out = hl_str_from(hl_buf_str(ahead), stream->taken);
    return true;
}

void hl_stream_skip(hl_stream *stream, size_t count)
{
    stream->taken += count;
}

bool hl_stream_read(hl_stream *stream, char *into, size_t want, size_t *got, hl_error *err)
{
    *got = HL_MIN(want, stream->ahead.len - stream->taken);
    if (*got)
        memcpy(into, stream->ahead.ptr + stream->taken, *got);
    stream->taken += *got;
    if (stream->taken == stream->ahead.len) {
        hl_buf_free(&stream->ahead);
        stream->taken = 0;
    }
    while (!stream->ended && *got < want) {
        size_t more;
        if (!fill(stream, into + *got, want - *got, &more, err))
            return false;
        *got += more;
    }
    return true;
}

void hl_stream_free(hl_stream *stream)
{
    while (stream) {
        hl_stream *below = stream->below;
        if (stream->release)
            stream->release(stream);
        hl_buf_free(&stream->ahead);
        free(stream);
        stream = below;
    }
}
