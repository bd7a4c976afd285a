#include "measure/cargo_target.h"

#include "exec/child.h"
#include "exec/process.h"
#include "io/proc.h"
#include "io/small_file.h"
#include "measure/checkout.h"

#define TREE_VARIABLE "HOTLAP_WORKTREE"
#define WRAPPER_VARIABLE "HOTLAP_RUSTC_WRAPPER" /* The user's own, such as sccache. */

static const char *variable(const char *const *environment, const char *name)
{
    const char *value = hl_environment_value(environment, hl_str_of(name));
    return value && value[0] ? value : NULL;
}

/* The path that `key` has in the configuration of one `.cargo` folder, or null. */
static const char *configured_in(hl_arena *arena, const char *cargo, const char *key)
{
    hl_str text = hl_small_file_text(arena, hl_path_join(arena, cargo, "config"));
    if (!text.len)
        text = hl_small_file_text(arena, hl_path_join(arena, cargo, "config.toml"));
    for (hl_str line; hl_str_split(&text, '\n', &line);) {
        size_t at = hl_str_find(line, hl_str_of(key));
        if (at == HL_NOWHERE || hl_str_contains(hl_str_slice(line, 0, at), HL_S("#")))
            continue;
        const char *rest = hl_str_copy(arena, hl_str_from(line, at + strlen(key))).ptr;
        size_t gap = strspn(rest, " \t=\"'");
        if (!memchr(rest, '=', gap)) /* As in an alias that has the flag. */
            continue;
        hl_str value = hl_str_copy(arena, (hl_str){rest + gap, strcspn(rest + gap, "\"'")});
        return hl_path_from(arena, hl_path_parent(arena, cargo), value.ptr);
    }
    return NULL;
}

/* In Cargo's order: the folder, those above it, and Cargo's home. Then the folders just below, for
 * a command such as `cd rust && cargo bench`. */
static const char *configured(hl_cargo_tree tree, const char *const *environment, const char *key)
{
    hl_arena *arena = tree.arena;
    const char *found = NULL;
    for (const char *up = tree.folder; !found; up = hl_path_parent(arena, up)) {
        found = configured_in(arena, hl_path_join(arena, up, ".cargo"), key);
        if (strlen(up) <= 1)
            break;
    }
    const char *cargo_home = variable(environment, "CARGO_HOME");
    const char *home = variable(environment, "HOME");
    if (!found && (cargo_home || home))
        found = configured_in(arena, cargo_home ? cargo_home : hl_path_join(arena, home, ".cargo"),
                              key);
    if (found)
        return found;
    hl_paths below = hl_glob(arena, hl_path_join(arena, tree.folder, "*/.cargo"));
    for (size_t i = 0; !found && i < below.len; i++)
        found = configured_in(arena, below.at[i], key);
    return found;
}

static void add_wrapper(hl_cargo_tree tree, const char *const *environment, hl_paths *changes)
{
    hl_arena *arena = tree.arena;
    const char *self = hl_path_absolute(arena, HL_PROC "/self/exe");
    if (hl_path_is_within(self, HL_PROC))
        return;
    const char *theirs = hl_environment_value(environment, HL_S("RUSTC_WRAPPER"));
    if (!theirs)
        theirs = variable(environment, "CARGO_BUILD_RUSTC_WRAPPER");
    if (!theirs && (theirs = configured(tree, environment, "rustc-wrapper")) &&
        !hl_file_state(theirs))
        theirs = hl_str_basename(hl_str_of(theirs)).ptr; /* It is a name on PATH. */
    if (!variable(environment, TREE_VARIABLE))
        hl_paths_add(arena, changes,
                     hl_cstr_printf(arena, WRAPPER_VARIABLE "=%s", theirs ? theirs : ""));
    hl_paths_add(arena, changes, hl_cstr_printf(arena, "RUSTC_WRAPPER=%s", self));
    hl_paths_add(arena, changes, hl_cstr_printf(arena, TREE_VARIABLE "=%s", tree.root));
}

const char *const *hl_cargo_confine(hl_cargo_tree tree, const char *const *environment,
                                    const char **replaced)
{
    hl_arena *arena = tree.arena;
    const char *target = variable(environment, "CARGO_TARGET_DIR");
    if (!target)
        target = variable(environment, "CARGO_BUILD_TARGET_DIR");
    if (!target)
        target = configured(tree, environment, "target-dir");
    target = target ? hl_path_absolute(arena, hl_path_from(arena, tree.folder, target)) : NULL;
    *replaced = target && !hl_path_is_within(target, tree.root) ? target : NULL;

    hl_paths changes = {0};
    add_wrapper(tree, environment, &changes);
    const char *own = hl_path_join(arena, tree.root, "target");
    if (*replaced && hl_path_is_within(target, tree.top))
        own = hl_cstr_printf(arena, "%s%s", tree.root, target + strlen(tree.top));
    if (*replaced)
        hl_paths_add(arena, &changes, hl_cstr_printf(arena, "CARGO_TARGET_DIR=%s", own));
    if (*replaced && variable(environment, "CARGO_BUILD_TARGET_DIR"))
        hl_paths_add(arena, &changes, hl_cstr_printf(arena, "CARGO_BUILD_TARGET_DIR=%s", own));
    /* It holds only intermediate files, so no command depends on where it is. */
    if (variable(environment, "CARGO_BUILD_BUILD_DIR") ||
        configured(tree, environment, "build-dir"))
        hl_paths_add(arena, &changes, hl_cstr_printf(arena, "CARGO_BUILD_BUILD_DIR=%s", own));
    return changes.len ? hl_environment_from(arena, environment, changes.at) : environment;
}

bool hl_cargo_calls_wrapper(char *const *words)
{
    return getenv(TREE_VARIABLE) &&
           (strstr(hl_str_basename(hl_str_of(words[0])).ptr, "rustc") ||
            (words[1] && strstr(hl_str_basename(hl_str_of(words[1])).ptr, "rustc") &&
             strchr(words[0], '/')) ||
            hl_str_eq(hl_str_of(words[0]), hl_str_of(getenv("RUSTC"))));
}

/* Whether the path has the worktree's commit in it, as /tmp/$(git rev-parse HEAD) does. */
static bool is_named_for_commit(const char *path, const char *root, hl_arena *arena)
{
    enum { SHORT_ID = 7 };
    hl_checkout checkout;
    const char *commit;
    HL_AUTO(hl_buf) changes = {0};
    return hl_checkout_find(root, arena, &checkout, HL_UNREPORTED) &&
           hl_checkout_commit(&checkout, "HEAD", &commit, HL_UNREPORTED) &&
           hl_str_contains(hl_str_of(path), (hl_str){commit, SHORT_ID}) &&
           hl_checkout_changes(&checkout, NULL, &changes, HL_UNREPORTED) && !changes.len;
}

static bool check_folder(char *const *words, hl_arena *arena, hl_error *err)
{
    const char *root = getenv(TREE_VARIABLE);
    const char *package = getenv("CARGO_MANIFEST_DIR");
    while (words[1] && strcmp(words[0], "--out-dir") != 0)
        words++;
    /* A build script's trial compilations have no CARGO_CRATE_NAME. */
    if (!words[1] || !root || !package || !getenv("CARGO_CRATE_NAME") ||
        !hl_path_is_within(hl_path_absolute(arena, package), root))
        return true;
    const char *folder = hl_path_absolute(arena, words[1]);
    return hl_path_is_within(folder, root) || is_named_for_commit(folder, root, arena) ||
           hl_fail(err, HL_ERR_INPUT,
                   "Cargo builds in %s, outside the revision's worktree, so it would run one "
                   "revision's build for both; leave out the --target-dir or target-dir that "
                   "says so, or make it relative",
                   folder);
}

bool hl_cargo_run_compiler(char *const *words, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_paths argv = {0};
    const char *theirs = getenv(WRAPPER_VARIABLE);
    if (theirs && theirs[0])
        hl_paths_add(&arena, &argv, theirs);
    hl_paths_add_all(&arena, &argv, (const char *const *)words);
    if (check_folder(words, &arena, err))
        hl_become(argv.at, err);
    return false;
}
