/* mirror_built.h: a mirror after its build. */
#ifndef HL_MIRROR_BUILT_H
#define HL_MIRROR_BUILT_H

#include "pgo/mirror.h"

/* Makes relative the absolute links that the build made to its own files. For hotlap they would
 * lead to the user's files, or to nowhere once the mirror is moved. */
bool hl_mirror_settle_links(const hl_mirror_request *request, const hl_mirror *contents,
                            hl_error *err);

/* Copies the project out of a mirror to `place`, so that it works once the mirror is gone. */
bool hl_mirror_extract(const hl_mirror_request *request, const char *place, hl_error *err);

/* Appends the shared libraries that were built in a mirror, or in what was extracted from one. */
bool hl_list_built_libraries(const char *folder, hl_arena *arena, hl_paths *out, hl_error *err);

#endif
