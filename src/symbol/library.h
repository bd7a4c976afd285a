/* library.h: shared libraries that are loaded only when they are needed, so that hotlap starts
 * quickly and runs without them. */
#ifndef HL_LIBRARY_H
#define HL_LIBRARY_H

#include "base/base.h"

typedef enum { HL_LIBRARY_LOADED, HL_LIBRARY_MISSING, HL_LIBRARY_TOO_OLD } hl_library_state;

/* Loads `file`, and fills `functions`, a struct that has one pointer for each of `names`, in the
 * same order. The names have spaces between them. */
hl_library_state hl_library_load(const char *file, const char *names, void *functions);

#endif
