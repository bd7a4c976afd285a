/* sink.h: buffered output that appears whole or not at all.
 *
 * Writers append to the sink's buffer and drain it after each record. A failed write is
 * remembered and reported by hl_sink_finish, so they need no error handling of their own. */
#ifndef HL_SINK_H
#define HL_SINK_H

#include "base/base.h"
#include "base/observer.h"

typedef struct hl_sink hl_sink;

/* Null or "-" is standard output. output_file.h says how other names are written. A name
 * that ends in .gz or .zst is compressed. */
bool hl_sink_open(const char *path, hl_sink **out, hl_error *err);

/* A sink that only gathers what is written, in its buffer. Release it with hl_sink_abandon. */
hl_sink *hl_sink_in_memory(void);

/* For a format that is gzipped by custom: compresses whatever the name, unless that ends in
 * `plain_ending`. Call it before writing. */
void hl_sink_gzip(hl_sink *sink, const char *plain_ending);

/* For a file that replaces the only copy of its data: it reaches the disk before the rename. */
void hl_sink_make_durable(hl_sink *sink);

/* For a name that hotlap chose: an earlier file is kept as NAME.old.N, and the observer told. */
void hl_sink_keep_earlier(hl_sink *sink, const hl_observer *observer);

hl_buf *hl_sink_buf(hl_sink *sink);

/* Writes the buffer out if it has grown large. False once a write has failed. */
bool hl_sink_drain(hl_sink *sink);
/* Adds and drains, and spares many bytes the copy. */
bool hl_sink_write(hl_sink *sink, hl_str bytes);

/* Both release the sink. Abandoning leaves any earlier file untouched. */
bool hl_sink_finish(hl_sink *sink, hl_error *err);
void hl_sink_abandon(hl_sink *sink);
/* Finishes `*sink` if `ok`, or else abandons it, and sets it to null. Null passes. Says whether
 * all is still well. */
bool hl_sink_end(hl_sink **sink, bool ok, hl_error *err);

bool hl_path_is_stdout(const char *path);
/* `path` less a final .gz or .zst. */
hl_str hl_path_unpacked(const char *path);
/* Whether writing to `output` would replace the file `input`, under any of its names. */
bool hl_path_replaces(const char *output, const char *input);
/* Fails if it would. */
bool hl_check_spares_input(const char *output, const char *input, hl_error *err);

#endif
