/* own_folder.h: folders that hotlap may delete, because they are empty or hold its mark. */
#ifndef HL_PGO_OWN_FOLDER_H
#define HL_PGO_OWN_FOLDER_H

#include "base/base.h"

#define HL_OWN_FOLDER_MARK ".hotlap-pgo"

/* Fails unless `path` is absent or such a folder. A link is never one, nor is a
 * finished folder that has gained files. */
bool hl_own_folder_check(hl_arena *arena, const char *path, hl_error *err);

/* Checks, marks and empties the folder, and keeps other runs out until `lock` is closed. Sets
 * `had_files` if there was something to remove. */
bool hl_own_folder_claim(hl_arena *arena, const char *path, int *lock, bool *had_files,
                         hl_error *err);

/* Makes a marked folder that is to take the place of `path`. */
bool hl_own_folder_beside(hl_arena *arena, const char *path, const char **out, hl_error *err);

/* If `ok`, puts that folder in the place of `path`, which may be a file or a folder of hotlap's.
 * Otherwise, or if that fails, removes it and leaves `path` as it was. */
bool hl_own_folder_finish(hl_arena *arena, const char *fresh, const char *path, bool ok,
                          hl_error *err);

#endif
