/* output_file.h: the place that an output's name stands for, and how its bytes get there.
 *
 * A name of an open descriptor (/dev/fd/2, /proc/self/fd/2, or any link to one), a
 * device or a pipe is a *stream*: it is written to as it is. A plain file is written under a
 * temporary name and renamed, and a link to one stays a link. */
#ifndef HL_OUTPUT_FILE_H
#define HL_OUTPUT_FILE_H

#include "base/base.h"
#include "base/observer.h"

typedef struct hl_output_file hl_output_file;

bool hl_path_is_stream(const char *path);

/* As the shell's >, except that a descriptor keeps what was written to it before. Returns -1, with
 * errno set, on failure. */
int hl_open_for_writing(const char *path);

/* Checks that `path` can be written; null is standard output. A plain file is not created until the
 * first write, and its folder is then made again if need be: the commands that hotlap measures in
 * between may clean it, or the current folder. Returns null, with errno set, on failure. */
hl_output_file *hl_output_file_open(const char *path);

/* For a name that hotlap chose: a different file that has the name already is not replaced, but
 * renamed to NAME.old.N, with N above all that are there. The observer is told. */
void hl_output_file_keep_earlier(hl_output_file *file, const hl_observer *observer);
/* The same at once, for a file or folder that another program has made as `newer`. */
bool hl_keep_earlier(const char *path, const char *newer, const hl_observer *observer,
                     hl_error *err);
/* Whether `path` is such a NAME.old.N, or holds the launches that a suite moved aside. */
bool hl_path_is_earlier_result(const char *path);

/* These two set errno on failure. With `durable`, the bytes reach the disk before the rename. */
bool hl_output_file_write(hl_output_file *file, hl_str bytes);
bool hl_output_file_commit(hl_output_file *file, bool durable);

/* Discards what was not committed. Null passes. */
void hl_output_file_close(hl_output_file *file);

/* Whether two outputs would end up as one plain file, which need not exist yet. */
bool hl_outputs_collide(const char *a, const char *b);

#endif
