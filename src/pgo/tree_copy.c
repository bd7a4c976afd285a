#include "pgo/tree_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "pgo/own_folder.h"
#include "pgo/program.h"
#include "pgo/workload.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum { LONG_AGO = 86400, SMALL_FOLDER_ENTRIES = 20000, SMALL_FOLDER_BYTES = 1 << 28 };

typedef struct {
    const hl_copy_request *request;
    hl_arena *arena;
    hl_copy_result *result;
    hl_paths pending;
} copier;

static bool holds(hl_arena *arena, const char *folder, const char *name)
{
    return access(hl_path_join(arena, folder, name), F_OK) == 0;
}

bool hl_is_build_folder(hl_arena *arena, const char *folder)
{
    return holds(arena, folder, "CMakeCache.txt") || holds(arena, folder, "meson-private");
}

static bool is_compiled(hl_str bytes)
{
    return hl_str_starts(bytes, HL_S("\177ELF")) || hl_str_starts(bytes, HL_S("!<arch>\n")) ||
           hl_str_starts(bytes, HL_S("!<thin>\n")) || hl_str_starts(bytes, HL_S("BC\xc0\xde")) ||
           hl_str_starts(bytes, HL_S("\xcf\xfa\xed\xfe"));
}

static bool is_among(const char *path, const char *const *paths)
{
    for (; paths && *paths; paths++)
        if (strcmp(path, *paths) == 0)
            return true;
    return false;
}

static bool is_left_out(const copier *self, const char *path, const struct stat *info)
{
    if (is_among(path, self->request->left_out))
        return true;
    if (!self->request->for_rebuild)
        return false;
    if (hl_str_ends_in(hl_str_of(path),
                       "/CMakeCache.txt /CMakeFiles /.ninja_log /.ninja_deps .gcda .profraw"))
        return true;
    /* What CMake wrote among the sources would build in the original. */
    if (!S_ISDIR(info->st_mode))
        return hl_str_ends_in(hl_str_of(path), "/Makefile /build.ninja") &&
               hl_file_contains(path, "# CMAKE generated file");
    bool is_configured =
        hl_is_build_folder(self->arena, path) && !holds(self->arena, path, "CMakeLists.txt");
    if (is_configured && !self->result->build_folder)
        self->result->build_folder = path + strlen(self->request->from) + 1;
    return is_configured || holds(self->arena, path, "CACHEDIR.TAG") ||
           holds(self->arena, path, ".rustc_info.json") ||
           holds(self->arena, path, HL_OWN_FOLDER_MARK);
}

static bool write_copy(hl_str bytes, const char *to, mode_t mode, struct timespec time,
                       hl_error *err)
{
    int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0777);
    if (fd < 0)
        return hl_fail_errno(err, "cannot write %s", to);
    bool ok = hl_write_all(fd, bytes) && futimens(fd, (struct timespec[]){time, time}) == 0;
    return (close(fd) == 0 && ok) || hl_fail_errno(err, "cannot write %s", to);
}

/* What is compiled is kept, since it may have come with the project. If not, make replaces it. */
static bool copy_file(const copier *self, const char *from, const char *to, const struct stat *info,
                      hl_error *err)
{
    hl_str bytes;
    if (!hl_map_file(from, &bytes, err))
        return false;
    bool is_outdated = self->request->for_rebuild &&
                       (is_compiled(bytes) || hl_str_ends_in(hl_str_of(from), ".lo"));
    if (hl_str_ends_in(hl_str_of(from), ".c .h .cc .cpp .cxx .hh .hpp .hxx .inc .m .mm .rs .go"))
        self->result->sources += hl_digest_of(bytes).low ^
                                 hl_digest_of(hl_str_of(from + strlen(self->request->from))).high;
    hl_str copy = bytes;
    if (self->request->for_rebuild &&
        hl_str_ends_in(hl_str_of(from),
                       "/Makefile /makefile /GNUmakefile .mk .mak .ninja /config.status") &&
        hl_str_contains(bytes, hl_str_of(self->request->from)) &&
        hl_str_find_byte(bytes, 0) == HL_NOWHERE)
        copy = hl_str_of(hl_with_path(self->arena, hl_str_copy(self->arena, bytes).ptr,
                                      self->request->from, self->request->to));
    bool ok = write_copy(copy, to, info->st_mode,
                         is_outdated ? (struct timespec){LONG_AGO} : info->st_mtim, err);
    hl_unmap_file(bytes);
    return ok;
}

static const char *place_of(const copier *self, const char *path)
{
    return hl_str_printf(self->arena, "%s%s", self->request->to, path + strlen(self->request->from))
        .ptr;
}

static bool make_link(const char *target, const char *path, hl_error *err)
{
    return symlink(target, path) == 0 || hl_fail_errno(err, "cannot make the link %s", path);
}

/* A link into the tree must lead into the copy, and one out of it to where it did. */
static bool copy_link(const copier *self, const char *from, const char *to, hl_error *err)
{
    char text[PATH_MAX] = "";
    if (readlink(from, text, sizeof text - 1) < 0)
        return hl_fail_errno(err, "cannot read the link %s", from);
    const char *target = hl_path_as_named(
        self->arena,
        text[0] == '/' ? text : hl_path_join(self->arena, hl_path_parent(self->arena, from), text));
    if (!hl_path_is_within(target, self->request->from))
        return make_link(target, to, err);
    return make_link(text[0] == '/' ? place_of(self, target) : text, to, err);
}

static bool is_small_folder(const char *folder, hl_arena *arena)
{
    hl_paths entries = {0};
    hl_error ignored;
    bool is_small = hl_list_folder(folder, arena, &entries, &ignored);
    off_t size = 0;
    for (size_t i = 0; is_small && i < entries.len; i++) {
        struct stat info = {0};
        if (lstat(entries.at[i], &info) == 0 && S_ISDIR(info.st_mode))
            hl_list_folder(entries.at[i], arena, &entries, &ignored);
        size += info.st_size;
        is_small = size < SMALL_FOLDER_BYTES && entries.len < SMALL_FOLDER_ENTRIES;
    }
    free((void *)entries.at);
    return is_small;
}

/* A build would write through a link to a folder outside the project, so that counts as a folder of
 * its own. One that is large, and no build folder, is taken for data. */
static bool stands_for_folder(const copier *self, const char *link)
{
    const char *root = self->request->from;
    const char *target = hl_path_absolute(self->arena, link);
    const char *parent = hl_path_absolute(self->arena, hl_path_parent(self->arena, link));
    return self->request->for_rebuild && hl_path_is_within(parent, root) && hl_is_folder(target) &&
           !hl_path_is_within(target, root) && !hl_path_is_within(root, target) &&
           (hl_is_build_folder(self->arena, target) || holds(self->arena, target, "CACHEDIR.TAG") ||
            is_small_folder(target, self->arena));
}

static bool copy_entry(copier *self, const char *from, hl_error *err)
{
    struct stat info;
    if (lstat(from, &info) != 0)
        return errno == ENOENT || hl_fail_errno(err, "cannot read %s", from);
    const char *to = place_of(self, from);
    if (S_ISLNK(info.st_mode) && !is_among(from, self->request->linked) &&
        stands_for_folder(self, from))
        info.st_mode = S_IFDIR;
    if (from != self->request->from && is_left_out(self, from, &info))
        return true;
    if (is_among(from, self->request->linked))
        return make_link(from, to, err);
    if (S_ISLNK(info.st_mode))
        return copy_link(self, from, to, err);
    if (S_ISREG(info.st_mode))
        return copy_file(self, from, to, &info, err);
    if (!S_ISDIR(info.st_mode))
        return true; /* A socket or a pipe. */
    /* A build may ask Git for the version. Its objects are many, and never change. */
    if (hl_str_ends_in(hl_str_of(from), "/.git/objects"))
        return make_link(from, to, err);
    return hl_make_folders(to, err) && hl_list_folder(from, self->arena, &self->pending, err);
}

bool hl_copy_tree(const hl_copy_request *request, hl_arena *arena, hl_copy_result *out,
                  hl_error *err)
{
    *out = (hl_copy_result){0};
    copier self = {request, arena, out};
    HL_PUSH(self.pending, request->from);
    bool ok = true;
    for (size_t i = 0; ok && i < self.pending.len; i++)
        ok = copy_entry(&self, self.pending.at[i], err);
    free((void *)self.pending.at);
    return ok;
}

bool hl_copy(const char *from, const char *to, hl_error *err)
{
    hl_arena arena = {0};
    hl_copy_result unused;
    bool ok =
        hl_copy_tree(&(hl_copy_request){hl_path_absolute(&arena, from), to}, &arena, &unused, err);
    hl_arena_free(&arena);
    return ok;
}

bool hl_list_built_libraries(const char *tree, hl_arena *arena, hl_paths *out, hl_error *err)
{
    hl_paths files = {0};
    bool ok = hl_list_files(tree, "", arena, &files, err);
    for (size_t i = 0; ok && i < files.len; i++) {
        const char *name = hl_str_basename(hl_str_of(files.at[i])).ptr;
        const char *version = strstr(name, ".so.");
        struct stat info;
        if ((hl_str_ends_in(hl_str_of(name), ".so .dylib") ||
             (version && !version[4 + strspn(version + 4, "0123456789.")])) &&
            stat(files.at[i], &info) == 0 && info.st_mtime != LONG_AGO)
            HL_PUSH(*out, files.at[i]);
    }
    free((void *)files.at);
    return ok;
}
