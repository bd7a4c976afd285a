/* small_file.h: files that are used whole and as they are, such as those in /sys. */
#ifndef HL_SMALL_FILE_H
#define HL_SMALL_FILE_H

#include <sys/stat.h>

#include "base/base.h"

/* A descriptor, or -1. A capture may name any path, so devices and pipes are not even opened.
 * `path` is relative to the descriptor `folder`, or to AT_FDCWD. */
int hl_open_regular_file(int folder, const char *path, struct stat *info);

/* Replaces the contents of `out`. False, leaving it empty, if the file cannot be read. */
bool hl_read_small_file(int folder, const char *path, hl_buf *out);

/* The contents, followed by a NUL; empty if the file cannot be read. */
hl_str hl_small_file_text(hl_arena *arena, const char *path);

#endif
