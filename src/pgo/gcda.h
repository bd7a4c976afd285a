/* gcda.h: gcc's profile, which is a folder with a .gcda file for each object. */
#ifndef HL_PGO_GCDA_H
#define HL_PGO_GCDA_H

#include "io/files.h"
#include "pgo/profdata.h"

/* Copies `files`, which a program wrote with GCOV_PREFIX set to `prefix`, to their places in
 * `folder`. `root`, which may be null, is the FOLDER of -fprofile-generate=FOLDER. */
bool hl_gcda_gather(const hl_paths *files, const char *prefix, const char *root, const char *folder,
                    hl_error *err);

/* Makes `output`, a new folder that -fprofile-use can read. One input needs no `tool`. */
bool hl_gcda_merge(const char *tool, const hl_weighted_profile *inputs, size_t count,
                   const char *output, hl_error *err);

#endif
