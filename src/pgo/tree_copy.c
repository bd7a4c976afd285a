#include "pgo/tree_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

bool hl_copy_write(const hl_copy_entry *entry, hl_str bytes, struct timespec time, hl_error *err)
{
    int fd = open(entry->to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->info.st_mode & 0777);
    if (fd < 0)
        return hl_fail_errno(err, "cannot write %s", entry->to);
    bool ok = hl_write_all(fd, bytes) && futimens(fd, (struct timespec[]){time, time}) == 0;
    return (close(fd) == 0 && ok) || hl_fail_errno(err, "cannot write %s", entry->to);
}

const char *hl_link_text(hl_arena *arena, const char *path)
{
    char text[PATH_MAX];
    ssize_t length = readlink(path, text, sizeof text);
    return hl_str_copy(arena, (hl_str){text, length > 0 ? (size_t)length : 0}).ptr;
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
    hl_str bytes;
    if (!hl_map_file(entry->from, &bytes, err))
        return false;
    bool ok = hl_copy_write(entry, bytes, entry->info.st_mtim, err);
    hl_unmap_file(bytes);
    return ok;
}

static bool copy_entry(const hl_copy_entry *entry, hl_arena *arena, hl_paths *pending,
                       hl_error *err)
{
    if (S_ISLNK(entry->info.st_mode))
        return hl_make_link(hl_link_text(arena, entry->from), entry->to, err);
    if (S_ISDIR(entry->info.st_mode))
        return hl_make_folders(entry->to, err) && hl_list_folder(entry->from, arena, pending, err);
    return !S_ISREG(entry->info.st_mode) || copy_file(entry, err);
}

bool hl_copy_tree(const char *from, const char *to, hl_copy_hook *hook, void *context,
                  hl_error *err)
{
    hl_arena arena = {0};
    hl_paths pending = {0};
    HL_PUSH(pending, from);
    bool ok = true;
    for (size_t i = 0; ok && i < pending.len; i++) {
        hl_copy_entry entry = {pending.at[i],
                               hl_str_printf(&arena, "%s%s", to, pending.at[i] + strlen(from)).ptr};
        if (lstat(entry.from, &entry.info) != 0)
            ok = errno == ENOENT || hl_fail_errno(err, "cannot read %s", entry.from);
        else
            ok = (!hook || hook(context, &entry, err)) &&
                 (entry.is_done || copy_entry(&entry, &arena, &pending, err));
    }
    free((void *)pending.at);
    hl_arena_free(&arena);
    return ok;
}

bool hl_copy(const char *from, const char *to, hl_error *err)
{
    hl_arena arena = {0};
    bool ok = hl_copy_tree(hl_path_absolute(&arena, from), to, NULL, NULL, err);
    hl_arena_free(&arena);
    return ok;
}
