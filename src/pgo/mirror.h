/* mirror.h: a copy of a project in which its build command compiles everything anew.
 *
 * A mirror is a folder that stands for "/". The project /a/b is copied to MIRROR/a/b, and so are
 * the outside folders that belong to it: those that it links to, and its Git folder. All else that
 * lies in / and /a is there as a link. So a relative path leads from the copy to a copy where there
 * is one, and otherwise to the real file, whether or not a namespace shows the copies at their
 * originals' paths. */
#ifndef HL_MIRROR_H
#define HL_MIRROR_H

#include "io/files.h"

enum { HL_LONG_AGO = 86400 }; /* The time given to compiled files that are copied. */

/* The paths are absolute. */
typedef struct {
    const char *root, *binary; /* The project, and the program that is to be built there. */
    const char *mirror;        /* It must not exist. */
    const char *work;          /* Holds it, and is never copied. */
    hl_paths linked;           /* These are not copied, and lead to the real ones. */
    const char *originals;     /* Leads to the real "/", for the build as for hotlap. */
    /* The build sees the copy at the project's own path. If not, that path becomes the copy's in
     * Makefiles. */
    bool is_in_place;
} hl_mirror_request;

/* All zero is empty. The texts live in the arena. */
typedef struct {
    hl_paths copied;  /* The project and the outside folders. None holds another. */
    hl_paths reached; /* All that links and Git's files lead to outside, whether copied or not. */
    const char *build_folder; /* The first of CMake's or Meson's that was left out, or null. */
    uint64_t sources;         /* A digest of the names and contents of the source files. */
    bool has_go, has_rust;
} hl_mirror;

/* Leaves out the build folders of CMake, Meson and Cargo, and makes objects, libraries and programs
 * older than any source. Replaces the contents of `out`. */
bool hl_mirror_make(const hl_mirror_request *request, hl_arena *arena, hl_mirror *out,
                    hl_error *err);

bool hl_folder_has(hl_arena *arena, const char *folder, const char *name);
/* `folder`, which is absolute, or the first above it that has `name`. Null if none does. */
const char *hl_nearest_folder_with(hl_arena *arena, const char *folder, const char *name);

/* Whether CMake or Meson has configured the folder. */
bool hl_is_build_folder(hl_arena *arena, const char *folder);

#endif
