#include "measure/revisions.h"

#include <unistd.h>

#include "exec/process.h"
#include "exec/words.h"
#include "measure/python_installs.h"
#include "measure/scripts.h"

#define WORKING_TREE "."

static bool git(hl_revisions *revisions, const char *const *words, hl_error *err)
{
    /* Killed halfway, git would leave its record of a worktree behind. */
    hl_launch_request request = {.output = HL_OUTPUT_KEPT, .shielded = true};
    hl_launch_result result;
    return (hl_checkout_command(&revisions->checkout, words, &request.argv, &request.environment,
                                err) &&
            hl_launch(revisions->launcher, &request, &result, err)) ||
           hl_fail_within(err, "git %s", words[0]);
}

static bool is_working_tree(const hl_revisions *revisions, size_t side)
{
    return strcmp(revisions->names[side], WORKING_TREE) == 0;
}

static const char *name_of(const hl_revisions *revisions, size_t side)
{
    if (!is_working_tree(revisions, side))
        return revisions->names[side];
    return revisions->checkout.next_commit ? "staged" : "working tree";
}

/* Sets `patch` to the uncommitted changes, if they bear on the comparison. */
static bool resolve(hl_revisions *revisions, const char **commits, hl_buf *patch, hl_error *err)
{
    const hl_checkout *checkout = &revisions->checkout;
    const char **names = revisions->names;
    for (size_t side = 0; side < 2; side++)
        if (!hl_checkout_commit(checkout, is_working_tree(revisions, side) ? "HEAD" : names[side],
                                &commits[side], err))
            return false;
    if (revisions->keep_in)
        return true;
    const char *head = "";
    hl_error is_unborn;
    hl_checkout_commit(checkout, "HEAD", &head, &is_unborn);
    bool is_head[] = {strcmp(commits[0], head) == 0, strcmp(commits[1], head) == 0};
    if ((is_head[0] || is_head[1]) &&
        !(checkout->next_commit ? hl_checkout_staged(checkout, patch, err)
                                : hl_checkout_changes(checkout, NULL, patch, err)))
        return false;
    if (!patch->len || is_working_tree(revisions, 0) || is_working_tree(revisions, 1))
        return true;
    size_t current = is_head[1] && !(is_head[0] && strcmp(names[0], "HEAD") == 0);
    /* One name twice is a test of the noise. Two names for one commit expect a difference. */
    if (is_head[0] && is_head[1] && strcmp(names[0], names[1]) != 0) {
        hl_notify(revisions->observer, HL_NOTICE_CHOICE,
                  "%s and %s are the same commit, so the working tree with its uncommitted changes "
                  "stands for %s",
                  names[0], names[1], names[current]);
        names[current] = WORKING_TREE;
    } else {
        current = is_head[1];
        revisions->caveat = hl_cstr_printf(
            &revisions->arena,
            "%s is measured without your uncommitted changes; to measure them, give "
            "--git %s %s",
            names[current], current ? names[0] : WORKING_TREE, current ? WORKING_TREE : names[1]);
        hl_notify(revisions->observer, HL_NOTICE_DOUBT, "%s", revisions->caveat);
    }
    return true;
}

static bool apply(hl_revisions *revisions, size_t side, hl_str patch, hl_error *err)
{
    hl_arena *arena = &revisions->arena;
    hl_launch_request request = {
        .environment = hl_environment_with(arena, hl_git_variables),
        .folder = revisions->roots[side],
        .input = hl_path_join(arena, hl_temp_path(revisions->temp), "patch"),
        .output = HL_OUTPUT_KEPT,
    };
    hl_launch_result result;
    return (hl_write_file(request.input, patch, err) &&
            hl_argv_of(NULL, "git apply --whitespace=nowarn", arena, &request.argv, err) &&
            hl_launch(revisions->launcher, &request, &result, err)) ||
           hl_fail_within(err, "copying the uncommitted changes");
}

/* It exists once a kept worktree has been built, and has passed every check. */
static const char *mark_of(hl_revisions *revisions, size_t side)
{
    return hl_cstr_printf(&revisions->arena, "%s/.git/hotlap-built", revisions->roots[side]);
}

static bool add_kept(hl_revisions *revisions, size_t side, const char *commit, hl_error *err)
{
    const char *root = hl_cstr_printf(&revisions->arena, "%s/%.12s", revisions->keep_in, commit);
    revisions->roots[side] = revisions->paths.roots[side] = root;
    revisions->was_built[side] = access(mark_of(revisions, side), F_OK) == 0;
    revisions->builds += !revisions->was_built[side];
    return revisions->was_built[side] ||
           (hl_remove_tree(root, err) &&
            hl_checkout_add_unlisted(&revisions->checkout, root, commit, err));
}

static bool add_temporary(hl_revisions *revisions, size_t side, const char *commit, hl_error *err)
{
    hl_arena *arena = &revisions->arena;
    const char *temp = hl_path_absolute(arena, hl_temp_path(revisions->temp));
    const char *root = hl_cstr_printf(arena, "%s/%zu", temp, side + 1);
    bool ok =
        git(revisions, (const char *[]){"worktree", "add", "--detach", root, commit, NULL}, err);
    if (access(root, F_OK) == 0)
        revisions->roots[side] = revisions->paths.roots[side] = root;
    return ok;
}

/* The worktrees' paths are of one length, since even that can move a program's data. */
static bool check_out(hl_revisions *revisions, size_t side, const char *commit, hl_str patch,
                      hl_error *err)
{
    hl_arena *arena = &revisions->arena;
    if (!(revisions->keep_in ? add_kept : add_temporary)(revisions, side, commit, err) ||
        (patch.len && is_working_tree(revisions, side) && !apply(revisions, side, patch, err)))
        return false;
    const char *prefix = revisions->checkout.prefix;
    revisions->folders[side] =
        hl_path_as_named(arena, hl_path_join(arena, revisions->roots[side], prefix));
    return hl_is_folder(revisions->folders[side]) ||
           hl_fail(err, HL_ERR_INPUT, "%s has no folder %s", name_of(revisions, side), prefix);
}

static bool check_out_both(hl_revisions *revisions, hl_error *err)
{
    const char *commits[2] = {0};
    HL_AUTO(hl_buf) patch = {0};
    bool ok = hl_checkout_find(NULL, &revisions->arena, &revisions->checkout, err) &&
              resolve(revisions, commits, &patch, err) &&
              hl_launcher_open(&revisions->launcher, err) && hl_temp_folder(&revisions->temp, err);
    revisions->paths =
        (hl_own_paths){&revisions->arena, revisions->checkout.top, .observer = revisions->observer};
    for (size_t side = 0; ok && side < 2; side++) {
        revisions->trees[side] = (hl_timed_tree){name_of(revisions, side), commits[side],
                                                 patch.len && is_working_tree(revisions, side)};
        ok = check_out(revisions, side, commits[side], hl_buf_str(&patch), err);
    }
    return ok;
}

/* A relative path leads into the worktree, where an input that is not committed is missing. It is
 * not turned into the user's file, which the line might overwrite or delete. */
static void name_missing_files(hl_revisions *revisions, const char *line)
{
    hl_arena *arena = &revisions->arena;
    hl_paths named = {0};
    HL_AUTO(hl_strings) told = {0};
    hl_add_possible_paths(line, arena, &named);
    for (size_t i = 0; i < named.len; i++) {
        const char *path = named.at[i];
        if (access(path, F_OK) != 0 ||
            access(hl_path_from(arena, revisions->folders[0], path), F_OK) == 0 ||
            access(hl_path_from(arena, revisions->folders[1], path), F_OK) == 0 ||
            !hl_strings_add(&told, hl_str_of(path)))
            continue;
        hl_notify(revisions->observer, HL_NOTICE_CHOICE,
                  "each revision runs in a worktree of its own, which has no %s; if that is an "
                  "input, give it as %s",
                  path, hl_quoted(arena, hl_path_as_named(arena, path)));
    }
}

static bool build(hl_revisions *revisions, size_t side, hl_error *err)
{
    if (revisions->was_built[side])
        return true;
    const char *name = name_of(revisions, side);
    hl_script_walk walk = {&revisions->paths, side, revisions->folders[side]};
    bool is_sound = hl_scripts_follow(&walk, revisions->build, err);
    hl_strings_free(&walk.seen);
    if (!is_sound)
        return false;
    hl_notify(revisions->observer, HL_NOTICE_CHOICE, "building %s", name);
    hl_launch_request request = {
        .environment = walk.environment,
        .folder = revisions->folders[side],
        .output = revisions->shows_output ? HL_OUTPUT_INHERIT : HL_OUTPUT_KEPT,
    };
    const char *line = hl_own_line(&revisions->paths, revisions->build, side);
    hl_launch_result result;
    if (hl_argv_of(revisions->shell, line, &revisions->arena, &request.argv, err) &&
        hl_launch(revisions->launcher, &request, &result, err))
        return true;
    name_missing_files(revisions, revisions->build);
    return hl_fail_within(err, "the build of %s", name);
}

static bool follow(hl_script_walk *walk, hl_subjects subjects, hl_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < subjects.len; i++) {
        const hl_subject_spec *spec = &subjects.at[i];
        const char *lines[] = {spec->line, spec->setup, spec->prepare, spec->conclude,
                               spec->cleanup};
        for (size_t k = 0; ok && k < HL_COUNT(lines); k++)
            ok = hl_scripts_follow(walk, lines[k], err);
    }
    return ok;
}

/* The second build must not replace what the first installed for the commands outside its worktree,
 * as `make install` does. */
static bool build_both(hl_revisions *revisions, hl_subjects subjects, hl_error *err)
{
    if (!build(revisions, 0, err))
        return false;
    hl_script_walk walk = {&revisions->paths, 0, revisions->folders[0]};
    hl_error judged_after_both;
    follow(&walk, subjects, &judged_after_both);
    hl_paths code = walk.shared_code;
    uint64_t *digests = HL_ARENA_NEW(&revisions->arena, uint64_t, code.len);
    for (size_t i = 0; i < code.len; i++)
        digests[i] = hl_file_digest(code.at[i]);
    bool ok = build(revisions, 1, err) && hl_own_paths_check_builds(&revisions->paths, err);
    for (size_t i = 0; ok && i < code.len; i++)
        ok = digests[i] == hl_file_digest(code.at[i]) ||
             hl_fail(err, HL_ERR_INPUT,
                     "both builds wrote to %s, so both revisions would use the second's; build or "
                     "install it below the current folder, and run it by that relative path",
                     code.at[i]);
    hl_strings_free(&walk.seen);
    return ok;
}

static bool find_environment(hl_revisions *revisions, hl_subjects subjects, size_t side,
                             hl_error *err)
{
    hl_own_paths *paths = &revisions->paths;
    hl_script_walk walk = {paths, side, revisions->folders[side]};
    HL_AUTO(hl_buf) folders = {0};
    bool ok = follow(&walk, subjects, err) &&
              hl_python_find_folders(paths, walk.shared_code, side, &folders, err);
    const char *setting = NULL;
    if (ok && folders.len) {
        const char *given = hl_environment_value(walk.environment, HL_S("PYTHONPATH"));
        setting = hl_cstr_printf(paths->arena, "PYTHONPATH=%s%s", given ? given : "",
                                 hl_buf_cstr(&folders) + (!given || !given[0]));
        if (side == 1)
            hl_notify(
                revisions->observer, HL_NOTICE_CHOICE,
                "Python has the checkout installed; each revision gets its own copy on PYTHONPATH");
    }
    revisions->environments[side] = hl_scripts_environment(&walk, setting);
    hl_strings_free(&walk.seen);
    return ok;
}

static hl_subjects pair(hl_revisions *revisions, hl_subjects subjects)
{
    hl_arena *arena = &revisions->arena;
    hl_own_paths *paths = &revisions->paths;
    bool twins = strcmp(revisions->names[0], revisions->names[1]) == 0;
    hl_subjects pairs = {HL_ARENA_NEW(arena, hl_subject_spec, 2 * subjects.len), 2 * subjects.len};
    for (size_t i = 0; i < pairs.len; i++) {
        size_t side = i % 2;
        const char *name = name_of(revisions, side);
        hl_subject_spec spec = subjects.at[i / 2];
        spec.name = hl_cstr_printf(arena, "%s: %s", name, spec.name);
        spec.label =
            hl_cstr_printf(arena, "%s%s: %s", name, twins && side ? " #2" : "", spec.label);
        spec.line = hl_own_line(paths, spec.line, side);
        spec.setup = hl_own_line(paths, spec.setup, side);
        spec.prepare = hl_own_line(paths, spec.prepare, side);
        spec.conclude = hl_own_line(paths, spec.conclude, side);
        spec.cleanup = hl_own_line(paths, spec.cleanup, side);
        spec.folder = revisions->folders[side];
        spec.environment = revisions->environments[side];
        spec.base = i - side;
        pairs.at[i] = spec;
    }
    return pairs;
}

bool hl_revisions_build(hl_revisions *revisions, hl_subjects *subjects, hl_error *err)
{
    hl_own_paths *paths = &revisions->paths;
    bool ok = hl_python_check_build(revisions->build, &revisions->arena, err) &&
              check_out_both(revisions, err);
    for (size_t i = 0; ok && i < subjects->len; i++) {
        const hl_subject_spec *spec = &subjects->at[i];
        const char *makers[] = {revisions->build, spec->setup, spec->prepare};
        for (size_t k = 0; k < HL_COUNT(makers); k++)
            hl_own_paths_expect(paths, spec->line, makers[k]);
    }
    ok = ok && hl_scripts_adopt(paths, revisions->build, err) &&
         (revisions->was_built[0] || hl_scripts_redirect(paths, 0, err)) &&
         (revisions->was_built[1] || hl_scripts_redirect(paths, 1, err)) &&
         (!revisions->build || build_both(revisions, *subjects, err));
    for (size_t i = 0; ok && i < subjects->len; i++) {
        const hl_subject_spec *spec = &subjects->at[i];
        ok = hl_scripts_adopt(paths, spec->line, err) &&
             hl_scripts_adopt(paths, spec->setup, err) &&
             hl_scripts_adopt(paths, spec->prepare, err) &&
             hl_own_paths_check_command(paths, spec->line, spec->setup || spec->prepare, err);
        if (ok && !spec->setup && !spec->prepare)
            name_missing_files(revisions, spec->line);
    }
    for (size_t side = 0; ok && side < 2; side++)
        ok = find_environment(revisions, *subjects, side, err);
    for (size_t side = 0; ok && side < 2 && revisions->keep_in; side++)
        ok = hl_write_file(mark_of(revisions, side), HL_S(""), err);
    if (ok)
        *subjects = pair(revisions, *subjects);
    return ok;
}

void hl_revisions_remove(hl_revisions *revisions)
{
    for (size_t side = 0; side < 2 && !revisions->keep_in; side++) {
        const char *root = revisions->roots[side];
        hl_error fault;
        if (root &&
            !git(revisions,
                 (const char *[]){"worktree", "remove", "--force", "--force", root, NULL}, &fault))
            hl_notify(revisions->observer, HL_NOTICE_DAMAGE, "%s; run `git worktree prune`",
                      fault.message);
    }
    hl_own_paths_free(&revisions->paths);
    hl_launcher_close(revisions->launcher);
    hl_temp_remove(revisions->temp);
}
