/* source.h: the bytes of a file or pipe, with compression and text encodings undone.
 *
 * The content decides, never the name: gzip and zstd are unpacked, UTF-16 with a byte-order mark
 * becomes UTF-8, the mark is dropped, and lines that end in a lone CR get LF. Errors do not name
 * the file; the caller adds that. */
#ifndef HL_SOURCE_H
#define HL_SOURCE_H

#include "base/base.h"

typedef struct hl_source hl_source;

/* "-" is standard input. `path` must outlive the source. */
bool hl_source_open(const char *path, hl_source **out, hl_error *err);
void hl_source_close(hl_source *source);

/* For HL_AUTO. */
static inline void hl_source_free(hl_source **source)
{
    hl_source_close(*source);
}

/* Whether the first line has no NUL byte. Further on, NUL bytes are a hole, as a crash leaves, and
 * readers count those lines as damaged. */
bool hl_starts_as_text(hl_str head);
#define HL_NOT_TEXT                                                                           \
    "it has NUL bytes, so it is not UTF-8 text; if it is UTF-16 with no byte-order mark, or " \
    "UTF-32, convert it first, as with `iconv -f UTF-16LE -t UTF-8`"

/* What to call `path` in a message. */
const char *hl_source_name_of(const char *path);
const char *hl_source_name(const hl_source *source);

/* Shows the next `want` bytes, or fewer at the end, without consuming them. Valid until the next
 * peek or read. */
bool hl_source_peek(hl_source *source, size_t want, hl_str *out, hl_error *err);
/* What hl_source_peek last showed, while that is valid. */
hl_str hl_source_peeked(const hl_source *source);
/* Shows all that is left, for a format that cannot be read in pieces. Fails if that is more than
 * half of the machine's memory. */
bool hl_source_peek_all(hl_source *source, hl_str *out, hl_error *err);
/* Consumes bytes that the last peek has shown. */
void hl_source_skip(hl_source *source, size_t count);
/* Consumes `want` bytes, or fewer at the end. */
bool hl_source_read(hl_source *source, char *into, size_t want, size_t *got, hl_error *err);
/* Consumes all that is left, and counts its bytes. */
bool hl_source_skip_rest(hl_source *source, uint64_t *count, hl_error *err);

/* Bytes taken from the file so far, and its size (0 for a pipe), both before unpacking. */
uint64_t hl_source_position(const hl_source *source);
uint64_t hl_source_size(const hl_source *source);
/* When the file was last changed, in seconds since 1970; 0 for a pipe. */
int64_t hl_source_written_s(const hl_source *source);

/* Once the end is reached: what was wrong with the packing or encoding, or null. */
const char *hl_source_damage(const hl_source *source);
/* Whether the data is known to stop early, so that its last record may be a fragment. */
bool hl_source_cut_short(const hl_source *source);

/* Makes that true of a file that is still being written. */
void hl_source_expect_more(hl_source *source);

/* For a library or program that wants a file: the source's own path if it is a plain file, else
 * that of a temporary copy, which lasts until the source is closed. Call it before any read. */
bool hl_source_as_file(hl_source *source, const char *copy_name, const char **path, hl_error *err);

#endif
