#include "measure/checkout.h"

#include "exec/process.h"
#include "exec/words.h"
#include "io/files.h"

enum { GIT_LIMIT_MS = 10 * 60 * 1000 };

static bool git_argv(const char *const *first, const char *const *words, hl_arena *arena,
                     const char *const **out, hl_error *err)
{
    const char *const *program;
    if (!hl_argv_of(NULL, "git", arena, &program, err))
        return false;
    hl_paths argv = {0};
    hl_paths_add_all(arena, &argv, program);
    hl_paths_add_all(arena, &argv, first);
    hl_paths_add_all(arena, &argv, words);
    *out = argv.at;
    return true;
}

/* Runs git, and returns the one line that it prints. */
static bool ask(hl_process_request request, hl_arena *arena, const char **answer, hl_error *err)
{
    hl_buf printed = {0};
    request.name = "git";
    request.timeout_ms = GIT_LIMIT_MS;
    request.output = &printed;
    bool ok = hl_process_run(&request, err);
    printed.len -= hl_str_ends(hl_buf_str(&printed), HL_S("\n"));
    const char *line = hl_str_from_buf(arena, &printed).ptr;
    if (ok)
        *answer = line;
    return ok;
}

static bool rev_parse(const char *flag, const char *folder, const char *const *environment,
                      hl_arena *arena, const char **answer, hl_error *err)
{
    hl_process_request request = {.folder = folder, .environment = environment};
    return git_argv(NULL, (const char *[]){"rev-parse", flag, NULL}, arena, &request.argv, err) &&
           ask(request, arena, answer, err);
}

static bool find_with(const char *folder, const char *const *environment, hl_checkout *out,
                      hl_error *err)
{
    hl_error is_bare;
    if (!rev_parse("--absolute-git-dir", folder, environment, out->arena, &out->git_dir, err))
        return false;
    if (!rev_parse("--show-toplevel", folder, environment, out->arena, &out->top, &is_bare))
        out->top = NULL;
    /* git names it from the top of the tree, and it may be that of another repository. */
    const char *index = getenv("GIT_INDEX_FILE");
    if (index && out->top) {
        index = hl_path_absolute(out->arena, hl_path_from(out->arena, out->top, index));
        bool is_ours = strcmp(hl_path_parent(out->arena, index), out->git_dir) == 0;
        out->next_commit = is_ours && hl_file_state(index) ? index : NULL;
    }
    return rev_parse("--show-prefix", folder, environment, out->arena, &out->prefix, err);
}

/* A hook of a linked worktree gets GIT_DIR alone, which makes git take any folder for the top of
 * the tree. So the variables count only if the user has set both, or the folder is in no checkout.
 */
bool hl_checkout_find(const char *folder, hl_arena *arena, hl_checkout *out, hl_error *err)
{
    *out = (hl_checkout){.arena = arena};
    bool is_named = getenv("GIT_DIR") != NULL;
    if (!(is_named && getenv("GIT_WORK_TREE")) &&
        find_with(folder, hl_environment_with(arena, hl_git_variables), out, err))
        return true;
    return is_named && find_with(folder, NULL, out, err);
}

bool hl_checkout_command(const hl_checkout *checkout, const char *const *words,
                         const char *const **argv, const char *const **environment, hl_error *err)
{
    const char *first[] = {"-c",          "core.hooksPath=/dev/null",
                           "--git-dir",   checkout->git_dir,
                           "--work-tree", checkout->top,
                           NULL};
    if (!checkout->top)
        first[4] = NULL;
    *environment = hl_environment_with(checkout->arena, hl_git_variables);
    return git_argv(first, words, checkout->arena, argv, err);
}

bool hl_checkout_ask(const hl_checkout *checkout, const char *const *words, const char **answer,
                     hl_error *err)
{
    hl_process_request request = {0};
    return hl_checkout_command(checkout, words, &request.argv, &request.environment, err) &&
           ask(request, checkout->arena, answer, err);
}

/* gitrepository-layout(5): a Git folder with a `commondir` has only its own HEAD and index. */
bool hl_checkout_add_unlisted(const hl_checkout *checkout, const char *root, const char *commit,
                              hl_error *err)
{
    hl_arena *arena = checkout->arena;
    hl_checkout tree = {hl_path_join(arena, root, ".git"), root, .arena = arena};
    const char *common;
    const char *printed;
    return hl_checkout_ask(checkout, hl_words_of(arena, "rev-parse --git-common-dir"), &common,
                           err) &&
           hl_make_folders(hl_path_join(arena, tree.git_dir, "reftable"), err) &&
           hl_write_file(hl_path_join(arena, tree.git_dir, "commondir"),
                         hl_str_printf(arena, "%s\n", hl_path_absolute(arena, common)), err) &&
           hl_write_file(hl_path_join(arena, tree.git_dir, "HEAD"),
                         hl_str_printf(arena, "%s\n", commit), err) &&
           hl_checkout_ask(&tree,
                           (const char *[]){"checkout", "--quiet", "--force", "--detach",
                                            "--no-recurse-submodules", commit, "--", NULL},
                           &printed, err);
}

bool hl_checkout_commit(const hl_checkout *checkout, const char *name, const char **out,
                        hl_error *err)
{
    const char *wanted = hl_cstr_printf(checkout->arena, "%s^{commit}", name);
    const char *words[] = {"rev-parse", "--verify", "--end-of-options", wanted, NULL};
    return hl_checkout_ask(checkout, words, out, err) ||
           hl_fail(err, HL_ERR_INPUT, "'%s' is no commit of this repository", name);
}

/* Unlike `git diff`, diff-index does not refresh the index, nor follow the user's diff settings.
 * `index` is null to compare the working tree with HEAD. */
static bool diff_index(const hl_checkout *checkout, const char *index, const char *const *words,
                       hl_buf *patch, hl_error *err)
{
    hl_arena *arena = checkout->arena;
    hl_process_request request = {.name = "git diff-index",
                                  .timeout_ms = GIT_LIMIT_MS,
                                  .folder = checkout->top,
                                  .output = patch};
    if (!hl_checkout_command(checkout, words, &request.argv, &request.environment, err))
        return false;
    if (index)
        request.environment = hl_environment_with(
            arena, (const char *[]){hl_cstr_printf(arena, "GIT_INDEX_FILE=%s", index), NULL});
    return hl_process_run(&request, err);
}

bool hl_checkout_changes(const hl_checkout *checkout, const char *const *left_out, hl_buf *patch,
                         hl_error *err)
{
    if (!checkout->top)
        return true;
    hl_arena *arena = checkout->arena;
    hl_paths words = {0};
    hl_paths_add_all(arena, &words,
                     hl_words_of(arena, "diff-index --binary --ignore-submodules HEAD --"));
    for (; left_out && *left_out; left_out++)
        if (hl_path_is_within(*left_out, checkout->top))
            hl_paths_add(arena, &words, hl_cstr_printf(arena, ":(exclude,literal)%s", *left_out));
    return diff_index(checkout, NULL, words.at, patch, err);
}

bool hl_checkout_staged(const hl_checkout *checkout, hl_buf *patch, hl_error *err)
{
    const char *line = "diff-index --cached --binary --ignore-submodules HEAD --";
    return diff_index(checkout, checkout->next_commit, hl_words_of(checkout->arena, line), patch,
                      err);
}
