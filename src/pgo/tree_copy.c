#include "pgo/tree_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "io/folder_walk.h"

bool hl_copy_write(const hl_copy_entry *entry, hl_str bytes, struct timespec time, hl_error *err)
{
    int fd = open(entry->to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->info.st_mode & 0777);
    if (fd < 0)
        return hl_fail_errno(err, "cannot write %s", entry->to);
    bool ok = hl_write_all(fd, bytes) && futimens(fd, (struct timespec[]){time, time}) == 0;
    return (close(fd) == 0 && ok) || hl_fail_errno(err, "cannot write %s", entry->to);
}

bool hl_make_link(const char *text, const char *path, hl_error *err)
{
    return symlink(text, path) == 0 || hl_fail_errno(err, "cannot make the link %s", path);
}

const char *hl_relative_path(hl_arena *arena, const char *from, const char *target)
{
    hl_str folder = hl_str_of(hl_path_join(arena, target, ""));
    size_t shared = hl_str_shared_folder(hl_str_of(from), folder).len;
    const char *path = target + HL_MIN(shared, strlen(target));
    for (const char *at = from + shared; (at = strchr(at, '/')); at++)
        path = path[0] ? hl_path_join(arena, "..", path) : "..";
    return path[0] ? path : ".";
}

static bool copy_file(const hl_copy_entry *entry, hl_error *err)
{
    HL_AUTO(hl_mapped) bytes = {0};
    return hl_map_file(entry->from, &bytes, err) &&
           hl_copy_write(entry, bytes, entry->info.st_mtim, err);
}

static bool copy_entry(const hl_copy_entry *entry, hl_folder_walk *walk, hl_error *err)
{
    if (S_ISLNK(entry->info.st_mode))
        return hl_make_link(hl_link_text(&walk->arena, entry->from), entry->to, err);
    if (S_ISDIR(entry->info.st_mode))
        return hl_make_folders(entry->to, err) && hl_folder_walk_enter(walk, entry->from, err);
    return !S_ISREG(entry->info.st_mode) || copy_file(entry, err);
}

bool hl_copy_tree(const char *from, const char *to, hl_copy_hook *hook, void *context,
                  hl_error *err)
{
    HL_AUTO(hl_folder_walk) walk = {0};
    bool ok = true;
    for (hl_folder_walk_add(&walk, from); ok && hl_folder_walk_next(&walk);) {
        if (walk.error) {
            ok = walk.error == ENOENT || hl_fail_errno(err, "cannot read %s", walk.path);
            continue;
        }
        hl_copy_entry entry = {walk.path,
                               hl_cstr_printf(&walk.arena, "%s%s", to, walk.path + strlen(from)),
                               walk.info};
        ok = (!hook || hook(context, &entry, err)) &&
             (entry.is_done || copy_entry(&entry, &walk, err));
    }
    return ok;
}

bool hl_copy(const char *from, const char *to, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    return hl_copy_tree(hl_path_absolute(&arena, from), to, NULL, NULL, err);
}
