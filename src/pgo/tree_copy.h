/* tree_copy.h: a copy of a project's folder, in which its build command compiles everything anew.
 */
#ifndef HL_TREE_COPY_H
#define HL_TREE_COPY_H

#include "io/files.h"

/* The paths come from hl_path_absolute. */
typedef struct {
    const char *from, *to;       /* `to` must not exist. */
    const char *const *left_out; /* End with null; may be null. */
    /* Leaves out the build folders of CMake, Meson and Cargo, which are tied to their path, and
     * makes objects, libraries and programs older than any source. */
    bool for_rebuild;
    const char *const *linked; /* These become links to the originals; as `left_out`. */
} hl_copy_request;

typedef struct {
    const char *build_folder; /* The first of CMake's or Meson's that was left out, or null. */
    uint64_t sources;         /* A digest of the names and contents of the source files. */
} hl_copy_result;

bool hl_copy_tree(const hl_copy_request *request, hl_arena *arena, hl_copy_result *out,
                  hl_error *err);

/* Whether CMake or Meson has configured the folder. */
bool hl_is_build_folder(hl_arena *arena, const char *folder);

/* Copies a file with its permissions and time, or a folder with all that it holds. */
bool hl_copy(const char *from, const char *to, hl_error *err);

/* Appends the shared libraries that were built in a copy. */
bool hl_list_built_libraries(const char *tree, hl_arena *arena, hl_paths *out, hl_error *err);

#endif
