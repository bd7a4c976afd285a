#include "measure/cargo_target.h"

#include <glob.h>

#include "base/regex.h"
#include "exec/process.h"
#include "io/small_file.h"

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
    glob_t below;
    if (found || glob(hl_path_join(arena, tree.folder, "*/.cargo"), 0, NULL, &below) != 0)
        return found;
    for (size_t i = 0; !found && i < below.gl_pathc; i++)
        found = configured_in(arena, below.gl_pathv[i], key);
    globfree(&below);
    return found;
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

bool hl_cargo_check_line(hl_cargo_tree tree, const char *line, hl_error *err)
{
    static const char *const keys[] = {"--target-dir", "CARGO_TARGET_DIR=", "build.target-dir"};
    if (!strstr(line, "cargo") && !strstr(line, "CARGO"))
        return true;
    for (size_t i = 0; i < HL_COUNT(keys); i++) {
        const char *at = strstr(line, keys[i]);
        if (!at)
            continue;
        at += strlen(keys[i]);
        at += strspn(at, " =\"'\\");
        const char *path = hl_str_copy(tree.arena, (hl_str){at, strcspn(at, " \"'\\;&|")}).ptr;
        /* One with an expansion in it, as in /tmp/$(git rev-parse HEAD), may differ between them.
         */
        if (hl_regex_finds("^(/|~|\\$\\{?HOME\\b)[^$`]*$", hl_str_of(path)) &&
            !hl_str_starts(hl_str_of(at), hl_str_of(tree.root)))
            return hl_fail(err, HL_ERR_INPUT,
                           "with the target folder %s, Cargo would run one revision's build for "
                           "both; leave it out of `%s`, or make it relative",
                           path, line);
    }
    return true;
}
