/* folder_walk.h: the one walker of folder trees. The caller decides which folders to enter:
 *
 *     hl_folder_walk walk = {0};
 *     bool ok = hl_folder_walk_enter(&walk, root, err);
 *     while (ok && hl_folder_walk_next(&walk))
 *         if (S_ISDIR(walk.info.st_mode))
 *             ok = hl_folder_walk_enter(&walk, walk.path, err);
 *     hl_folder_walk_free(&walk);
 *
 * Entries come breadth-first, each folder's in byte order, and links are not followed. */
#ifndef HL_FOLDER_WALK_H
#define HL_FOLDER_WALK_H

#include "io/files.h"

typedef struct {
    const char *path;
    size_t depth;
} hl_folder_walk_entry;

typedef struct {
    /* Set it before the walk, to see a tree as a file manager shows it: depth-first, "run2" before
     * "run10", with no hidden names, and with links followed. A loop of links is not entered. */
    bool as_browsed;

    /* The current entry. The path lasts until the walk is freed. */
    const char *path;
    struct stat info;
    int error; /* The errno if it cannot be examined, and then `info` is all zero; else 0. */

    HL_VEC(hl_folder_walk_entry) found; /* A queue from `next` on, or with `as_browsed` a stack. */
    size_t next, depth;
    HL_VEC(struct stat) ancestors; /* With `as_browsed`: the folders above, outermost first. */
    hl_arena arena;
} hl_folder_walk;

/* Adds `path` itself to the walk. It is not copied. */
void hl_folder_walk_add(hl_folder_walk *walk, const char *path);
/* Adds the entries of a folder: the current entry, or before the first one any folder. */
bool hl_folder_walk_enter(hl_folder_walk *walk, const char *folder, hl_error *err);

/* Moves to the next entry, and leaves its `error` in errno too. False at the end. */
bool hl_folder_walk_next(hl_folder_walk *walk);
void hl_folder_walk_free(hl_folder_walk *walk);

#endif
