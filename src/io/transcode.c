/* The stages that turn text as other systems save it into UTF-8 with line feeds. */
#include <errno.h>
#include <iconv.h>

#include "io/stream.h"

enum { LONGEST_CHARACTER = 4 };

typedef struct {
    hl_stream stream;
    iconv_t converter;
    hl_buf decoded; /* From `sent` on, not yet handed over. */
    size_t sent;
} utf16_stream;

/* Decodes nothing only at the end of the text. */
static bool utf16_decode(utf16_stream *utf16, hl_error *err)
{
    hl_stream *stream = &utf16->stream;
    hl_str input;
    if (!hl_stream_peek(stream->below, LONGEST_CHARACTER, &input, err))
        return false;
    utf16->decoded.len = utf16->sent = 0;
    if (input.len == 0)
        return true;
    char *from = (char *)input.ptr;
    size_t left = input.len;
    size_t room = 2 * input.len;
    char *to = hl_buf_reserve(&utf16->decoded, room);
    if (iconv(utf16->converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ)
        return hl_fail(err, HL_ERR_INPUT,
                       "it starts as UTF-16, but has a surrogate without its pair; "
                       "convert it with `iconv -c -f UTF-16 -t UTF-8`");
    utf16->decoded.len = (size_t)(to - utf16->decoded.ptr);
    hl_stream_skip(stream->below, input.len - left);
    if (left == input.len) {
        stream->damage = "the UTF-16 text stops in the middle of a character";
        stream->cut_short = true;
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
    iconv_close(((utf16_stream *)stream)->converter);
    hl_buf_free(&((utf16_stream *)stream)->decoded);
}

bool hl_stream_add_utf16(hl_stream **top, const char *encoding, hl_error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return hl_fail_errno(err, "this system's iconv cannot read %s", encoding);
    utf16_stream *utf16 = HL_NEW(utf16_stream, 1);
    *utf16 =
        (utf16_stream){{.fill = utf16_fill, .release = utf16_release, .below = *top}, converter};
    *top = &utf16->stream;
    return true;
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
