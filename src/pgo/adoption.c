#include "pgo/adoption.h"

#include "exec/words.h"
#include "pgo/tools.h"

enum { MISSING_PROFILE_SINCE = 9 }; /* The release of gcc that brought that warning. */

/* By the folder in which the program was built. What a configure script wrote is not for editing.
 */
static void find_system(const hl_project *project, const hl_build *build, hl_adoption *out)
{
    hl_arena *arena = project->arena;
    for (const char *folder = build->binary; strcmp(folder, build->tree) != 0;) {
        folder = hl_path_parent(arena, folder);
        if (hl_is_build_folder(arena, folder)) {
            const char *below = folder + strlen(build->tree);
            out->system = hl_folder_has(arena, folder, "CMakeCache.txt") ? HL_CMAKE : HL_MESON;
            out->build_folder = below[0] ? below + 1 : ".";
            return;
        }
    }
    bool has_makefile = hl_folder_has(arena, project->root, "Makefile") ||
                        hl_folder_has(arena, project->root, "makefile") ||
                        hl_folder_has(arena, project->root, "GNUmakefile");
    if (has_makefile && !hl_folder_has(arena, build->tree, "configure"))
        out->system = HL_MAKE;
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

/* Steps that use `profile` in a tree whose top is `root`. */
static hl_adoption_steps using(const hl_adoption_request *request, const char *profile,
                               const char *root)
{
    hl_recipe recipe = request->recipe;
    recipe.profile = profile;
    return (hl_adoption_steps){c_flags_of(request, recipe, root)};
}

/* Steps that first make `profile`, which is at the path `output` for someone in the project. */
static hl_adoption_steps training(const hl_adoption_request *request, const char *profile,
                                  const char *output)
{
    hl_arena *arena = request->project->arena;
    hl_adoption_steps steps = using(request, profile, NULL);
    steps.training_command =
        hl_cstr_printf(arena, "hotlap pgo train -o %s --binary %s", hl_quoted(arena, output),
                       hl_quoted(arena, request->project->binary));
    for (size_t i = 0; i < request->training.len; i++)
        steps.training_command = hl_cstr_printf(arena, "%s %s", steps.training_command,
                                                hl_quoted(arena, request->training.at[i]));
    hl_recipe recipe = request->recipe;
    recipe.counts = "";
    steps.training_flags = c_flags_of(request, recipe, NULL);
    return steps;
}

/* gcc names a profile's files after the objects' paths, and keys static functions by the sources'.
 * It takes the current folder from $PWD, links and all. */
static void adopt_for_c(const hl_adoption_request *request, const char *copy, hl_adoption *out)
{
    const hl_project *project = request->project;
    const hl_toolchain *toolchain = request->toolchain;
    hl_arena *arena = project->arena;
    find_system(project, request->optimised, out);
    out->cc = hl_driver_for(arena, toolchain->compiler, false);
    out->cxx = hl_driver_for(arena, toolchain->compiler, true);
    out->is_compiler_chosen = project->compiler;
    out->ar = request->recipe.lto ? toolchain->ar : NULL;
    out->ranlib = request->recipe.lto ? toolchain->ranlib : NULL;

    bool is_gcc = toolchain->kind == HL_GCC;
    bool is_tied = is_gcc && (request->optimised->calls.has_absolute_paths ||
                              !toolchain->has_relative_profile);
    /* Beside the results, whose folder the next run replaces. */
    const char *beside = hl_cstr_printf(arena, "%s.profile", request->results);
    out->here = (is_tied || (is_gcc && project->typed_root)) && !project->site.is_in_place
                    ? training(request, beside, beside)
                    : using(request, out->profile, project->root);

    /* A build file further down cannot name the top, from which gcc's files are named. */
    const char *top_file = out->system == HL_CMAKE ? "CMakeLists.txt" : "meson.build";
    is_tied |= is_gcc && out->build_folder && !hl_folder_has(arena, project->root, top_file);
    const char *output = out->build_folder
                             ? hl_path_join(arena, out->build_folder, out->profile_name)
                             : out->profile_name;
    out->anywhere =
        is_tied ? training(request, copy, output) : using(request, copy, HL_PROFILE_HOME);
}

static hl_str rustflags_of(const hl_adoption_request *request, const char *profile,
                           hl_adoption *out)
{
    hl_arena *arena = request->project->arena;
    hl_recipe recipe = request->recipe;
    recipe.profile = profile;
    hl_build_flags flags = hl_toolchain_flags(request->toolchain, &recipe, NULL, arena);
    out->variable = flags.variable;
    hl_str all = request->optimised->calls.rustflags;
    for (const char *const *word = hl_words_of(arena, flags.rust); *word; word++)
        all = hl_str_printf(arena, "%.*s%s%s", HL_STR_ARG(all), *word, word[1] ? "\n" : "");
    return all;
}

hl_adoption hl_adoption_of(const hl_adoption_request *request)
{
    static const char *const names[] = {[HL_CLANG] = "pgo.profdata",
                                        [HL_GCC] = "pgo-profile",
                                        [HL_RUSTC] = "pgo.profdata",
                                        [HL_GO] = "default.pgo"};
    hl_arena *arena = request->project->arena;
    hl_adoption result = {
        request->toolchain->kind,
        .is_in_git = hl_nearest_folder_with(arena, request->project->root, ".git") != NULL,
        .profile = request->recipe.profile, .profile_name = names[request->toolchain->kind]};
    const char *copy = hl_path_join(arena, HL_PROFILE_HOME, result.profile_name);
    if (result.toolchain == HL_GO) {
        result.go_flags = hl_go_flags(arena, request->project->go_flags, result.profile);
    } else if (result.toolchain == HL_RUSTC) {
        result.here.rustflags = rustflags_of(request, result.profile, &result);
        result.anywhere.rustflags = rustflags_of(request, copy, &result);
    } else {
        adopt_for_c(request, copy, &result);
    }
    return result;
}
