#include "pgo/project.h"

#include <stdio.h>
#include <unistd.h>

#include "exec/process.h"
#include "pgo/mirror_built.h"
#include "pgo/program.h"
#include "pgo/reconfigure.h"
#include "pgo/tools.h"
#include "pgo/tree_copy.h"

#ifdef __APPLE__
#define LIBRARY_PATH "DYLD_LIBRARY_PATH"
#else
#define LIBRARY_PATH "LD_LIBRARY_PATH"
#endif

enum { GRACE_MS = 2000 };

static bool choose_binary(hl_project *project, const char *binary, hl_error *err)
{
    hl_arena *arena = project->arena;
    /* A link on the way, such as to a build folder on another disk, leads to a copy too. */
    const char *real = project->site.binary = hl_path_as_named(arena, binary);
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
    return true;
}

/* What the user made writable is not copied either, or the writes would not reach it. */
static bool choose_links(hl_project *project, hl_error *err)
{
    hl_arena *arena = project->arena;
    hl_texts writable = project->enclosure.writable;
    for (size_t i = 0; i < project->linked.len; i++) {
        const char *path = hl_path_as_named(arena, project->linked.at[i]);
        hl_paths_add(arena, &project->site.linked, path);
        if (access(path, F_OK) != 0 || !hl_path_is_within(path, project->root) ||
            hl_path_is_within(hl_path_join(arena, project->root, project->binary), path))
            return hl_fail(err, HL_ERR_USAGE,
                           "--link: %s must be in the project, and must not hold --binary",
                           project->linked.at[i]);
    }
    for (size_t i = 0; i < writable.len; i++) {
        const char *path = hl_path_absolute(arena, writable.at[i]);
        if (!hl_path_is_within(project->root, path) &&
            !hl_path_is_within(project->site.binary, path))
            hl_paths_add(arena, &project->site.linked, path);
    }
    return true;
}

bool hl_project_open(hl_project *project, const char *binary, hl_error *err)
{
    hl_arena *arena = project->arena;
    project->root = project->site.root = hl_path_absolute(arena, ".");
    const char *typed = getenv("PWD");
    if (typed && typed[0] == '/' && strcmp(typed, project->root) != 0 &&
        strcmp(hl_path_absolute(arena, typed), project->root) == 0)
        project->typed_root = typed;
    if (!choose_binary(project, binary, err) || !choose_links(project, err) ||
        !hl_temp_folder(&project->temp, err))
        return false;
    project->work = project->site.work = hl_path_absolute(arena, hl_temp_path(project->temp));
    project->site.mirror = hl_path_join(arena, project->work, "0");
    bool ok = hl_enclosure_open(&project->enclosure, project->root, project->work, err);
    project->site.originals = project->enclosure.originals;
    project->site.is_in_place = project->enclosure.method == HL_CONFINE_MOUNTS;
    return ok;
}

void hl_project_close(hl_project *project)
{
    hl_enclosure_close(&project->enclosure);
    hl_temp_remove(project->temp);
    project->temp = NULL;
}

static const char *tree_in(const hl_project *project, const char *mirror)
{
    return hl_cstr_printf(project->arena, "%s%s", mirror, project->root);
}

const char *hl_project_top(const hl_project *project)
{
    return project->site.is_in_place ? project->root : tree_in(project, project->site.mirror);
}

/* For a copy that is not in place: `line` with `copy` wherever it names the project's path. */
static const char *moved_to(const hl_project *project, const char *line, const char *copy)
{
    if (project->typed_root)
        line = hl_with_path(project->arena, line, project->typed_root, project->root);
    return hl_with_path(project->arena, line, project->root, copy);
}

static const char *command_at_site(const hl_project *project)
{
    const char *line = project->site.is_in_place
                           ? project->command
                           : moved_to(project, project->command, hl_project_top(project));
    return project->configure
               ? hl_cstr_printf(project->arena, "%s || exit\n%s", project->configure, line)
               : line;
}

static const char *cure_for(const hl_project *project, hl_str log)
{
    if (hl_str_contains(log, HL_S("libclang_rt.profile")))
        return "install clang's runtime libraries (Debian: libclang-rt-N-dev for clang-N)";
    if (hl_str_contains(log, HL_S("flag -pgo")) || hl_str_contains(log, HL_S("not defined: -pgo")))
        return "PGO needs Go 1.21 or later";
    if (hl_str_contains(log, HL_S("profile format version")))
        return "that is a version mismatch: merge the profile with the compiler's own "
               "llvm-profdata";
    return project->shows_output ? NULL : "--show-output shows all of it";
}

/* The cure is kept whole, at the cost of the end of a long message. */
static bool fail_with_cure(const char *cure, hl_error *err)
{
    size_t room = sizeof err->message - HL_MIN(sizeof err->message, hl_str_of(cure).len + 3);
    return cure && hl_fail(err, err->kind, "%.*s; %s", (int)room, err->message, cure);
}

bool hl_project_explain(const hl_project *project, const hl_build *build, hl_error *err)
{
    return fail_with_cure(hl_enclosure_refusal(&project->enclosure, build->confinement, build->tree,
                                               hl_str_of(err->message), true),
                          err);
}

static bool prepare_environment(hl_project *project, const hl_build_flags *flags, const char *shims,
                                const char *const **out, hl_error *err)
{
    hl_arena *arena = project->arena;
    hl_paths changes = {0};
    hl_paths_add_all(arena, &changes, hl_git_variables);
    /* Programs that the build itself runs must not train. */
    hl_paths_add(arena, &changes,
                 hl_cstr_printf(arena, "LLVM_PROFILE_FILE=%s/unused/%%m.profraw", project->work));
    hl_paths_add(arena, &changes, hl_cstr_printf(arena, "GCOV_PREFIX=%s/unused", project->work));
    hl_paths_add(arena, &changes, "LANGUAGE=en"); /* Its warnings and errors are read. */
    hl_paths_add(arena, &changes, "CARGO_TARGET_DIR");
    if (project->copied.has_go && !project->go_flags)
        project->go_flags = hl_go_setting(arena, "GOFLAGS").ptr;
    if (flags->go_profile)
        hl_paths_add(arena, &changes,
                     hl_cstr_printf(arena, "GOFLAGS=%s%s",
                                    flags->go_is_dynamic ? "-ldflags=-linkmode=external " : "",
                                    hl_go_flags(arena, project->go_flags, flags->go_profile)));
    hl_shim_request request = {shims, project->compiler, hl_project_top(project), flags};
    bool ok = hl_shims_write(&request, arena, &changes, err);
    *out = hl_environment_with(arena, changes.at);
    return ok;
}

static bool run_command(hl_project *project, const char *title, const hl_build_flags *flags,
                        hl_build *out, hl_error *err)
{
    hl_arena *arena = project->arena;
    const char *shims = hl_path_join(arena, project->work, "bin");
    hl_buf log = {0};
    hl_process_request request = {
        (const char *[]){"/bin/sh", "-c", command_at_site(project), NULL},
        .observer = project->observer,
        .activity = title,
        .echoes = project->shows_output,
        .name = title,
        .folder = tree_in(project, project->site.mirror),
        .output = &log,
        .errors = &log,
        .grace_ms = GRACE_MS,
    };
    if (!prepare_environment(project, flags, shims, &request.environment, err) ||
        !hl_enclosure_confine(&project->enclosure, &project->copied, project->site.mirror,
                              &request.confinement, err))
        return false;
    bool ok = hl_process_run(&request, err);
    out->log = hl_str_copy(arena, hl_buf_str(&log));
    out->calls = hl_shims_read(shims, arena);
    hl_buf_free(&log);
    const char *refusal = hl_enclosure_refusal(&project->enclosure, request.confinement,
                                               request.folder, out->log, !ok);
    if (ok && refusal && !project->builds)
        hl_notify(project->observer, HL_NOTICE_DAMAGE, "%s went on, but %s", title, refusal);
    return ok || fail_with_cure(refusal ? refusal : cure_for(project, out->log), err);
}

/* The trees' paths are equally long, since the size of the environment can move a timing. */
static void choose_place(hl_project *project, hl_build *out)
{
    out->mirror =
        hl_cstr_printf(project->arena, "%s/%c", project->work, (char)('a' + project->builds++));
    out->tree = tree_in(project, out->mirror);
    out->binary = hl_path_join(project->arena, out->tree, project->binary);
}

static bool take_stock(hl_project *project, hl_build *build, hl_error *err)
{
    hl_paths libraries = {0};
    bool ok = hl_list_built_libraries(build->mirror, project->arena, &libraries, err);
    build->has_libraries = libraries.len > 0;
    build->digest = hl_file_digest(build->binary);
    for (size_t i = 0; i < libraries.len; i++)
        build->digest += hl_file_digest(libraries.at[i]);
    return ok && hl_enclosure_confine(&project->enclosure, &project->copied, build->mirror,
                                      &build->confinement, err);
}

const char *hl_library_path(hl_arena *arena, const char *folder, const char *seen_as)
{
    hl_paths libraries = {0};
    hl_buf list = {0};
    hl_list_built_libraries(folder, arena, &libraries, HL_UNREPORTED);
    for (size_t i = 0; i < libraries.len; i++) {
        hl_str entry = hl_str_printf(arena, "%s%s:", seen_as,
                                     hl_path_parent(arena, libraries.at[i]) + strlen(folder));
        if (!hl_str_contains(hl_buf_str(&list), entry))
            hl_buf_add(&list, entry);
    }
    hl_str others = hl_str_of(getenv(LIBRARY_PATH));
    if (!list.len)
        return NULL;
    hl_buf_add(&list, others);
    list.len -= !others.len; /* The last colon. */
    return hl_cstr_printf(arena, LIBRARY_PATH "=%s", hl_str_from_buf(arena, &list).ptr);
}

static bool copy_and_build(hl_project *project, const char *title, const hl_build_flags *flags,
                           hl_build *out, hl_error *err)
{
    hl_progress(project->observer, "copying the project", 0, 0);
    return hl_remove_tree(project->site.mirror, err) &&
           hl_mirror_make(&project->site, project->arena, &project->copied, err) &&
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
    if (!folder)
        return false;
    hl_reconfiguration step = hl_reconfiguration_of(
        project->root, folder, hl_project_top(project),
        hl_path_join(project->arena, project->work, "options"), project->arena);
    if (!step.command)
        return false;
    project->configure = step.command;
    project->compiler = project->compiler ? project->compiler : step.compiler;
    return true;
}

bool hl_project_build(hl_project *project, const char *title, const hl_build_flags *flags,
                      hl_build *out, hl_error *err)
{
    const char *site = project->site.mirror;
    *out = (hl_build){0};
    uint64_t before = hl_file_digest(project->site.binary);
    bool ok = copy_and_build(project, title, flags, out, err) ||
              (add_configure_step(project) && copy_and_build(project, title, flags, out, err));
    /* Unconfined, or through a server that runs outside, such as Docker's. */
    if (hl_file_digest(project->site.binary) != before)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s ran in a copy, but has changed your own %s; make the build use relative "
                       "paths and no server, and rebuild yours",
                       title, project->site.binary);
    if (!ok || !hl_mirror_settle_links(&project->site, &project->copied, err))
        return false;
    choose_place(project, out);
    if (rename(site, out->mirror) != 0)
        return hl_fail_errno(err, "cannot move %s", site);
    if (!hl_is_program(out->binary))
        return hl_fail(err, HL_ERR_INPUT,
                       "%s made no program %s; name the one that it makes with --binary", title,
                       project->binary);
    if (!hl_path_is_within(hl_path_absolute(project->arena, out->binary), out->mirror))
        return hl_fail(err, HL_ERR_INPUT,
                       "after %s, %s leads to %s, which is outside the project; make the build "
                       "copy the program there",
                       title, project->binary, hl_path_absolute(project->arena, out->binary));
    /* A program may look for its data where it was built, but must not find another's libraries. */
    return take_stock(project, out, err) && (project->site.is_in_place || out->has_libraries ||
                                             hl_make_link(out->mirror, site, err));
}

bool hl_project_twin(hl_project *project, const hl_build *build, hl_build *out, hl_error *err)
{
    *out = (hl_build){0};
    choose_place(project, out);
    return hl_copy(build->mirror, out->mirror, err) && hl_remove_tree(out->binary, err) &&
           take_stock(project, out, err);
}

bool hl_project_extract(const hl_project *project, const hl_build *build, const char *place,
                        hl_error *err)
{
    hl_mirror_request source = project->site;
    source.mirror = build->mirror;
    return hl_mirror_extract(&source, place, err);
}

void hl_build_discard(const hl_build *build)
{
    if (build->mirror)
        hl_remove_tree(build->mirror, HL_UNREPORTED);
}

static bool changes_folder(const char *line)
{
    for (size_t length; *line; line += length) {
        length = HL_MAX(strcspn(line, HL_BETWEEN_WORDS), 1);
        if (hl_str_eq((hl_str){line, length}, HL_S("cd")))
            return true;
    }
    return false;
}

hl_workload *hl_project_workloads(const hl_project *project, const hl_build *build,
                                  hl_texts commands)
{
    hl_arena *arena = project->arena;
    const char *tree = hl_confinement_inner_path(build->confinement, build->tree);
    bool is_in_place = tree != build->tree;
    hl_paths changes = {0};
    hl_paths_add_all(arena, &changes, hl_git_variables);
    if (build->has_libraries)
        hl_paths_add(arena, &changes,
                     hl_library_path(arena, build->mirror, is_in_place ? "" : build->mirror));
    hl_workload *workloads = HL_ARENA_NEW(arena, hl_workload, commands.len);
    for (size_t i = 0; i < commands.len; i++) {
        const char *line = commands.at[i];
        /* Where they can be, paths are the same for every build: programs print them. */
        const char *top = changes_folder(line) ? tree : ".";
        workloads[i] = (hl_workload){line, is_in_place ? line : moved_to(project, line, top),
                                     .folder = build->tree, .environment = changes.at,
                                     .confinement = build->confinement};
        hl_workload_bind(&workloads[i], hl_path_join(arena, top, project->binary), arena,
                         HL_UNREPORTED);
    }
    return workloads;
}
