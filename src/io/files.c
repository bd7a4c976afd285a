#include "io/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number.h"
#include "io/folder_walk.h"
#include "io/output_file.h"
#include "io/temp.h"

/* Makes room for one more text and the null after it. */
static void grow(hl_arena *arena, hl_paths *list)
{
    if (list->len + 2 <= list->room)
        return;
    list->room = HL_MAX(2 * list->room, 8);
    const char **at = HL_ARENA_NEW(arena, const char *, list->room);
    for (size_t i = 0; i < list->len; i++)
        at[i] = list->at[i];
    list->at = at;
}

void hl_paths_add(hl_arena *arena, hl_paths *list, const char *text)
{
    grow(arena, list);
    list->at[list->len++] = text;
    list->at[list->len] = NULL;
}

void hl_paths_add_all(hl_arena *arena, hl_paths *list, const char *const *texts)
{
    grow(arena, list);
    for (; texts && *texts; texts++)
        hl_paths_add(arena, list, *texts);
}

static void resolve_links(hl_buf *path)
{
    char *real = realpath(hl_buf_cstr(path), NULL);
    if (!real)
        return;
    path->len = 0;
    hl_buf_add_text(path, strcmp(real, "/") == 0 ? "" : real);
    free(real);
}

const char *hl_path_absolute(hl_arena *arena, const char *path)
{
    hl_buf whole = {0}; /* With no final slash, so the root is empty. */
    if (path[0] != '/') {
        hl_buf_add_byte(&whole, '.');
        resolve_links(&whole);
    }
    hl_str name;
    for (hl_str rest = hl_str_of(path); hl_str_split(&rest, '/', &name);) {
        if (hl_str_eq(name, HL_S(".."))) {
            size_t slash = hl_str_find_last_byte(hl_buf_str(&whole), '/');
            whole.len = slash == HL_NOWHERE ? 0 : slash;
        } else if (name.len && !hl_str_eq(name, HL_S("."))) {
            hl_buf_printf(&whole, "/%.*s", HL_STR_ARG(name));
            resolve_links(&whole);
        }
    }
    if (!whole.len)
        hl_buf_add_byte(&whole, '/');
    return hl_str_from_buf(arena, &whole).ptr;
}

const char *hl_path_as_named(hl_arena *arena, const char *path)
{
    hl_str whole = hl_str_of(path);
    while (hl_str_take_end(&whole, HL_S("/")) || hl_str_take_end(&whole, HL_S("/.")))
        continue;
    path = whole.len ? hl_str_copy(arena, whole).ptr : path;
    const char *name = hl_str_basename(hl_str_of(path)).ptr;
    if (!whole.len || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return hl_path_absolute(arena, path);
    return hl_path_join(arena, hl_path_absolute(arena, hl_path_parent(arena, path)), name);
}

const char *hl_path_anchored(hl_arena *arena, const char *path)
{
    const char *here = hl_path_absolute(arena, ".");
    /* A user may be unable to reach the current folder from the root, as after `sudo -u`. */
    bool is_reachable = here[0] == '/' && hl_is_folder(here);
    return is_reachable ? hl_path_from(arena, here, path) : path;
}

const char *hl_path_join(hl_arena *arena, const char *folder, const char *name)
{
    bool has_slash = hl_str_ends(hl_str_of(folder), HL_S("/"));
    return hl_cstr_printf(arena, "%s%s%s", folder, has_slash ? "" : "/", name);
}

const char *hl_path_from(hl_arena *arena, const char *folder, const char *path)
{
    return path[0] == '/' ? path : hl_path_join(arena, folder, path);
}

const char *hl_path_parent(hl_arena *arena, const char *path)
{
    size_t slash = hl_str_find_last_byte(hl_str_of(path), '/');
    return slash == HL_NOWHERE ? "." : hl_str_copy(arena, (hl_str){path, HL_MAX(slash, 1)}).ptr;
}

bool hl_path_is_within(const char *path, const char *folder)
{
    hl_str rest = hl_str_of(path);
    return strcmp(folder, "/") == 0 ||
           (hl_str_take(&rest, hl_str_of(folder)) && (rest.len == 0 || rest.ptr[0] == '/'));
}

bool hl_path_is_within_any(const char *path, const hl_paths *folders)
{
    return HL_ANY(i, folders->len, hl_path_is_within(path, folders->at[i]));
}

const char *hl_link_text(hl_arena *arena, const char *path)
{
    char text[PATH_MAX];
    ssize_t length = readlink(path, text, sizeof text);
    return hl_str_copy(arena, (hl_str){text, length > 0 ? (size_t)length : 0}).ptr;
}

bool hl_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool hl_is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool hl_make_folders(const char *path, hl_error *err)
{
    HL_AUTO(hl_buf) part = {0};
    bool ok = true;
    for (const char *at = path; ok && *at; at++) {
        hl_buf_add_byte(&part, *at);
        if ((at[1] != '/' && at[1] != '\0') || mkdir(hl_buf_cstr(&part), 0777) == 0)
            continue;
        int cause = errno == EEXIST ? ENOTDIR : errno;
        ok = hl_is_folder(part.ptr);
        errno = cause;
    }
    if (!ok)
        hl_error_set_errno(err, "cannot make the folder %s", part.ptr);
    return ok;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool hl_remove_tree(const char *path, hl_error *err)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           hl_fail_errno(err, "cannot remove %s", path);
}

static int discard_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    remove_entry(path, info, type, walk);
    return 0;
}

/* Not by folder_walk.h: this also runs when memory has run out, where hotlap's allocator would not
 * return.
 */
void hl_discard_tree(const char *path)
{
    nftw(path, discard_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static int in_byte_order(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool hl_list_folder(const char *folder, hl_arena *arena, hl_paths *out, hl_error *err)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return hl_fail_errno(err, "cannot read the folder %s", folder);
    size_t first = out->len;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            hl_paths_add(arena, out, hl_path_join(arena, folder, entry->d_name));
    closedir(entries);
    if (out->len > first)
        qsort((void *)(out->at + first), out->len - first, sizeof *out->at, in_byte_order);
    return true;
}

hl_paths hl_glob(hl_arena *arena, const char *pattern)
{
    hl_paths paths = {0};
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return paths;
    for (size_t i = 0; i < found.gl_pathc; i++)
        hl_paths_add(arena, &paths, hl_str_copy(arena, hl_str_of(found.gl_pathv[i])).ptr);
    globfree(&found);
    return paths;
}

void hl_list_numbered_entries(const char *folder, hl_ids *out)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    uint64_t number;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (hl_parse_u64(hl_str_of(entry->d_name), &number))
            HL_PUSH(*out, (uint32_t)number);
    closedir(entries);
}

bool hl_list_files(const char *folder, const char *suffix, hl_arena *arena, hl_paths *out,
                   hl_error *err)
{
    HL_AUTO(hl_folder_walk) walk = {0};
    bool ok = hl_folder_walk_enter(&walk, folder, err);
    while (ok && hl_folder_walk_next(&walk)) {
        hl_str path = hl_str_of(walk.path);
        if (walk.error)
            ok = hl_fail_errno(err, "cannot read %s", walk.path);
        else if (S_ISDIR(walk.info.st_mode))
            ok = hl_folder_walk_enter(&walk, walk.path, err);
        else if (S_ISREG(walk.info.st_mode) && hl_str_ends(path, hl_str_of(suffix)))
            hl_paths_add(arena, out, hl_str_copy(arena, path).ptr);
    }
    return ok;
}

static bool map_open_file(int fd, const char *path, hl_str *out, hl_error *err)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return hl_fail_errno(err, "cannot read %s", path);
    if (!S_ISREG(info.st_mode))
        return hl_fail(err, HL_ERR_INPUT, "cannot read %s: it is not a plain file", path);
    size_t size = (size_t)info.st_size;
    const char *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    if (bytes == MAP_FAILED && errno == ENOMEM) /* Callers would take the file to be absent. */
        hl_mem_exhausted();
    if (bytes == MAP_FAILED)
        return hl_fail_errno(err, "cannot read %s", path);
    *out = (hl_str){bytes, size};
    return true;
}

bool hl_map_file(const char *path, hl_str *out, hl_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return hl_fail_errno(err, "cannot read %s", path);
    bool ok = map_open_file(fd, path, out, err);
    close(fd);
    return ok;
}

void hl_unmap_file(hl_str bytes)
{
    if (bytes.len)
        munmap((void *)bytes.ptr, bytes.len);
}

bool hl_write_file(const char *path, hl_str bytes, hl_error *err)
{
    int fd;
    hl_temp *temp = hl_temp_beside(path, &fd);
    if (!temp)
        return hl_fail_errno(err, "cannot write %s", path);
    bool written = hl_write_all(fd, bytes);
    if (close(fd) != 0 || !written) {
        hl_temp_remove(temp);
        return hl_fail_errno(err, "cannot write %s", path);
    }
    return hl_temp_rename(temp, path) || hl_fail_errno(err, "cannot write %s", path);
}

bool hl_open_locked(const char *path, int *fd, hl_error *err)
{
    *fd = -1;
    if (hl_path_is_stream(path))
        return hl_fail(err, HL_ERR_SYSTEM, "cannot add to %s: it is no plain file", path);
    for (;; close(*fd)) {
        *fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        struct stat locked;
        struct stat named;
        if (*fd < 0 || fstat(*fd, &locked) != 0) {
            hl_error_set_errno(err, "cannot write %s", path);
            break;
        }
        /* Some cluster file systems have no locks, and there O_APPEND must do. */
        bool waited = flock(*fd, LOCK_EX) == 0 || errno != EINTR;
        /* A lock that had to be waited for may be on a file that has been replaced. */
        if (waited && stat(path, &named) == 0 && hl_is_same_file(&named, &locked))
            return true;
    }
    hl_close(fd);
    return false;
}

static bool close_on_exec(const int ends[2])
{
    return fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 && fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

bool hl_open_pipe(int ends[2])
{
    return pipe(ends) == 0 && close_on_exec(ends);
}

bool hl_open_channel(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && close_on_exec(ends);
}

void hl_reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0) /* open() gives the lowest free number, which is this one. */
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

void hl_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

bool hl_write_all(int fd, hl_str bytes)
{
    while (bytes.len) {
        ssize_t count = write(fd, bytes.ptr, bytes.len);
        if (count < 0 && errno != EINTR)
            return false;
        bytes = hl_str_from(bytes, count < 0 ? 0 : (size_t)count);
    }
    return true;
}

hl_str hl_map_or_empty(const char *path)
{
    hl_str bytes = {0};
    hl_map_file(path, &bytes, HL_UNREPORTED);
    return bytes;
}

bool hl_file_contains(const char *path, const char *text)
{
    HL_AUTO(hl_mapped) bytes = hl_map_or_empty(path);
    return hl_str_contains(bytes, hl_str_of(text));
}

uint64_t hl_file_digest(const char *path)
{
    HL_AUTO(hl_mapped) bytes = hl_map_or_empty(path);
    return hl_digest_of(bytes).low;
}

int64_t hl_modified_ns(const struct stat *info)
{
#ifdef __APPLE__
    struct timespec time = info->st_mtimespec;
#else
    struct timespec time = info->st_mtim;
#endif
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

uint64_t hl_file_state(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return 0;
    int64_t facts[] = {(int64_t)info.st_ino, info.st_size, hl_modified_ns(&info), info.st_ctime};
    return hl_digest_of(HL_BYTES_OF(facts)).low;
}

int64_t hl_file_modified_ns(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? hl_modified_ns(&info) : 0;
}
