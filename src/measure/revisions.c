#include "measure/revisions.h"

#include <unistd.h>

#include "exec/words.h"

/* Runs git with up to eight words. Its one line of output goes to `answer`, unless that is null. */
static bool git(hl_revisions *revisions, const char *const *words, const char **answer,
                hl_error *err)
{
    const char *const *program;
    if (!hl_argv_of(NULL, "git", &revisions->arena, &program, err))
        return false;
    const char *argv[10] = {program[0]};
    for (size_t i = 0; words[i]; i++)
        argv[i + 1] = words[i];
    /* Killed halfway, git would leave its record of a worktree behind. */
    hl_launch_request request = {argv, .output = HL_OUTPUT_KEPT, .shielded = true};
    hl_launch_result result;
    if (!hl_launch(revisions->launcher, &request, &result, err))
        return hl_fail_within(err, "git %s", words[0]);
    if (answer) {
        hl_str printed = hl_launcher_printed(revisions->launcher);
        hl_str_take_end(&printed, HL_S("\n"));
        size_t warnings_end = hl_str_find_last_byte(printed, '\n');
        hl_str last = warnings_end == HL_NOWHERE ? printed : hl_str_from(printed, warnings_end + 1);
        *answer = hl_str_copy(&revisions->arena, last).ptr;
    }
    return true;
}

static bool resolve(hl_revisions *revisions, const char *name, const char **commit, hl_error *err)
{
    const char *wanted = hl_str_printf(&revisions->arena, "%s^{commit}", name).ptr;
    return git(revisions,
               (const char *[]){"rev-parse", "--verify", "--end-of-options", wanted, NULL}, commit,
               err) ||
           hl_fail(err, HL_ERR_INPUT, "'%s' is no commit of this repository", name);
}

static bool check_out(hl_revisions *revisions, size_t side, const char *commit, const char *prefix,
                      hl_error *err)
{
    /* The paths are of one length, since even that can move a program's data. */
    const char *root =
        hl_str_printf(&revisions->arena, "%s/%zu", hl_temp_path(revisions->temp), side + 1).ptr;
    bool ok = git(revisions, (const char *[]){"worktree", "add", "--detach", root, commit, NULL},
                  NULL, err);
    if (access(root, F_OK) == 0) /* A failing hook leaves the worktree in place. */
        revisions->roots[side] = root;
    revisions->folders[side] = hl_str_printf(&revisions->arena, "%s/%s", root, prefix).ptr;
    return ok &&
           (access(revisions->folders[side], F_OK) == 0 ||
            hl_fail(err, HL_ERR_INPUT, "%s has no folder %s", revisions->names[side], prefix));
}

static bool build(hl_revisions *revisions, size_t side, hl_error *err)
{
    const char *name = revisions->names[side];
    hl_notify(revisions->observer, HL_NOTICE_CHOICE, "building %s", name);
    hl_launch_request request = {
        .folder = revisions->folders[side],
        .output = revisions->shows_output ? HL_OUTPUT_INHERIT : HL_OUTPUT_KEPT,
    };
    hl_launch_result result;
    return (hl_argv_of(revisions->shell, revisions->build, &revisions->arena, &request.argv, err) &&
            hl_launch(revisions->launcher, &request, &result, err)) ||
           hl_fail_within(err, "the build of %s", name);
}

bool hl_revisions_build(hl_revisions *revisions, hl_error *err)
{
    const char *prefix;
    const char *commits[2];
    bool ok = hl_launcher_open(&revisions->launcher, err) &&
              git(revisions, (const char *[]){"rev-parse", "--show-prefix", NULL}, &prefix, err) &&
              resolve(revisions, revisions->names[0], &commits[0], err) &&
              resolve(revisions, revisions->names[1], &commits[1], err) &&
              hl_temp_folder(&revisions->temp, err);
    for (size_t side = 0; ok && side < 2; side++)
        ok = check_out(revisions, side, commits[side], prefix, err) &&
             (!revisions->build || build(revisions, side, err));
    return ok;
}

hl_subjects hl_revisions_pair(hl_revisions *revisions, hl_subjects subjects)
{
    hl_arena *arena = &revisions->arena;
    bool twins = strcmp(revisions->names[0], revisions->names[1]) == 0;
    hl_subjects pairs = {HL_ARENA_NEW(arena, hl_subject_spec, 2 * subjects.len), 2 * subjects.len};
    for (size_t i = 0; i < pairs.len; i++) {
        size_t side = i % 2;
        hl_subject_spec spec = subjects.at[i / 2];
        spec.name = hl_str_printf(arena, "%s: %s", revisions->names[side], spec.name).ptr;
        spec.label = hl_str_printf(arena, "%s%s: %s", revisions->names[side],
                                   twins && side ? " #2" : "", spec.label)
                         .ptr;
        spec.folder = revisions->folders[side];
        spec.base = i - side;
        pairs.at[i] = spec;
    }
    return pairs;
}

void hl_revisions_remove(hl_revisions *revisions)
{
    for (size_t side = 0; side < 2; side++) {
        const char *root = revisions->roots[side];
        hl_error fault;
        if (root && !git(revisions,
                         (const char *[]){"worktree", "remove", "--force", "--force", root, NULL},
                         NULL, &fault))
            hl_notify(revisions->observer, HL_NOTICE_DAMAGE, "%s; run `git worktree prune`",
                      fault.message);
    }
    hl_launcher_close(revisions->launcher);
    hl_temp_remove(revisions->temp);
}
