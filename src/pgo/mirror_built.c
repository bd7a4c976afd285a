#include "pgo/mirror_built.h"

#include <unistd.h>

#include "io/folder_walk.h"
#include "pgo/tree_copy.h"

static bool settle_link(const hl_mirror_request *request, const hl_mirror *contents,
                        const char *link, hl_arena *arena, hl_error *err)
{
    const char *text = hl_link_text(arena, link);
    const char *mirror = request->mirror;
    if (text[0] != '/' || hl_path_is_within(text, request->originals))
        return true;
    const char *target = hl_path_as_named(arena, text);
    if (hl_path_is_within(target, mirror))
        target += strlen(mirror);
    return !hl_path_is_within_any(target, &contents->copied) ||
           (hl_remove_tree(link, err) &&
            hl_make_link(hl_relative_path(arena, link + strlen(mirror), target), link, err));
}

bool hl_mirror_settle_links(const hl_mirror_request *request, const hl_mirror *contents,
                            hl_error *err)
{
    HL_AUTO(hl_folder_walk) walk = {0};
    for (size_t i = 0; i < contents->copied.len; i++)
        hl_folder_walk_add(
            &walk, hl_cstr_printf(&walk.arena, "%s%s", request->mirror, contents->copied.at[i]));
    bool ok = true;
    while (ok && hl_folder_walk_next(&walk)) {
        if (S_ISDIR(walk.info.st_mode))
            ok = hl_folder_walk_enter(&walk, walk.path, err);
        else if (S_ISLNK(walk.info.st_mode))
            ok = settle_link(request, contents, walk.path, &walk.arena, err);
    }
    return ok;
}

typedef struct {
    const hl_mirror_request *request;
    const char *tree;
    hl_arena arena;
} extractor;

/* A link to a copied folder becomes that folder, and one to a real file names it directly. */
static bool extract_entry(void *context, hl_copy_entry *entry, hl_error *err)
{
    extractor *self = context;
    const hl_mirror_request *request = self->request;
    entry->is_done = hl_str_ends(hl_str_of(entry->from), HL_S("/.git"));
    if (entry->is_done || !S_ISLNK(entry->info.st_mode) || access(entry->from, F_OK) != 0)
        return true;
    entry->is_done = true;
    const char *target = hl_path_absolute(&self->arena, entry->from);
    if (hl_path_is_within(target, self->tree))
        return hl_make_link(hl_relative_path(&self->arena, entry->from, target), entry->to, err);
    if (hl_path_is_within(target, request->mirror) && !hl_path_is_within(self->tree, target))
        return hl_copy(target, entry->to, err);
    hl_str real = hl_str_of(target);
    hl_str_take(&real, hl_str_of(request->mirror));
    return hl_make_link(real.len ? real.ptr : "/", entry->to, err);
}

bool hl_mirror_extract(const hl_mirror_request *request, const char *place, hl_error *err)
{
    extractor self = {request};
    self.tree = hl_cstr_printf(&self.arena, "%s%s", request->mirror, request->root);
    bool ok = hl_copy_tree(self.tree, place, extract_entry, &self, err);
    hl_arena_free(&self.arena);
    return ok;
}

bool hl_list_built_libraries(const char *folder, hl_arena *arena, hl_paths *out, hl_error *err)
{
    hl_paths files = {0};
    bool ok = hl_list_files(folder, "", arena, &files, err);
    for (size_t i = 0; ok && i < files.len; i++) {
        const char *name = hl_str_basename(hl_str_of(files.at[i])).ptr;
        const char *version = strstr(name, ".so.");
        struct stat info;
        /* Cargo's are the compiler's plugins. */
        if ((hl_str_ends_in(hl_str_of(name), ".so .dylib") ||
             (version && !version[4 + strspn(version + 4, "0123456789.")])) &&
            !strstr(files.at[i], "/deps/lib") && stat(files.at[i], &info) == 0 &&
            info.st_mtime != HL_LONG_AGO)
            hl_paths_add(arena, out, files.at[i]);
    }
    return ok;
}
