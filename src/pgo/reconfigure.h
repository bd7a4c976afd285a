/* reconfigure.h: a build folder of CMake's or Meson's names its compilers by their paths, so a copy
 * of the project needs it set up anew, with the options that the user chose. */
#ifndef HL_RECONFIGURE_H
#define HL_RECONFIGURE_H

#include "base/base.h"

typedef struct {
    const char *command;  /* For sh, at the top of the copy. Null if it cannot be set up. */
    const char *compiler; /* The one that the folder uses, or null. */
} hl_reconfiguration;

/* `folder` is below `root`, the project, whose copy is seen at `site`. `scratch` is a file to use.
 */
hl_reconfiguration hl_reconfiguration_of(const char *root, const char *folder, const char *site,
                                         const char *scratch, hl_arena *arena);

#endif
