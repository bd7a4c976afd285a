#include "pgo/enclosure.h"

#include <unistd.h>

#include "exec/refusal.h"
#include "pgo/tools.h"
#include "pgo/tree_copy.h"
#include "pgo/workload.h"

/* A cache is in the folder that `variable` names, or else in its usual one. */
typedef struct {
    const char *variable, *usual; /* `usual` is below $HOME, or below $XDG_CACHE_HOME for .cache. */
    const char *part;             /* What of that folder is the cache. */
} cache;

/* Not the folders that `cargo install` and `go install` write to, nor any settings. */
static const cache caches[] = {
    {"CARGO_HOME", ".cargo", "registry"},
    {"CARGO_HOME", ".cargo", "git"},
    {"CARGO_HOME", ".cargo", ".package-cache"},
    {"CARGO_HOME", ".cargo", ".package-cache-mutate"},
    {"RUSTUP_HOME", ".rustup", "toolchains"},
    {"RUSTUP_HOME", ".rustup", "downloads"},
    {"RUSTUP_HOME", ".rustup", "tmp"},
    {"RUSTUP_HOME", ".rustup", "update-hashes"},
    {"GOCACHE", ".cache/go-build", ""},
    {"CCACHE_DIR", ".cache/ccache", ""},
    {"CCACHE_DIR", ".ccache", ""},
    {"CLANG_MODULE_CACHE_PATH", ".cache/clang", ""},
    {"ZIG_GLOBAL_CACHE_DIR", ".cache/zig", ""},
    {"PIP_CACHE_DIR", ".cache/pip", ""},
    {"npm_config_cache", ".npm", ""},
};

enum { CARGO_DOWNLOADS = 2 }; /* The first rows, which Cargo needs to fetch anything. */

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    return value && value[0] ? value : NULL;
}

static const char *place_of(const cache *entry, hl_arena *arena)
{
    hl_str below = hl_str_of(entry->usual);
    const char *folder = setting(entry->variable);
    if (!folder && setting("XDG_CACHE_HOME") && hl_str_take(&below, HL_S(".cache/")))
        folder = hl_path_join(arena, setting("XDG_CACHE_HOME"), below.ptr);
    if (!folder && setting("HOME"))
        folder = hl_path_join(arena, setting("HOME"), entry->usual);
    return folder ? hl_path_absolute(arena, hl_path_join(arena, folder, entry->part)) : NULL;
}

/* A tool cannot make its cache in a read-only folder, so one that the project needs is made. */
static void add_cache(hl_enclosure *self, const char *path, bool is_needed)
{
    if (path && is_needed)
        hl_make_folders(path, HL_UNREPORTED);
    hl_rules_add_cache(&self->rules, self->arena, path);
}

/* `go env -w` can move them, so go is asked. */
static void add_go_caches(hl_enclosure *self)
{
    static const char *const places[][2] = {
        {"GOCACHE", ""}, {"GOMODCACHE", ""}, {"GOTMPDIR", ""}, {"GOPATH", "/pkg/sumdb"}};
    for (size_t i = 0; i < HL_COUNT(places); i++) {
        hl_str list = hl_go_setting(self->arena, places[i][0]);
        hl_str first;
        if (hl_str_split(&list, ':', &first) && hl_str_starts(first, HL_S("/")))
            add_cache(self, hl_cstr_printf(self->arena, "%.*s%s", HL_STR_ARG(first), places[i][1]),
                      true);
    }
}

static void make_rules(hl_enclosure *self, const hl_mirror *contents)
{
    hl_arena *arena = self->arena;
    hl_rules_grant(&self->rules, arena, self->work);
    for (size_t i = 0; i < self->writable.len; i++)
        hl_rules_grant(&self->rules, arena, self->writable.at[i]);
    hl_rules_add_temp_folders(&self->rules, arena, self->tmpdir);
    for (size_t i = 0; i < HL_COUNT(caches); i++)
        add_cache(self, place_of(&caches[i], arena), contents->has_rust && i < CARGO_DOWNLOADS);
    if (contents->has_go)
        add_go_caches(self);
    hl_rules_protect(&self->rules, arena, self->root);
    for (size_t i = 0; i < contents->reached.len; i++)
        hl_rules_protect(&self->rules, arena, contents->reached.at[i]);
}

static bool check_writable(const hl_enclosure *self, hl_error *err)
{
    for (size_t i = 0; i < self->writable.len; i++) {
        const char *path = self->writable.at[i];
        if (access(path, F_OK) != 0)
            return hl_fail(err, HL_ERR_USAGE, "--writable: there is no %s; make it first", path);
        if (self->method == HL_CONFINE_LANDLOCK &&
            hl_path_is_within(self->root, hl_path_absolute(self->arena, path)))
            hl_notify(self->observer, HL_NOTICE_CHOICE,
                      "--writable %s holds the project, so the builds can change your own files "
                      "there by their absolute paths",
                      path);
    }
    return true;
}

/* Links make the folder lead to the real files for hotlap, as the mount on it does for programs. */
static bool make_originals(const hl_enclosure *self, hl_error *err)
{
    hl_paths entries = {0};
    bool ok =
        hl_make_folders(self->originals, err) && hl_list_folder("/", self->arena, &entries, err);
    return ok &&
           HL_ALL(i, entries.len,
                  hl_make_link(entries.at[i],
                               hl_path_join(self->arena, self->originals, entries.at[i] + 1), err));
}

bool hl_enclosure_open(hl_enclosure *self, const char *root, const char *work, hl_error *err)
{
    self->root = root;
    self->method = self->is_waived ? HL_CONFINE_NONE : hl_confine_best_method();
    if (self->method == HL_CONFINE_NONE && !self->is_waived)
        return hl_fail(err, HL_ERR_SYSTEM,
                       "this system offers neither mount namespaces nor Landlock, so a build could "
                       "change your files through a link, an absolute path or `make install`; if "
                       "yours writes only below the current folder, add --unconfined");
    const char *temp = hl_path_join(self->arena, work, "tmp");
    self->originals = hl_path_join(self->arena, work, "real");
    if (!check_writable(self, err) || !hl_make_folders(temp, err) || !make_originals(self, err))
        return false;
    self->work = work;
    if (setting("TMPDIR"))
        self->tmpdir = hl_str_copy(self->arena, hl_str_of(setting("TMPDIR"))).ptr;
    return setenv("TMPDIR", temp, true) == 0 || hl_fail_errno(err, "cannot set TMPDIR");
}

void hl_enclosure_close(hl_enclosure *self)
{
    if (self->tmpdir)
        setenv("TMPDIR", self->tmpdir, true);
    else if (self->work)
        unsetenv("TMPDIR");
    for (size_t i = 0; i < self->confinements.len; i++)
        hl_confinement_close(self->confinements.at[i]);
    free((void *)self->confinements.at);
    free(self->rules.at);
    *self = (hl_enclosure){0};
}

bool hl_enclosure_confine(hl_enclosure *self, const hl_mirror *contents, const char *mirror,
                          const hl_confinement **out, hl_error *err)
{
    if (!self->rules.len && self->method != HL_CONFINE_NONE)
        make_rules(self, contents);
    hl_confine_plan plan = {self->method, &self->rules, .originals = self->originals};
    if (self->method == HL_CONFINE_MOUNTS && mirror) {
        plan.mirror = mirror;
        plan.replaced = contents->copied.at;
        plan.replaced_count = contents->copied.len;
    }
    hl_confinement *confinement;
    if (!hl_confinement_open(&plan, &confinement, err))
        return hl_fail_within(err, "cannot confine the build (--unconfined does without)");
    HL_PUSH(self->confinements, confinement);
    *out = confinement;
    return true;
}

const char *hl_enclosure_refusal(const hl_enclosure *self, const hl_confinement *confinement,
                                 const char *folder, hl_str output, bool has_failed)
{
    hl_arena *arena = self->arena;
    hl_refusal refusal = hl_refusal_in(confinement, folder, output, arena);
    if (refusal.path && self->method != HL_CONFINE_MOUNTS &&
        hl_path_is_within(refusal.path, self->root))
        return hl_cstr_printf(
            arena,
            "it was kept from writing to %s, in your own project and not in its "
            "copy: use a relative path there, or to let it change your files, add "
            "--writable %s",
            refusal.path, hl_quoted(arena, refusal.folder));
    if (refusal.path)
        return hl_cstr_printf(arena,
                              "it was kept from writing to %s, which is outside its copy of the "
                              "project: to allow that, add --writable %s",
                              refusal.path, hl_quoted(arena, refusal.folder));
    if (!confinement || !has_failed)
        return NULL;
    if (hl_str_contains(output, HL_S("sudo: ")))
        return "sudo does not work in a confined build: leave that step out, or add --unconfined";
    return refusal.is_likely
               ? "it may have been kept from writing outside its copy of the project: "
                 "to allow a folder, add --writable FOLDER"
               : NULL;
}
