#include "pgo/adoption.h"

#include "exec/words.h"
#include "pgo/tools.h"

enum { MISSING_PROFILE_SINCE = 9 }; /* The release of gcc that brought that warning. */

/* By the folder in which the program was built. What a configure script wrote is not for editing.
 */
static hl_build_system system_of(const hl_project *project, const hl_build *build)
{
    hl_arena *arena = project->arena;
    for (const char *folder = build->binary; strcmp(folder, build->tree) != 0;) {
        folder = hl_path_parent(arena, folder);
        if (hl_is_build_folder(arena, folder))
            return hl_folder_has(arena, folder, "CMakeCache.txt") ? HL_CMAKE : HL_MESON;
    }
    bool has_makefile = hl_folder_has(arena, project->root, "Makefile") ||
                        hl_folder_has(arena, project->root, "makefile") ||
                        hl_folder_has(arena, project->root, "GNUmakefile");
    return has_makefile && !hl_folder_has(arena, build->tree, "configure") ? HL_MAKE
                                                                           : HL_OTHER_SYSTEM;
}

static void excuse(hl_buf *flags, hl_str warning, hl_arena *arena)
{
    hl_str flag = hl_str_printf(arena, " -Wno-error=%.*s", HL_STR_ARG(warning));
    if (!hl_str_contains(hl_buf_str(flags), flag))
        hl_buf_add(flags, flag);
}

/* hotlap's builds turn -Werror off, and the user's would fail on what a profile makes the compiler
 * say. Code that was not trained, which a configure step compiles too, draws a warning; and other
 * inlining can bring out ones that the baseline did not have. */
static const char *excused_warnings(const hl_adoption_request *request)
{
    hl_arena *arena = request->project->arena;
    hl_buf flags = {0};
    if (request->toolchain->kind == HL_CLANG)
        excuse(&flags, HL_S("backend-plugin"), arena);
    else if (request->toolchain->major >= MISSING_PROFILE_SINCE)
        excuse(&flags, HL_S("missing-profile"), arena);
    hl_str rest = request->optimised->log;
    for (size_t at; (at = hl_str_find(rest, HL_S(" [-W"))) != HL_NOWHERE;) {
        rest = hl_str_from(rest, at + 2);
        hl_str flag = {rest.ptr, strspn(rest.ptr, "-+W0123456789abcdefghijklmnopqrstuvwxyz")};
        char next = rest.ptr[flag.len];
        if ((next == ']' || (next == '=' && rest.ptr[flag.len + 1] == ']')) &&
            !hl_str_contains(request->baseline->log,
                             hl_str_printf(arena, "[%.*s", HL_STR_ARG(flag))))
            excuse(&flags, hl_str_from(flag, 2), arena);
    }
    return hl_str_from_buf(arena, &flags).ptr;
}

static hl_c_flags c_flags_of(const hl_adoption_request *request, hl_recipe recipe, const char *root)
{
    hl_arena *arena = request->project->arena;
    hl_build_flags flags = hl_toolchain_flags(request->toolchain, &recipe, root, arena);
    const char *compile = hl_cstr_printf(arena, "%s%s", flags.compile, excused_warnings(request));
    return (hl_c_flags){compile,
                        flags.link ? hl_cstr_printf(arena, "%s %s", compile, flags.link) : compile};
}

/* The profile goes beside the results, whose folder the next run replaces. */
static void plan_training(const hl_adoption_request *request, hl_adoption *out)
{
    const hl_project *project = request->project;
    hl_arena *arena = project->arena;
    hl_recipe recipe = request->recipe;
    recipe.profile = hl_cstr_printf(arena, "%s.profile", request->results);
    out->flags = c_flags_of(request, recipe, NULL);
    out->training_command =
        hl_cstr_printf(arena, "hotlap pgo train -o %s --binary %s",
                       hl_quoted(arena, recipe.profile), hl_quoted(arena, project->binary));
    for (size_t i = 0; i < request->training.len; i++)
        out->training_command = hl_cstr_printf(arena, "%s %s", out->training_command,
                                               hl_quoted(arena, request->training.at[i]));
    recipe.counts = "";
    out->training_flags = c_flags_of(request, recipe, NULL);
}

/* gcc names a profile's files after the objects' paths, and keys static functions by the sources'.
 * It takes the current folder from $PWD, links and all. */
static void adopt_for_c(const hl_adoption_request *request, hl_adoption *out)
{
    const hl_project *project = request->project;
    const hl_toolchain *toolchain = request->toolchain;
    out->system = system_of(project, request->optimised);
    out->cc = hl_driver_for(project->arena, toolchain->compiler, false);
    out->cxx = hl_driver_for(project->arena, toolchain->compiler, true);
    out->is_compiler_chosen = project->compiler;
    out->ar = request->recipe.lto ? toolchain->ar : NULL;
    out->ranlib = request->recipe.lto ? toolchain->ranlib : NULL;
    bool is_tied =
        toolchain->kind == HL_GCC && (request->optimised->calls.has_absolute_paths ||
                                      !toolchain->has_relative_profile || project->typed_root);
    if (is_tied && !project->site.is_in_place) {
        plan_training(request, out);
        return;
    }
    out->flags = c_flags_of(request, request->recipe, project->root);
    if (is_tied)
        out->only_folder = project->typed_root ? project->typed_root : project->root;
}

hl_adoption hl_adoption_of(const hl_adoption_request *request)
{
    hl_arena *arena = request->project->arena;
    hl_adoption result = {request->toolchain->kind};
    if (result.toolchain == HL_GO) {
        result.go_flags = hl_go_flags(arena, request->project->go_flags, request->recipe.profile);
    } else if (result.toolchain == HL_RUSTC) {
        hl_build_flags flags =
            hl_toolchain_flags(request->toolchain, &request->recipe, NULL, arena);
        result.variable = flags.variable;
        result.rustflags = request->optimised->calls.rustflags;
        for (const char *const *word = hl_words_of(arena, flags.rust); *word; word++)
            result.rustflags =
                hl_str_printf(arena, "%.*s%s\n", HL_STR_ARG(result.rustflags), *word);
    } else {
        adopt_for_c(request, &result);
    }
    return result;
}
