/* stream.h: one stage of a byte source (a descriptor, or a decoder over another stage). */
#ifndef HL_STREAM_H
#define HL_STREAM_H

#include "base/base.h"

typedef struct hl_stream hl_stream;

/* A stage embeds this as its first member, and is allocated with hl_alloc. */
struct hl_stream {
    /* Produces at least one byte, or none at the end. */
    bool (*fill)(hl_stream *stream, char *into, size_t room, size_t *got, hl_error *err);
    void (*release)(hl_stream *stream); /* Optional. */
    hl_stream *below;                   /* Owned. */
    const char *damage;                 /* Set by a stage that met damage and went on. */
    bool cut_short;                     /* The damage is that the data stops early. */
    bool ended;
    hl_buf ahead; /* Produced, and from `taken` on not yet consumed. */
    size_t taken;
};

/* Shows at least `want` unconsumed bytes, or fewer at the end. Valid until the next call. */
bool hl_stream_peek(hl_stream *stream, size_t want, hl_str *out, hl_error *err);
/* Consumes bytes that a peek has shown. */
void hl_stream_skip(hl_stream *stream, size_t count);
/* Consumes `want` bytes, or fewer at the end. */
bool hl_stream_read(hl_stream *stream, char *into, size_t want, size_t *got, hl_error *err);
/* Releases the stage and all below it. */
void hl_stream_free(hl_stream *stream);

/* How much a decoder asks of the stage below at a time. */
#define HL_STREAM_CHUNK ((size_t)128 * 1024)

/* Each takes over `below`. */
hl_stream *hl_stream_gunzip(hl_stream *below);
hl_stream *hl_stream_unzstd(hl_stream *below);
hl_stream *hl_stream_cr_to_lf(hl_stream *below);

/* Puts a stage on `top` that turns "UTF-16LE" or "UTF-16BE" into UTF-8. */
bool hl_stream_add_utf16(hl_stream **top, const char *encoding, hl_error *err);

#endif
