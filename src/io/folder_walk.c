#include "io/folder_walk.h"

#include <errno.h>

void hl_folder_walk_add(hl_folder_walk *walk, const char *path)
{
    HL_PUSH(walk->found, (hl_folder_walk_entry){path, walk->depth + 1});
}

static int last_name_first(const void *a, const void *b)
{
    return hl_str_compare_naturally(hl_str_of(((const hl_folder_walk_entry *)b)->path),
                                    hl_str_of(((const hl_folder_walk_entry *)a)->path));
}

/* False if the folder is one of its own ancestors. Otherwise it becomes the innermost of them. */
static bool descend(hl_folder_walk *walk, const char *folder)
{
    struct stat info = {0};
    stat(folder, &info);
    walk->ancestors.len = walk->depth;
    for (size_t i = 0; i < walk->ancestors.len; i++)
        if (hl_is_same_file(&walk->ancestors.at[i], &info))
            return false;
    HL_PUSH(walk->ancestors, info);
    return true;
}

bool hl_folder_walk_enter(hl_folder_walk *walk, const char *folder, hl_error *err)
{
    if (walk->as_browsed && !descend(walk, folder))
        return true;
    hl_paths paths = {0};
    bool ok = hl_list_folder(folder, &walk->arena, &paths, err);
    size_t first = walk->found.len;
    for (size_t i = 0; i < paths.len; i++)
        if (!walk->as_browsed || hl_str_basename(hl_str_of(paths.at[i])).ptr[0] != '.')
            hl_folder_walk_add(walk, paths.at[i]);
    if (walk->as_browsed && walk->found.len > first)
        qsort(walk->found.at + first, walk->found.len - first, sizeof(hl_folder_walk_entry),
              last_name_first);
    return ok;
}

bool hl_folder_walk_next(hl_folder_walk *walk)
{
    if (walk->next == walk->found.len)
        return false;
    hl_folder_walk_entry entry =
        walk->found.at[walk->as_browsed ? --walk->found.len : walk->next++];
    walk->path = entry.path;
    walk->depth = entry.depth;
    int failed = walk->as_browsed ? stat(entry.path, &walk->info) : lstat(entry.path, &walk->info);
    walk->error = failed ? errno : 0;
    if (failed)
        walk->info = (struct stat){0};
    return true;
}

void hl_folder_walk_free(hl_folder_walk *walk)
{
    free(walk->found.at);
    free(walk->ancestors.at);
    hl_arena_free(&walk->arena);
}
