#include "measure/python_installs.h"

#include "exec/words.h"

#define OWN_ENVIRONMENT                                                                        \
    "give each its own, as in --build 'python3 -m venv .venv && .venv/bin/pip install -e .', " \
    "and run .venv/bin/python"

bool hl_python_check_build(const char *build, hl_arena *arena, hl_error *err)
{
    bool installs = false;
    bool is_editable = false;
    bool has_own_place = false;
    for (const char *const *at = hl_words_of(arena, build ? build : ""); *at; at++) {
        hl_str word = hl_str_of(*at);
        installs |= hl_str_starts(hl_str_basename(word), HL_S("pip")) ||
                    hl_str_ends_in(word, "setup.py maturin");
        is_editable |=
            installs && (hl_str_eq(word, HL_S("-e")) || hl_str_eq(word, HL_S("develop")) ||
                         hl_str_starts(word, HL_S("--editable")));
        installs &= !hl_str_ends_in(word, "&& ; |");
        has_own_place |= (word.ptr[0] != '/' && hl_str_contains(word, HL_S("bin/"))) ||
                         hl_str_ends_in(word, "venv virtualenv --target --prefix");
    }
    return !is_editable || has_own_place ||
           hl_fail(err, HL_ERR_INPUT,
                   "--build would install both revisions in one Python environment, and leave it "
                   "pointing at a temporary folder; leave that step out if the project is "
                   "installed already, or " OWN_ENVIRONMENT);
}

typedef struct {
    hl_own_paths *paths;
    size_t side;
    hl_buf *folders;
} finder;

/* `path` is below the top of the checkout. */
static void add_folder(const finder *self, const char *path)
{
    hl_str entry = hl_str_printf(self->paths->arena, ":%s%s", self->paths->roots[self->side], path);
    hl_str all = hl_str_printf(self->paths->arena, "%s:", hl_buf_cstr(self->folders));
    if (!hl_str_contains(all, hl_str_printf(self->paths->arena, "%s:", entry.ptr)))
        hl_buf_add(self->folders, entry);
}

/* What one line of an install's record says of `path`. False if it is none of the known forms. */
static bool take_path(const finder *self, hl_str file, hl_str line, const char *path)
{
    hl_arena *arena = self->paths->arena;
    if (hl_str_ends(file, HL_S(".json"))) { /* PEP 610: the folder that was installed. */
        const char *sources = hl_cstr_printf(arena, "%s/src", path);
        bool has_sources = hl_is_folder(hl_cstr_printf(arena, "%s%s", self->paths->top, sources));
        if (!hl_str_contains(line, HL_S("\"editable\"")))
            add_folder(self, has_sources ? sources : path);
        return true;
    }
    if (hl_str_ends(file, HL_S(".pth")) && hl_str_starts(line, HL_S("/"))) {
        add_folder(self, path);
        return true;
    }
    /* setuptools' finder, which Python asks after its search path: MAPPING = {'app': '/a/app'} */
    hl_str name = hl_str_basename(hl_str_of(path));
    if (hl_str_starts(line, HL_S("MAPPING")) &&
        hl_str_contains(line, hl_str_printf(arena, "'%.*s':", HL_STR_ARG(name)))) {
        add_folder(self, hl_path_parent(arena, path));
        return true;
    }
    return hl_str_starts(line, HL_S("NAMESPACES"));
}

static bool read_record(const finder *self, const char *file, hl_error *err)
{
    hl_own_paths *paths = self->paths;
    if (hl_file_contains(file, paths->roots[0]) || hl_file_contains(file, paths->roots[1]))
        return hl_fail(err, HL_ERR_INPUT,
                       "--build installed both revisions in one Python environment, as %s shows; "
                       "install your checkout there again, and " OWN_ENVIRONMENT,
                       file);
    HL_AUTO(hl_mapped) bytes = hl_map_or_empty(file);
    hl_paths named = {0};
    bool ok = true;
    for (hl_str rest = bytes, line; ok && hl_str_split(&rest, '\n', &line); named.len = 0) {
        hl_own_paths_in(paths, hl_str_copy(paths->arena, line).ptr, &named);
        for (size_t i = 0; ok && i < named.len; i++) {
            /* A module that is one file is recorded without its ending. */
            const char *module = hl_cstr_printf(paths->arena, "%s.py", named.at[i]);
            ok = !(hl_own_paths_may_differ(paths, named.at[i]) ||
                   hl_own_paths_may_differ(paths, module)) ||
                 take_path(self, hl_str_of(file), line, named.at[i]) ||
                 hl_fail(err, HL_ERR_INPUT,
                         "%s makes Python import from %s%s, in both revisions; " OWN_ENVIRONMENT,
                         file, paths->top, named.at[i]);
        }
    }
    return ok;
}

/* `prefix` is a pattern. */
static bool read_records(const finder *self, const char *prefix, hl_error *err)
{
    static const char *const records[] = {"*.pth", "_*editable*.py", "*.dist-info/direct_url.json"};
    bool ok = true;
    for (size_t i = 0; ok && i < HL_COUNT(records); i++) {
        hl_arena *arena = self->paths->arena;
        hl_paths found =
            hl_glob(arena, hl_cstr_printf(arena, "%s/lib*/py*/*-packages/%s", prefix, records[i]));
        for (size_t k = 0; ok && k < found.len; k++)
            ok = read_record(self, found.at[k], err);
    }
    return ok;
}

bool hl_python_find_folders(hl_own_paths *paths, hl_paths programs, size_t side, hl_buf *folders,
                            hl_error *err)
{
    finder self = {paths, side, folders};
    hl_arena *arena = paths->arena;
    const char *home = getenv("HOME");
    bool ok = true;
    for (size_t i = 0; ok && paths->top && i < programs.len; i++) {
        hl_str name = hl_str_basename(hl_str_of(programs.at[i]));
        const char *prefix = hl_path_parent(arena, hl_path_parent(arena, programs.at[i]));
        if ((!hl_str_starts(name, HL_S("python")) && !hl_str_starts(name, HL_S("pypy"))) ||
            hl_path_is_within(prefix, paths->roots[side]))
            continue;
        ok = read_records(&self, prefix, err);
        if (hl_file_state(hl_path_join(arena, prefix, "pyvenv.cfg")))
            continue;
        /* Where pyenv's shims lead, and where pip installs outside a virtual environment. */
        ok = ok && read_records(&self, hl_path_join(arena, prefix, "versions/*"), err) &&
             read_records(&self, "/usr/local", err) &&
             (!home || read_records(&self, hl_path_join(arena, home, ".local"), err));
    }
    return ok;
}
