/* The stages that turn text as other systems save it into UTF-8 with line feeds. */
#include "base/utf8.h"
#include "io/stream.h"

typedef struct {
    hl_stream stream;
    bool big_endian;
    hl_buf decoded; /* From `sent` on, not yet handed over. */
    size_t sent;
} utf16_stream;

static uint32_t unit_at(const utf16_stream *utf16, hl_str input, size_t at)
{
    uint32_t first = (unsigned char)input.ptr[at];
    uint32_t second = (unsigned char)input.ptr[at + 1];
    return utf16->big_endian ? first << 8 | second : second << 8 | first;
}

static bool utf16_decode(utf16_stream *utf16, hl_error *err)
{
    hl_str input;
    if (!hl_stream_peek(utf16->stream.below, 4, &input, err))
        return false;
    utf16->decoded.len = utf16->sent = 0;
    size_t at = 0;
    for (; at + 2 <= input.len; at += 2) {
        uint32_t code = unit_at(utf16, input, at);
        bool opens_pair = (code & 0xfc00) == 0xd800;
        if (opens_pair && at + 4 > input.len && at > 0)
            break;
        if (opens_pair && at + 4 <= input.len) {
            uint32_t low = unit_at(utf16, input, at + 2);
            if ((low & 0xfc00) == 0xdc00) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                at += 2;
            }
        }
        hl_utf8_add(&utf16->decoded, code);
    }
    hl_stream_skip(utf16->stream.below, at);
    if (input.len == 1) {
        utf16->stream.damage = "the UTF-16 text stops in the middle of a character";
        utf16->stream.cut_short = true;
    }
    return true;
}

static bool utf16_fill(hl_stream *stream, char *into, size_t room, size_t *got, hl_error *err)
{
    utf16_stream *utf16 = (utf16_stream *)stream;
    if (utf16->sent == utf16->decoded.len && !utf16_decode(utf16, err))
        return false;
    *got = HL_MIN(room, utf16->decoded.len - utf16->sent);
    if (*got)
        memcpy(into, utf16->decoded.ptr + utf16->sent, *got);
    utf16->sent += *got;
    return true;
}

static void utf16_release(hl_stream *stream)
{
    hl_buf_free(&((utf16_stream *)stream)->decoded);
}

hl_stream *hl_stream_from_utf16(hl_stream *below, bool big_endian)
{
    utf16_stream *utf16 = HL_NEW(utf16_stream, 1);
    utf16->stream = (hl_stream){.fill = utf16_fill, .release = utf16_release, .below = below};
    utf16->big_endian = big_endian;
    return &utf16->stream;
}

static bool cr_fill(hl_stream *stream, char *into, size_t room, size_t *got, hl_error *err)
{
    hl_str next;
    if (!hl_stream_read(stream->below, into, room, got, err) ||
        !hl_stream_peek(stream->below, 1, &next, err))
        return false;
    for (size_t i = 0; i < *got; i++) {
        bool before_lf = i + 1 < *got ? into[i + 1] == '\n' : hl_str_starts(next, HL_S("\n"));
        if (into[i] == '\r' && !before_lf)
            into[i] = '\n';
    }
    return true;
}

hl_stream *hl_stream_cr_to_lf(hl_stream *below)
{
    hl_stream *stream = HL_NEW(hl_stream, 1);
    *stream = (hl_stream){.fill = cr_fill, .below = below};
    return stream;
}
