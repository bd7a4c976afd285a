#include "pgo/project.h"

#include <stdio.h>
#include <unistd.h>

#include "exec/process.h"
#include "pgo/program.h"
#include "pgo/reconfigure.h"

#ifdef __APPLE__
#define LIBRARY_PATH "DYLD_LIBRARY_PATH"
#else
#define LIBRARY_PATH "LD_LIBRARY_PATH"
#endif

enum { GRACE_MS = 2000 };

bool hl_project_open(hl_project *project, const char *binary, hl_error *err)
{
    hl_arena *arena = project->arena;
    project->root = hl_path_absolute(arena, ".");
    /* A link on the way, such as to a build folder on another disk, is a folder in the copies. */
    const char *real = hl_path_as_named(arena, binary);
    while (strncmp(binary, "./", 2) == 0)
        binary += 2;
    bool is_below = binary[0] != '/' && !strstr(binary, "..");
    binary = is_below && !hl_path_is_within(real, project->root)
                 ? hl_path_join(arena, project->root, binary)
                 : real;
    if (strcmp(project->root, "/") == 0 || !hl_path_is_within(binary, project->root) ||
        hl_is_folder(binary))
        return hl_fail(err, HL_ERR_USAGE,
                       "--binary must be a file below the current folder, which is copied for each "
                       "build; run hotlap at the top of the project");
    project->binary = binary + strlen(project->root) + 1;
    if (!hl_temp_folder(&project->temp, err))
        return false;
    project->work = hl_path_absolute(arena, hl_temp_path(project->temp));
    project->site = hl_str_printf(arena, "%s/0/%s", project->work,
                                  hl_str_basename(hl_str_of(project->root)).ptr)
                        .ptr;
    return true;
}

void hl_project_close(hl_project *project)
{
    hl_temp_remove(project->temp);
    project->temp = NULL;
}

/* `line` with `copy` wherever it names the project by its absolute path. */
static const char *moved_to(const hl_project *project, const char *line, const char *copy)
{
    const char *as_typed = getenv("PWD");
    line = hl_with_path(project->arena, line, project->root, copy);
    bool is_root = as_typed && as_typed[0] == '/' &&
                   strcmp(hl_path_absolute(project->arena, as_typed), project->root) == 0;
    return is_root ? hl_with_path(project->arena, line, as_typed, copy) : line;
}

static const char *command_at_site(const hl_project *project)
{
    const char *line = moved_to(project, project->command, project->site);
    return project->configure
               ? hl_str_printf(project->arena, "%s || exit\n%s", project->configure, line).ptr
               : line;
}

static void add_cure(const hl_project *project, hl_str log, hl_error *err)
{
    hl_error cause = *err;
    if (hl_str_contains(log, HL_S("libclang_rt.profile")))
        hl_error_set(
            err, cause.kind,
            "%s; install clang's runtime libraries (Debian: libclang-rt-N-dev for clang-N)",
            cause.message);
    else if (hl_str_contains(log, HL_S("flag -pgo")) ||
             hl_str_contains(log, HL_S("not defined: -pgo")))
        hl_error_set(err, cause.kind, "%s; PGO needs Go 1.21 or later", cause.message);
    else if (hl_str_contains(log, HL_S("profile format version")))
        hl_error_set(err, cause.kind,
                     "%s; that is a version mismatch: merge the profile with the compiler's own "
                     "llvm-profdata",
                     cause.message);
    else if (hl_str_contains(log, HL_S("../")) && !project->builds)
        hl_error_set(err, cause.kind,
                     "%s; it ran in a copy of this folder, so if it needs files above that, run "
                     "hotlap from a folder that holds them too",
                     cause.message);
    else if (!project->shows_output)
        hl_error_set(err, cause.kind, "%s; --show-output shows all of it", cause.message);
}

static bool run_command(hl_project *project, const char *title, const hl_build_flags *flags,
                        hl_build *out, hl_error *err)
{
    hl_arena *arena = project->arena;
    const char *shims = hl_path_join(arena, project->work, "bin");
    hl_paths changes = {0};
    /* Programs that the build itself runs must not train. gcc's warnings are read, so in English.
     */
    HL_PUSH(changes,
            hl_str_printf(arena, "LLVM_PROFILE_FILE=%s/unused/%%m.profraw", project->work).ptr);
    HL_PUSH(changes, hl_str_printf(arena, "GCOV_PREFIX=%s/unused", project->work).ptr);
    HL_PUSH(changes, "LANGUAGE=en");
    HL_PUSH(changes, "CARGO_TARGET_DIR");
    bool ok = hl_shims_write(shims, project->compiler, flags, arena, &changes, err);
    HL_PUSH(changes, NULL);
    hl_buf log = {0};
    hl_process_request request = {
        (const char *[]){"/bin/sh", "-c", command_at_site(project), NULL},
        .observer = project->observer,
        .activity = title,
        .echoes = project->shows_output,
        .name = title,
        .folder = project->site,
        .environment = hl_environment_with(arena, changes.at),
        .output = &log,
        .errors = &log,
        .grace_ms = GRACE_MS,
    };
    if (ok && !hl_process_run(&request, err)) {
        add_cure(project, hl_buf_str(&log), err);
        ok = false;
    }
    out->log = hl_str_copy(arena, hl_buf_str(&log));
    out->calls = hl_shims_read(shims, arena);
    hl_buf_free(&log);
    free((void *)changes.at);
    return ok;
}

/* The trees' paths are equally long, since the size of the environment can move a timing. Beside
 * each is a link that leads above the project. */
static bool choose_place(hl_project *project, hl_build *out, hl_error *err)
{
    hl_arena *arena = project->arena;
    const char *folder =
        hl_str_printf(arena, "%s/%c", project->work, (char)('a' + project->builds++)).ptr;
    const char *link = hl_path_join(arena, folder, ".above");
    out->tree = hl_path_join(arena, folder, hl_str_basename(hl_str_of(project->root)).ptr);
    out->binary = hl_path_join(arena, out->tree, project->binary);
    return hl_make_folders(folder, err) &&
           (symlink(hl_path_parent(arena, project->root), link) == 0 ||
            hl_fail_errno(err, "cannot make the link %s", link));
}

static bool find_libraries(const hl_project *project, hl_build *build, hl_error *err)
{
    hl_paths libraries = {0};
    hl_buf folders = {0};
    bool ok = hl_list_built_libraries(build->tree, project->arena, &libraries, err);
    build->digest = hl_file_digest(build->binary);
    /* Cargo's are the compiler's plugins. */
    for (size_t i = 0; i < libraries.len && !strstr(libraries.at[i], "/deps/lib"); i++) {
        hl_str folder =
            hl_str_printf(project->arena, "%s:", hl_path_parent(project->arena, libraries.at[i]));
        build->digest += hl_file_digest(libraries.at[i]);
        if (!hl_str_contains(hl_buf_str(&folders), folder))
            hl_buf_add(&folders, folder);
    }
    const char *others = getenv(LIBRARY_PATH);
    if (folders.len)
        build->library_path = hl_str_printf(project->arena, LIBRARY_PATH "=%.*s%s",
                                            (int)folders.len - !(others && others[0]), folders.ptr,
                                            others ? others : "")
                                  .ptr;
    hl_buf_free(&folders);
    free((void *)libraries.at);
    return ok;
}

static bool copy_and_build(hl_project *project, const char *title, const hl_build_flags *flags,
                           hl_build *out, hl_error *err)
{
    const char *old_binary = hl_path_join(project->arena, project->root, project->binary);
    hl_copy_request copy = {project->root, project->site,
                            (const char *[]){project->work, old_binary, NULL}, true,
                            project->linked};
    hl_progress(project->observer, "copying the project", 0, 0);
    return hl_remove_tree(project->site, err) &&
           hl_copy_tree(&copy, project->arena, &project->copied, err) &&
           run_command(project, title, flags, out, err);
}

/* The one nearest to the program, else any; from the root. */
static const char *configured_folder(const hl_project *project)
{
    for (const char *folder = project->binary; strcmp(folder, ".") != 0;) {
        folder = hl_path_parent(project->arena, folder);
        if (hl_is_build_folder(project->arena, hl_path_join(project->arena, project->root, folder)))
            return folder;
    }
    return project->copied.build_folder;
}

/* After a first failure: the command may count on a folder that the user configured. */
static bool add_configure_step(hl_project *project)
{
    const char *folder = project->builds ? NULL : configured_folder(project);
    hl_reconfiguration step;
    hl_error ignored;
    if (!folder ||
        !hl_reconfiguration_of(project->root, folder, project->site,
                               hl_path_join(project->arena, project->work, "options"),
                               project->arena, &step, &ignored) ||
        !step.command)
        return false;
    project->configure = step.command;
    project->compiler = project->compiler ? project->compiler : step.compiler;
    return true;
}

bool hl_project_build(hl_project *project, const char *title, const hl_build_flags *flags,
                      hl_build *out, hl_error *err)
{
    hl_arena *arena = project->arena;
    *out = (hl_build){0};
    const char *own = hl_path_join(arena, project->root, project->binary);
    uint64_t before = hl_file_digest(own);
    bool ok = copy_and_build(project, title, flags, out, err) ||
              (add_configure_step(project) && copy_and_build(project, title, flags, out, err));
    if (hl_file_digest(own) != before)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s ran in a copy, but has changed your own %s; make the build use relative "
                       "paths, and rebuild yours",
                       title, own);
    if (!ok || !choose_place(project, out, err))
        return false;
    if (!hl_is_program(hl_path_join(arena, project->site, project->binary)))
        return hl_fail(err, HL_ERR_INPUT,
                       "%s made no program %s; name the one that it makes with --binary", title,
                       project->binary);
    if (rename(project->site, out->tree) != 0)
        return hl_fail_errno(err, "cannot move %s", project->site);
    /* A program may look for its data where it was built, but must not find another's libraries. */
    return find_libraries(project, out, err) &&
           (out->library_path || symlink(out->tree, project->site) == 0 ||
            hl_fail_errno(err, "cannot make the link %s", project->site));
}

bool hl_project_twin(hl_project *project, const hl_build *build, hl_build *out, hl_error *err)
{
    hl_copy_result unused;
    *out = (hl_build){0};
    return choose_place(project, out, err) &&
           hl_copy_tree(
               &(hl_copy_request){build->tree, out->tree, (const char *[]){build->binary, NULL}},
               project->arena, &unused, err) &&
           find_libraries(project, out, err);
}

void hl_build_discard(const hl_build *build)
{
    hl_error ignored;
    if (build->tree)
        hl_remove_tree(build->tree, &ignored);
}

/* Where the command's first `cd` is, or its length. */
static size_t first_move(const char *line)
{
    size_t at = 0;
    for (size_t length; line[at]; at += length) {
        length = HL_MAX(strcspn(line + at, HL_BETWEEN_WORDS), 1);
        if (hl_str_eq((hl_str){line + at, length}, HL_S("cd")))
            break;
    }
    return at;
}

/* A path that leaves the project must lead from the copy to the same place. */
static const char *with_outer_paths(const hl_project *project, const char *line)
{
    hl_arena *arena = project->arena;
    hl_buf text = {0};
    for (const char *move = line + first_move(line); *line;) {
        size_t length = HL_MAX(strcspn(line, HL_BETWEEN_WORDS), 1);
        hl_str word = {line, length};
        if (hl_str_starts(word, HL_S("../")) && line < move) {
            hl_buf_add_text(&text, "../.above/");
            word = hl_str_from(word, 3);
        }
        hl_buf_add(&text, word);
        line += length;
    }
    const char *result = hl_str_copy(arena, hl_buf_str(&text)).ptr;
    hl_buf_free(&text);
    return result;
}

hl_workload *hl_project_workloads(const hl_project *project, const hl_build *build,
                                  hl_texts commands)
{
    hl_arena *arena = project->arena;
    hl_workload *workloads = HL_ARENA_NEW(arena, hl_workload, commands.len);
    const char **environment = HL_ARENA_NEW(arena, const char *, 2);
    environment[0] = build->library_path;
    for (size_t i = 0; i < commands.len; i++) {
        const char *line = hl_with_path(arena, commands.at[i],
                                        hl_path_join(arena, project->root, project->binary), "{}");
        /* Where they can be, paths are the same for every build: programs print them. */
        const char *top = line[first_move(line)] ? build->tree : ".";
        workloads[i] =
            (hl_workload){commands.at[i], moved_to(project, with_outer_paths(project, line), top),
                          .folder = build->tree, .environment = environment};
        const char *binary = hl_path_join(arena, top, project->binary);
        hl_error unused;
        hl_workload_bind(&workloads[i], binary, arena, &unused);
    }
    return workloads;
}
