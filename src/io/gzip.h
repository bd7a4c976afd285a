/* gzip.h: one face for ISA-L, which is three times as fast, and zlib, which is everywhere. */
#ifndef HL_GZIP_H
#define HL_GZIP_H

#include "base/base.h"

typedef struct hl_inflater hl_inflater;
typedef struct hl_deflater hl_deflater;

typedef enum { HL_INFLATE_MORE, HL_INFLATE_END, HL_INFLATE_CORRUPT } hl_inflate_status;

/* Decodes one gzip member, or with `gzip` false one zlib stream. */
hl_inflater *hl_inflater_new(bool gzip);
void hl_inflater_free(hl_inflater *inflater);
/* Consumes from `input`, and sets `got` to what it wrote. At the end of the member, `input` is
 * what follows it. */
hl_inflate_status hl_inflate(hl_inflater *inflater, hl_str *input, char *into, size_t room,
                             size_t *got);

/* Encodes one gzip member, favouring speed. */
hl_deflater *hl_deflater_new(void);
void hl_deflater_free(hl_deflater *deflater);
/* Consumes all of `input`, which is under 1 GiB, and appends to `out`. */
void hl_deflate(hl_deflater *deflater, hl_str input, bool last, hl_buf *out);

#endif
