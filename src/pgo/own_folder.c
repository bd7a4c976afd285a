#include "pgo/own_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "io/files.h"

static bool is_mark(const char *path)
{
    return hl_str_eq(hl_str_basename(hl_str_of(path)), HL_S(HL_OWN_FOLDER_MARK));
}

/* The mark of a finished folder lists its files, each followed by a NUL. */
static bool check_files(const char *path, hl_arena *arena, hl_error *err)
{
    HL_AUTO(hl_mapped) listed = hl_map_or_empty(hl_path_join(arena, path, HL_OWN_FOLDER_MARK));
    HL_AUTO(hl_strings) names = {0};
    uint32_t last = 0;
    for (hl_str rest = listed, name; hl_str_split(&rest, 0, &name);)
        last = hl_strings_intern(&names, name);
    hl_paths files = {0};
    bool ok = !listed.len || hl_list_files(path, "", arena, &files, err);
    size_t start = strlen(hl_path_join(arena, path, ""));
    for (size_t i = 0; ok && i < files.len; i++)
        ok = hl_strings_intern(&names, hl_str_of(files.at[i] + start)) <= last ||
             hl_fail(
                 err, HL_ERR_SYSTEM,
                 "hotlap did not make %s, and will not delete it; move it, or name another place",
                 files.at[i]);
    return ok;
}

static bool list_in_mark(hl_arena *arena, const char *path, hl_error *err)
{
    hl_paths files = {0};
    hl_buf list = {0};
    bool ok = hl_list_files(path, "", arena, &files, err);
    for (size_t i = 0; i < files.len; i++)
        hl_buf_printf(&list, "%s%c", files.at[i] + strlen(path) + 1, 0);
    hl_str text = hl_str_from_buf(arena, &list);
    return ok && hl_write_file(hl_path_join(arena, path, HL_OWN_FOLDER_MARK), text, err);
}

bool hl_own_folder_check(hl_arena *arena, const char *path, hl_error *err)
{
    struct stat info;
    if (lstat(path, &info) != 0)
        return errno == ENOENT || hl_fail_errno(err, "cannot use %s", path);
    if (!S_ISDIR(info.st_mode))
        return hl_fail(err, HL_ERR_SYSTEM,
                       "%s is a %s, not a folder; remove it, or name another place", path,
                       S_ISLNK(info.st_mode) ? "link" : "file");
    hl_paths entries = {0};
    bool ok = hl_list_folder(path, arena, &entries, err);
    bool is_ours = entries.len == 0;
    for (size_t i = 0; i < entries.len; i++)
        is_ours |= is_mark(entries.at[i]);
    ok = ok && check_files(path, arena, err);
    return ok &&
           (is_ours || hl_fail(err, HL_ERR_SYSTEM,
                               "hotlap did not make the folder %s, and will not delete what it "
                               "holds; remove it yourself, or name another place",
                               path));
}

/* -1 on failure. The mark is never replaced, since a lock is held on it. */
static int open_mark(hl_arena *arena, const char *path, hl_error *err)
{
    if (!hl_make_folders(path, err))
        return -1;
    int fd = open(hl_path_join(arena, path, HL_OWN_FOLDER_MARK),
                  O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (fd < 0)
        hl_error_set_errno(err, "cannot write in %s", path);
    return fd;
}

bool hl_own_folder_claim(hl_arena *arena, const char *path, int *lock, bool *had_files,
                         hl_error *err)
{
    if (!hl_own_folder_check(arena, path, err))
        return false;
    *lock = open_mark(arena, path, err);
    if (*lock < 0)
        return false;
    if (flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return hl_fail(err, HL_ERR_SYSTEM,
                       "another hotlap is using %s; wait for it, or name another place", path);
    hl_paths entries = {0};
    bool ok = hl_list_folder(path, arena, &entries, err);
    *had_files = entries.len > 1;
    return ok &&
           HL_ALL(i, entries.len, is_mark(entries.at[i]) || hl_remove_tree(entries.at[i], err));
}

bool hl_own_folder_beside(hl_arena *arena, const char *path, const char **out, hl_error *err)
{
    *out = hl_cstr_printf(arena, "%s/.hotlap-pgo-%ld", hl_path_parent(arena, path), (long)getpid());
    int mark = hl_own_folder_check(arena, *out, err) && hl_remove_tree(*out, err)
                   ? open_mark(arena, *out, err)
                   : -1;
    return mark >= 0 && close(mark) == 0;
}

bool hl_own_folder_finish(hl_arena *arena, const char *fresh, const char *path, bool ok,
                          hl_error *err)
{
    const char *aside = hl_cstr_printf(arena, "%s-old", fresh);
    ok = ok && list_in_mark(arena, fresh, err) &&
         (!hl_is_folder(path) || hl_own_folder_check(arena, path, err));
    bool moved = ok && rename(path, aside) == 0;
    ok = ok && (rename(fresh, path) == 0 || hl_fail_errno(err, "cannot write %s", path));
    if (!ok)
        hl_remove_tree(fresh, HL_UNREPORTED);
    if (moved && ok)
        hl_remove_tree(aside, HL_UNREPORTED);
    else if (moved)
        rename(aside, path);
    return ok;
}
