#include "measure/scripts.h"

#include <fcntl.h>
#include <unistd.h>

#include "exec/process.h"
#include "exec/words.h"
#include "io/folder_walk.h"
#include "measure/cargo_target.h"
#include "measure/suite.h"

#define SHELL_ENDINGS ".sh .bash .zsh .mk /Makefile /makefile /GNUmakefile"
#define SCRIPT_ENDINGS ".py .js .mjs .cjs .ts .rb .pl .lua .php .jl .R"
#define LIBRARY_ENDINGS ".so .dylib .jar .wasm"

enum { LARGEST_SCRIPT = 1 << 20, DEEPEST_CALL = 4 };

typedef enum { NO_SCRIPT, SHELL_SCRIPT, OTHER_SCRIPT } script_kind;

static script_kind kind_of(hl_str path, hl_str text)
{
    hl_str first = {0};
    if (hl_str_find_byte(text, '\0') != HL_NOWHERE)
        return NO_SCRIPT;
    if (hl_str_ends_in(path, SHELL_ENDINGS))
        return SHELL_SCRIPT;
    if (hl_str_split(&text, '\n', &first) && hl_str_starts(first, HL_S("#!")))
        return hl_str_contains(first, HL_S("sh ")) || hl_str_ends(hl_str_trim(first), HL_S("sh"))
                   ? SHELL_SCRIPT
                   : OTHER_SCRIPT;
    return hl_str_ends_in(path, SCRIPT_ENDINGS) ? OTHER_SCRIPT : NO_SCRIPT;
}

/* Sets `text` only if the file is a script. */
static script_kind read_script(const char *path, hl_arena *arena, hl_str *text)
{
    HL_AUTO(hl_mapped) bytes = {0};
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size > LARGEST_SCRIPT ||
        !hl_map_file(path, &bytes, HL_UNREPORTED))
        return NO_SCRIPT;
    script_kind kind = kind_of(hl_str_of(path), bytes);
    if (kind)
        *text = hl_str_copy(arena, bytes);
    return kind;
}

/* With the mode and the times of `model`. */
static bool write_like(const char *path, hl_str text, const struct stat *model, hl_error *err)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {model->st_mtime}};
    return hl_write_file(path, text, err) &&
           ((chmod(path, model->st_mode & 0777) == 0 && utimensat(AT_FDCWD, path, times, 0) == 0) ||
            hl_fail_errno(err, "cannot write %s", path));
}

static bool is_comment(hl_str line)
{
    line = hl_str_trim_start(line);
    return (hl_str_starts(line, HL_S("#")) && !hl_str_starts(line, HL_S("#!"))) ||
           hl_str_starts(line, HL_S("//"));
}

/* A checkout at /app or /src is spelt like much that is no path, such as a web server's route. */
static bool may_name_checkout(const hl_own_paths *paths, script_kind kind)
{
    return paths->top && (kind == SHELL_SCRIPT || (kind && strchr(paths->top + 1, '/')));
}

static bool redirect_script(hl_own_paths *paths, size_t side, const char *path, script_kind kind,
                            hl_str text, hl_error *err)
{
    if (!may_name_checkout(paths, kind))
        return true;
    HL_AUTO(hl_buf) changed = {0};
    bool differs = false;
    for (hl_str line; hl_str_split(&text, '\n', &line);) {
        const char *given = hl_str_copy(paths->arena, line).ptr;
        const char *own = is_comment(line)       ? given
                          : kind == SHELL_SCRIPT ? hl_own_line(paths, given, side)
                                                 : hl_own_text(paths, given, side);
        differs |= strcmp(own, given) != 0;
        hl_buf_printf(&changed, "%s\n", own);
    }
    struct stat info;
    bool ok =
        !differs || stat(path, &info) != 0 || write_like(path, hl_buf_str(&changed), &info, err);
    if (differs && side == 1)
        hl_notify(paths->observer, HL_NOTICE_CHOICE,
                  "%s has the checkout's path; each revision's copy of it gets its worktree's",
                  path + strlen(paths->roots[side]) + 1);
    return ok;
}

static bool redirect_link(hl_own_paths *paths, size_t side, const char *path, hl_error *err)
{
    const char *target = hl_link_text(paths->arena, path);
    if (target[0] != '/')
        return true;
    const char *own = hl_own_text(paths, target, side);
    return strcmp(own, target) == 0 || (unlink(path) == 0 && symlink(own, path) == 0) ||
           hl_fail_errno(err, "cannot change the link %s", path);
}

bool hl_scripts_redirect(hl_own_paths *paths, size_t side, hl_error *err)
{
    HL_AUTO(hl_folder_walk) walk = {0};
    bool ok = hl_folder_walk_enter(&walk, paths->roots[side], err);
    while (ok && hl_folder_walk_next(&walk)) {
        const char *path = walk.path;
        mode_t mode = walk.info.st_mode;
        hl_str text;
        if (S_ISDIR(mode))
            ok = hl_folder_walk_enter(&walk, path, err);
        else if (S_ISLNK(mode))
            ok = redirect_link(paths, side, path, err);
        else if (((mode & 0100) || hl_str_ends_in(hl_str_of(path), SHELL_ENDINGS)) &&
                 read_script(path, &walk.arena, &text) == SHELL_SCRIPT)
            ok = redirect_script(paths, side, path, SHELL_SCRIPT, text, err);
    }
    return ok;
}

bool hl_scripts_adopt(hl_own_paths *paths, const char *line, hl_error *err)
{
    hl_arena *arena = paths->arena;
    hl_paths named = {0};
    hl_own_paths_in(paths, line ? line : "", &named);
    bool ok = true;
    for (size_t i = 0; ok && i < named.len; i++) {
        const char *source = hl_cstr_printf(arena, "%s%s", paths->top, named.at[i]);
        hl_str text;
        struct stat info;
        if (hl_own_paths_is_tool(paths, named.at[i]) || !read_script(source, arena, &text) ||
            stat(source, &info) != 0)
            continue;
        info.st_mtime = 1; /* If a build makes it, it must not pass for up to date. */
        for (size_t side = 0; ok && side < 2; side++) {
            const char *copy = hl_cstr_printf(arena, "%s%s", paths->roots[side], named.at[i]);
            /* A committed link may lead out of the worktree. */
            if (access(copy, F_OK) != 0 &&
                hl_path_is_within(hl_path_absolute(arena, copy), paths->roots[side]))
                ok = hl_make_folders(hl_path_parent(arena, copy), err) &&
                     write_like(copy, text, &info, err);
        }
    }
    return ok;
}

typedef struct {
    const char *line;
    unsigned depth; /* How many scripts lie between it and the user's line. */
} pending_line;

typedef HL_VEC(pending_line) pending_lines;

static bool refuse_paths_in(const hl_script_walk *walk, const char *script, const char *line,
                            hl_error *err)
{
    hl_own_paths *paths = walk->paths;
    hl_paths named = {0};
    if (strcmp(hl_own_text(paths, line, walk->side), line) != 0) /* Variables are seen to. */
        hl_own_paths_in(paths, line, &named);
    bool ok = true;
    for (size_t i = 0; ok && i < named.len; i++)
        ok = !hl_own_paths_may_differ(paths, named.at[i]) ||
             hl_fail(err, HL_ERR_INPUT,
                     "%s names %s%s, so both revisions would use the checkout's files; make that "
                     "path relative there: commands start in each revision's own folder",
                     script, paths->top, named.at[i]);
    return ok;
}

static bool follow_file(hl_script_walk *walk, const char *name, unsigned depth,
                        pending_lines *pending, hl_error *err)
{
    hl_own_paths *paths = walk->paths;
    if (access(name, F_OK) != 0)
        return true;
    const char *path = hl_path_absolute(paths->arena, name);
    bool is_own = hl_path_is_within(path, paths->roots[walk->side]);
    if (!is_own && paths->top && hl_path_is_within(path, paths->top) && strcmp(name, path) != 0 &&
        hl_own_paths_may_differ(paths, path + strlen(paths->top)))
        return hl_fail(err, HL_ERR_INPUT,
                       "%s leads to %s, so both revisions would use the checkout's; name it by its "
                       "path in the repository",
                       name, path);
    if (!is_own && walk->cargo_target && hl_path_is_within(path, walk->cargo_target) &&
        hl_is_program(path))
        return hl_fail(err, HL_ERR_INPUT,
                       "%s is in a target folder of Cargo's that both revisions would share; run "
                       "it with `cargo run`, or from \"$CARGO_TARGET_DIR\" within single quotes",
                       name);
    hl_str text = {0};
    script_kind kind = read_script(path, paths->arena, &text);
    if (!is_own &&
        (kind || hl_is_program(path) || hl_str_ends_in(hl_str_of(path), LIBRARY_ENDINGS)))
        hl_paths_add(paths->arena, &walk->shared_code, name);
    if (is_own && !redirect_script(paths, walk->side, path, kind, text, err))
        return false;
    bool is_suspect = !is_own && may_name_checkout(paths, kind) && !hl_path_is_within(path, "/usr");
    for (hl_str line; hl_str_split(&text, '\n', &line);) {
        if (is_comment(line))
            continue;
        bool runs_programs = hl_str_take(&line, HL_S("#!")) || kind == SHELL_SCRIPT;
        const char *copy = hl_str_copy(paths->arena, line).ptr;
        if (is_suspect && !refuse_paths_in(walk, name, copy, err))
            return false;
        if (runs_programs && depth < DEEPEST_CALL)
            HL_PUSH(*pending, (pending_line){copy, depth + 1});
    }
    return true;
}

static bool follow_word(hl_script_walk *walk, const char *word, unsigned depth,
                        pending_lines *pending, hl_error *err)
{
    hl_arena *arena = walk->paths->arena;
    if (!hl_strings_add(&walk->seen, hl_str_of(word)))
        return true;
    const char *name = hl_path_of_word(arena, walk->environment, walk->folder, word);
    const char *program =
        strchr(word, '/') ? NULL : hl_find_program(arena, walk->environment, word);
    return follow_file(walk, name, depth, pending, err) &&
           (!program || follow_file(walk, program, depth, pending, err));
}

static hl_cargo_tree cargo_tree_of(const hl_script_walk *walk)
{
    const hl_own_paths *paths = walk->paths;
    return (hl_cargo_tree){paths->arena, paths->top, paths->roots[walk->side], walk->folder};
}

const char *const *hl_scripts_environment(hl_script_walk *walk, const char *setting)
{
    const char *const *own = hl_own_environment(walk->paths, walk->side, walk->folder, setting);
    return walk->paths->top ? hl_cargo_confine(cargo_tree_of(walk), own, &walk->cargo_target) : own;
}

bool hl_scripts_follow(hl_script_walk *walk, const char *line, hl_error *err)
{
    if (!line)
        return true;
    if (!walk->environment)
        walk->environment = hl_scripts_environment(walk, NULL);
    HL_AUTOFREE pending_lines pending = {0};
    HL_PUSH(pending, (pending_line){line, 0});
    HL_AUTO(hl_buf) expanded = {0};
    hl_paths words = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < pending.len; i++) {
        expanded.len = words.len = 0;
        const char *own = hl_own_line(walk->paths, pending.at[i].line, walk->side);
        hl_suite_expand(own, walk->environment, &expanded);
        hl_add_possible_paths(hl_buf_cstr(&expanded), walk->paths->arena, &words);
        for (size_t k = 0; ok && k < words.len; k++)
            ok = follow_word(walk, words.at[k], pending.at[i].depth, &pending, err);
    }
    return ok;
}
