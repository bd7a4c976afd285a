#include "pgo/mirror.h"

#include <unistd.h>

#include "base/hash.h"
#include "base/sort.h"
#include "io/folder_walk.h"
#include "io/proc.h"
#include "pgo/own_folder.h"
#include "pgo/tree_copy.h"
#include "pgo/workload.h"

enum { SMALL_FOLDER_ENTRIES = 20000, SMALL_FOLDER_BYTES = 1 << 28 };

/* A folder that is copied, or may be. */
typedef struct {
    const char *path;
    const char *name; /* As the project reaches it: "" for itself, "/obj" for a link's target. */
    bool is_git;
} branch;

typedef struct {
    const hl_mirror_request *request;
    hl_arena *arena;
    hl_mirror *result;
    branch current;
    HL_VEC(branch) outside; /* Those that the project leads to. */
} copier;

bool hl_folder_has(hl_arena *arena, const char *folder, const char *name)
{
    return access(hl_path_join(arena, folder, name), F_OK) == 0;
}

const char *hl_nearest_folder_with(hl_arena *arena, const char *folder, const char *name)
{
    for (; !hl_folder_has(arena, folder, name); folder = hl_path_parent(arena, folder))
        if (strcmp(folder, "/") == 0)
            return NULL;
    return folder;
}

bool hl_is_build_folder(hl_arena *arena, const char *folder)
{
    return hl_folder_has(arena, folder, "CMakeCache.txt") ||
           hl_folder_has(arena, folder, "meson-private");
}

static const char *prefixed(hl_arena *arena, const char *prefix, const char *path)
{
    return hl_cstr_printf(arena, "%s%s", prefix, path);
}

static bool is_in_project(const copier *self)
{
    return self->current.path == self->request->root;
}

static const char *name_of(const copier *self, const char *path)
{
    return prefixed(self->arena, self->current.name, path + strlen(self->current.path));
}

static bool is_linked(const copier *self, const char *path)
{
    return hl_path_is_within_any(path, &self->request->linked);
}

static bool is_configured(const copier *self, const char *folder)
{
    return hl_is_build_folder(self->arena, folder) &&
           !hl_folder_has(self->arena, folder, "CMakeLists.txt");
}

/* Some tools mark a Python environment as a cache, though no build makes it again. */
static bool is_python_environment(const copier *self, const char *folder)
{
    return hl_folder_has(self->arena, folder, "pyvenv.cfg") &&
           hl_folder_has(self->arena, folder, "CACHEDIR.TAG");
}

static bool is_rebuilt(const copier *self, const char *folder)
{
    return is_configured(self, folder) || hl_folder_has(self->arena, folder, ".rustc_info.json") ||
           (hl_folder_has(self->arena, folder, "CACHEDIR.TAG") &&
            !is_python_environment(self, folder));
}

static bool is_left_out(const copier *self, const hl_copy_entry *entry)
{
    const char *path = entry->from;
    if (strcmp(path, self->request->work) == 0 || strcmp(path, self->request->binary) == 0 ||
        hl_str_ends_in(hl_str_of(path),
                       "/CMakeCache.txt /CMakeFiles /.ninja_log /.ninja_deps .gcda .profraw"))
        return true;
    /* What CMake wrote among the sources names the compilers by their paths. */
    if (!S_ISDIR(entry->info.st_mode))
        return hl_str_ends_in(hl_str_of(path), "/Makefile /build.ninja") &&
               hl_file_contains(path, "# CMAKE generated file");
    if (!self->result->build_folder && is_configured(self, path))
        self->result->build_folder = name_of(self, path) + 1;
    return is_rebuilt(self, path) || hl_folder_has(self->arena, path, HL_OWN_FOLDER_MARK);
}

static bool is_compiled(hl_str bytes)
{
    return hl_str_starts(bytes, HL_S("\177ELF")) || hl_str_starts(bytes, HL_S("!<arch>\n")) ||
           hl_str_starts(bytes, HL_S("!<thin>\n")) || hl_str_starts(bytes, HL_S("BC\xc0\xde")) ||
           hl_str_starts(bytes, HL_S("\xcf\xfa\xed\xfe"));
}

static void note_target(copier *self, const char *target, const char *name, bool is_git)
{
    if (hl_path_is_within(target, self->current.path))
        return;
    hl_paths_add(self->arena, &self->result->reached, target);
    if (is_in_project(self) && hl_is_folder(target) &&
        !hl_path_is_within(self->request->root, target))
        HL_PUSH(self->outside, (branch){target, name, is_git});
}

/* The first line of a file that holds a path after `lead`, such as a worktree's .git; or null. */
static const char *path_in_file(const copier *self, const char *file, hl_str lead)
{
    HL_AUTO(hl_mapped) bytes = hl_map_or_empty(file);
    hl_str text = hl_str_trim(bytes);
    const char *path =
        hl_str_take(&text, lead) && text.len ? hl_str_copy(self->arena, text).ptr : NULL;
    if (path)
        path = hl_path_from(self->arena, hl_path_parent(self->arena, file), path);
    return path ? hl_path_absolute(self->arena, path) : NULL;
}

/* Notes the Git folders behind a ".git", and gives the first. That of a linked worktree names
 * another, which all the worktrees share. */
static const char *note_git_folders(copier *self, const char *dot_git)
{
    const char *own = hl_is_folder(dot_git) ? hl_path_absolute(self->arena, dot_git)
                                            : path_in_file(self, dot_git, HL_S("gitdir: "));
    const char *common =
        own ? path_in_file(self, hl_path_join(self->arena, own, "commondir"), HL_S("")) : NULL;
    if (own)
        note_target(self, own, "/.git", true);
    if (common)
        note_target(self, common, "/.git", true);
    return own;
}

static hl_str contents_for_copy(copier *self, const char *path, hl_str bytes)
{
    const hl_mirror_request *request = self->request;
    const char *git =
        hl_str_ends(hl_str_of(path), HL_S("/.git")) ? note_git_folders(self, path) : NULL;
    if (git)
        return hl_str_printf(self->arena, "gitdir: %s\n", hl_relative_path(self->arena, path, git));
    if (request->is_in_place ||
        !hl_str_ends_in(hl_str_of(path),
                        "/Makefile /makefile /GNUmakefile .mk .mak .ninja /config.status") ||
        !hl_str_contains(bytes, hl_str_of(request->root)) ||
        hl_str_find_byte(bytes, 0) != HL_NOWHERE)
        return bytes;
    return hl_str_of(hl_with_path(self->arena, hl_str_copy(self->arena, bytes).ptr, request->root,
                                  prefixed(self->arena, request->mirror, request->root)));
}

/* What is compiled is kept, since it may have come with the project. If not, make replaces it. */
static bool copy_file(copier *self, const hl_copy_entry *entry, hl_error *err)
{
    hl_str path = hl_str_of(entry->from);
    HL_AUTO(hl_mapped) bytes = {0};
    if (!hl_map_file(entry->from, &bytes, err))
        return false;
    if (hl_str_ends_in(path, ".c .h .cc .cpp .cxx .hh .hpp .hxx .inc .m .mm .rs .go"))
        self->result->sources +=
            hl_digest_of(bytes).low ^ hl_digest_of(hl_str_of(name_of(self, entry->from))).high;
    self->result->has_go |= hl_str_ends(path, HL_S(".go"));
    self->result->has_rust |= hl_str_ends(path, HL_S(".rs"));
    bool is_outdated = is_compiled(bytes) || hl_str_ends(path, HL_S(".lo"));
    return hl_copy_write(entry, contents_for_copy(self, entry->from, bytes),
                         is_outdated ? (struct timespec){HL_LONG_AGO} : entry->info.st_mtim, err);
}

/* A link that may lead to a copy becomes relative, and goes there by no other link. */
static bool copy_link(copier *self, const hl_copy_entry *entry, hl_error *err)
{
    hl_arena *arena = self->arena;
    const char *text = hl_link_text(arena, entry->from);
    const char *target =
        hl_path_as_named(arena, hl_path_from(arena, hl_path_parent(arena, entry->from), text));
    const char *end = hl_path_absolute(arena, target);
    bool stays_inside = hl_path_is_within(target, self->current.path);
    if (!stays_inside) {
        note_target(self, end, name_of(self, entry->from), false);
        target = hl_is_folder(end) ? end : target;
    }
    bool is_kept = text[0] == '/'
                       ? !hl_is_folder(end) && !hl_path_is_within(target, self->request->root)
                       : stays_inside;
    return hl_make_link(is_kept ? text : hl_relative_path(arena, entry->from, target), entry->to,
                        err);
}

/* Whether `folder` is that `part` of a Git folder, which may be a submodule's. */
static bool is_git_part(const copier *self, const char *folder, const char *part)
{
    hl_str above = hl_str_of(folder);
    if (!hl_str_take_end(&above, hl_str_of(part)))
        return false;
    const char *git = hl_str_copy(self->arena, above).ptr;
    return hl_folder_has(self->arena, git, "HEAD") && hl_folder_has(self->arena, git, "refs");
}

/* Git's objects are many, and never change. The copy borrows them, and keeps new ones to itself. */
static bool borrow_objects(const copier *self, const hl_copy_entry *entry, hl_error *err)
{
    const char *info = hl_path_join(self->arena, entry->to, "info");
    const char *real = prefixed(self->arena, self->request->originals, entry->from);
    return hl_make_folders(info, err) &&
           hl_write_file(hl_path_join(self->arena, info, "alternates"),
                         hl_str_printf(self->arena, "%s\n", real), err);
}

static bool copy_entry(void *context, hl_copy_entry *entry, hl_error *err)
{
    copier *self = context;
    const char *path = entry->from;
    mode_t mode = entry->info.st_mode;
    if (strcmp(path, self->request->root) == 0)
        return true;
    entry->is_done = true;
    if (is_linked(self, path) || (S_ISDIR(mode) && (is_python_environment(self, path) ||
                                                    is_git_part(self, path, "/lfs/objects")))) {
        hl_paths_add(self->arena, &self->result->reached, hl_path_absolute(self->arena, path));
        return hl_make_link(
            prefixed(self->arena, self->request->originals, hl_path_absolute(self->arena, path)),
            entry->to, err);
    }
    if (is_left_out(self, entry))
        return true;
    if (S_ISLNK(mode))
        return copy_link(self, entry, err);
    if (S_ISREG(mode))
        return copy_file(self, entry, err);
    entry->is_done = is_git_part(self, path, "/objects");
    return !entry->is_done || borrow_objects(self, entry, err);
}

/* Whether the folder is cheap to copy, and its copy would be the same in every way. */
static bool is_small_and_plain(const char *folder)
{
    HL_AUTO(hl_folder_walk) walk = {0};
    bool ok = hl_folder_walk_enter(&walk, folder, HL_UNREPORTED);
    for (off_t size = 0; ok && hl_folder_walk_next(&walk);) {
        mode_t mode = walk.info.st_mode;
        size += walk.info.st_size;
        ok = size < SMALL_FOLDER_BYTES && walk.found.len < SMALL_FOLDER_ENTRIES &&
             (S_ISDIR(mode) ? hl_folder_walk_enter(&walk, walk.path, HL_UNREPORTED)
                            : S_ISLNK(mode) || (S_ISREG(mode) && access(walk.path, R_OK) == 0));
    }
    return ok;
}

/* A large folder that is no build folder is taken for data, and stays where it is. */
static bool is_worth_copying(const copier *self, const branch *folder)
{
    const char *path = folder->path;
    if (hl_path_is_within(self->request->binary, path))
        return true;
    if (is_linked(self, path) || is_python_environment(self, path) ||
        hl_path_is_within(self->request->work, path) || hl_is_kernel_path(path))
        return false;
    return access(path, W_OK) == 0 &&
           (folder->is_git || is_rebuilt(self, path) || is_small_and_plain(path));
}

static bool copy_branch(copier *self, branch folder, hl_error *err)
{
    const char *place = prefixed(self->arena, self->request->mirror, folder.path);
    self->current = folder;
    hl_paths_add(self->arena, &self->result->copied, folder.path);
    return hl_copy_tree(folder.path, place, copy_entry, self, err) && hl_make_folders(place, err);
}

HL_DEFINE_SORT(sort_by_path, branch, strcmp(a->path, b->path) < 0)

/* In order, so that a folder is copied before those in it. Of those, the left-out ones are made. */
static bool copy_outside(copier *self, hl_error *err)
{
    sort_by_path(self->outside.at, self->outside.len);
    bool ok = true;
    for (size_t i = 0; ok && i < self->outside.len; i++) {
        branch folder = self->outside.at[i];
        if (hl_path_is_within_any(folder.path, &self->result->copied))
            ok = is_linked(self, folder.path) ||
                 hl_make_folders(prefixed(self->arena, self->request->mirror, folder.path), err);
        else if (is_worth_copying(self, &folder))
            ok = copy_branch(self, folder, err);
    }
    return ok;
}

/* The project may be one folder of a repository. */
static void note_enclosing_repository(copier *self)
{
    const char *folder = hl_nearest_folder_with(self->arena, self->request->root, ".git");
    if (folder)
        note_git_folders(self, hl_path_join(self->arena, folder, ".git"));
}

/* Fills the folders above a copy with links to what the real ones hold. It stops at one that holds
 * an earlier copy too, and is therefore full. */
static void link_surroundings(const copier *self, size_t index)
{
    const hl_paths *copied = &self->result->copied;
    HL_AUTO(hl_arena) arena = {0};
    hl_paths entries = {0};
    for (const char *folder = copied->at[index]; strcmp(folder, "/") != 0;) {
        folder = hl_path_parent(&arena, folder);
        size_t earlier = HL_COUNT_WHILE(i, index, !hl_path_is_within(copied->at[i], folder));
        if (earlier < index)
            break;
        hl_list_folder(folder, &arena, &entries, HL_UNREPORTED);
    }
    for (size_t i = 0; i < entries.len; i++) /* It fails for the folders that lead to copies. */
        hl_make_link(entries.at[i], prefixed(&arena, self->request->mirror, entries.at[i]),
                     HL_UNREPORTED);
}

bool hl_mirror_make(const hl_mirror_request *request, hl_arena *arena, hl_mirror *out,
                    hl_error *err)
{
    *out = (hl_mirror){0};
    copier self = {request, arena, out};
    bool ok = copy_branch(&self, (branch){request->root, ""}, err);
    note_enclosing_repository(&self);
    ok = ok && copy_outside(&self, err);
    for (size_t i = 0; ok && i < out->copied.len; i++)
        link_surroundings(&self, i);
    free(self.outside.at);
    return ok;
}
