#include "pgo/gcda.h"

#include <unistd.h>

#include "exec/process.h"
#include "io/temp.h"

static bool copy_file(hl_arena *arena, const char *from, const char *to, hl_error *err)
{
    HL_AUTO(hl_mapped) bytes = {0};
    return hl_make_folders(hl_path_parent(arena, to), err) && hl_map_file(from, &bytes, err) &&
           hl_write_file(to, bytes, err);
}

/* `path` is where the program would have written. gcc puts the folder of its flag in front of
 * either the object's absolute path, or that path spelt with # for /. */
static const char *place_of(hl_arena *arena, const char *path, const char *root)
{
    const char *name = hl_str_basename(hl_str_of(path)).ptr;
    const char *real = root ? hl_path_absolute(arena, path) : path;
    if (root && hl_path_is_within(real, root))
        return real + strlen(root) + 1;
    return strchr(name, '#') ? name : path + 1;
}

bool hl_gcda_gather(const hl_paths *files, const char *prefix, const char *root, const char *folder,
                    hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    bool ok = true;
    root = root ? hl_path_absolute(&arena, root) : NULL;
    for (size_t i = 0; ok && i < files->len; i++) {
        const char *place = place_of(&arena, files->at[i] + strlen(prefix), root);
        ok = copy_file(&arena, files->at[i], hl_path_join(&arena, folder, place), err);
    }
    return ok;
}

/* A build with a bare -fprofile-generate writes beside its objects, but -fprofile-use=FOLDER looks
 * for the spelling with #, unless the object was named by its absolute path. A link serves both. */
static void add_other_spelling(hl_arena *arena, const char *folder, const char *place)
{
    char *link = (char *)hl_cstr_printf(arena, "%s/#%s", folder, place);
    for (char *at = link + strlen(folder) + 1; *at; at++)
        if (*at == '/')
            *at = '#';
    if (symlink(place, link) != 0)
        return; /* Too long for a name, so gcc cannot ask for it either. */
}

/* Leaves out the links, which gcov-tool would take for more objects. */
static bool copy_folder(hl_arena *arena, const char *from, const char *to, bool with_links,
                        hl_error *err)
{
    hl_paths files = {0};
    bool ok = hl_list_files(from, ".gcda", arena, &files, err);
    for (size_t i = 0; ok && i < files.len; i++) {
        const char *place = files.at[i] + strlen(from) + 1;
        ok = copy_file(arena, files.at[i], hl_path_join(arena, to, place), err);
        if (ok && with_links && strchr(place, '/'))
            add_other_spelling(arena, to, place);
    }
    return ok;
}

static bool add_to_sum(hl_arena *arena, const char *tool, hl_weighted_profile *sum,
                       hl_weighted_profile next, hl_error *err)
{
    const char *output = hl_cstr_printf(arena, "%s.sum", next.path);
    const char *weights = hl_cstr_printf(arena, "%u,%u", sum->weight, next.weight);
    hl_process_request request = {
        (const char *[]){tool, "merge", "-w", weights, "-o", output, sum->path, next.path, NULL},
        .environment =
            hl_environment_with(arena, (const char *[]){"GCOV_PREFIX", "LC_ALL=C", NULL}),
        .alarms = (const char *[]){"mismatch", "incorrect gcov version", NULL},
    };
    *sum = (hl_weighted_profile){output, 1};
    return hl_process_run(&request, err) ||
           hl_fail_within(err, "cannot merge gcc's profiles, which must all be from one build");
}

/* gcov-tool takes two folders at a time. */
bool hl_gcda_merge(const char *tool, const hl_weighted_profile *inputs, size_t count,
                   const char *output, hl_error *err)
{
    HL_AUTO(hl_temp) *scratch = NULL;
    if (!hl_temp_folder(&scratch, err))
        return false;
    HL_AUTO(hl_arena) arena = {0};
    const char *home = hl_path_absolute(&arena, hl_temp_path(scratch));
    hl_weighted_profile sum = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        hl_weighted_profile next = {hl_cstr_printf(&arena, "%s/%zu", home, i), inputs[i].weight};
        ok = copy_folder(&arena, inputs[i].path, next.path, false, err);
        if (i == 0)
            sum = next;
        else
            ok = ok && add_to_sum(&arena, tool, &sum, next, err);
    }
    return ok && sum.path && copy_folder(&arena, sum.path, output, true, err);
}
