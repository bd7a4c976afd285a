/* tool.h: finding NVIDIA's `nsys`, the only program that can open a .nsys-rep. */
#ifndef HL_NSYS_TOOL_H
#define HL_NSYS_TOOL_H

#include "base/base.h"

/* Tries `given` (the program or its folder) if it is not null, and nothing else. Otherwise tries
 * PATH, then hl_nsys_find_installed under /opt/nvidia and /usr/local/cuda. */
bool hl_nsys_find(const char *given, hl_buf *path, hl_error *err);

/* The newest install for `machine` (as uname names it) within three folders of any of `roots`. */
bool hl_nsys_find_installed(const char *const *roots, size_t count, const char *machine,
                            hl_buf *path);

#endif
