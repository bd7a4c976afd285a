#include "measure/own_paths.h"

#include <unistd.h>

#include "exec/process.h"
#include "exec/words.h"

#define QUOTING "'\"\\"
#define PATH_ENDS " \t\n:;,=&|<>()`$"
#define BRACKET_ENDS "]}" /* As in a script's list of paths. */

enum { LONGEST_PATH = 4096 };

/* One place where a text names the checkout, or something in it. */
typedef struct {
    size_t from, to;  /* The bytes that spell the top. */
    const char *path; /* What follows them, without its quoting. */
} mention;

static const char *below(const hl_own_paths *self, const char *root, const char *path)
{
    return hl_cstr_printf(self->arena, "%s%s", root, path);
}

/* `path` may hold wildcards. */
static bool exists(const hl_own_paths *self, const char *root, const char *path)
{
    const char *whole = below(self, root, path);
    return access(whole, F_OK) == 0 || (strpbrk(path, "*?[") && hl_glob(self->arena, whole).len);
}

static void add_spelling(hl_own_paths *self, const char *top)
{
    static const char *const homes[] = {"~", "$HOME", "${HOME}"};
    const char *home = getenv("HOME");
    hl_paths_add(self->arena, &self->spellings, top);
    for (size_t i = 0; home && strlen(home) > 1 && i < HL_COUNT(homes); i++)
        if (hl_path_is_within(top, home))
            hl_paths_add(self->arena, &self->spellings, below(self, homes[i], top + strlen(home)));
}

/* The shell's PWD, and so the paths made from it, may lead to the checkout through a link. */
static void find_spellings(hl_own_paths *self)
{
    if (self->spellings.len || !self->top || strcmp(self->top, "/") == 0)
        return;
    add_spelling(self, self->top);
    for (const char *up = getenv("PWD"); up && up[0] == '/' && up[1];
         up = hl_path_parent(self->arena, up))
        if (strcmp(hl_path_absolute(self->arena, up), self->top) == 0)
            add_spelling(self, up);
}

/* The length of `spelling` at the start of `text`, in which it may be quoted; or 0. */
static size_t length_of_spelling(const char *text, const char *spelling)
{
    size_t at = 0;
    for (const char *wanted = spelling; *wanted; wanted++, at++) {
        while (at && text[at] != *wanted && hl_is_one_of(text[at], QUOTING))
            at++;
        if (text[at] != *wanted)
            return 0;
    }
    return !text[at] || hl_is_one_of(text[at], "/" QUOTING PATH_ENDS BRACKET_ENDS) ? at : 0;
}

/* A blank or a colon may end the path or be part of it, so the longest that exists is taken. */
static const char *path_at(const hl_own_paths *self, const char *text)
{
    HL_AUTO(hl_buf) path = {0};
    const char *found = NULL;
    for (const char *at = text; path.len < LONGEST_PATH; at++) {
        if (!*at || hl_is_one_of(*at, PATH_ENDS BRACKET_ENDS)) {
            const char *part = hl_str_copy(self->arena, hl_buf_str(&path)).ptr;
            if (!found || exists(self, self->top, part) || exists(self, self->roots[0], part))
                found = part;
        }
        if (!*at || (!path.len && !hl_is_one_of(*at, "/" QUOTING)))
            break;
        if (!hl_is_one_of(*at, QUOTING))
            hl_buf_add_byte(&path, *at);
    }
    return found ? found : "";
}

/* Not in the middle of another path, but perhaps after a flag's letter, as in -I/src. */
static bool can_start_path(const char *text, size_t at)
{
    size_t word = at;
    while (word && hl_is_alpha(text[word - 1]))
        word--;
    if (word && word < at && text[word - 1] == '-')
        at = word - 1;
    return !at || hl_is_one_of(text[at - 1], "@{" QUOTING PATH_ENDS) ||
           hl_str_ends((hl_str){text, at}, HL_S("file://"));
}

/* for (mention at = {0}; next_mention(self, text, &at);) */
static bool next_mention(hl_own_paths *self, const char *text, mention *out)
{
    find_spellings(self);
    for (size_t at = out->to; text[at]; at++) {
        for (size_t i = 0; i < self->spellings.len; i++) {
            size_t length = length_of_spelling(text + at, self->spellings.at[i]);
            if (!length || !can_start_path(text, at))
                continue;
            *out = (mention){at, at + length, path_at(self, text + at + length)};
            const char *inside = below(self, self->roots[0], out->path);
            if (!strstr(out->path, "/..") ||
                hl_path_is_within(hl_path_absolute(self->arena, inside), self->roots[0]))
                return true;
        }
    }
    return false;
}

/* A folder that git keeps only for a .gitkeep or a submodule has its contents in the checkout. */
static bool worktrees_have(const hl_own_paths *self, const char *path)
{
    bool have = true;
    for (size_t side = 0; side < 2; side++) {
        const char *root = self->roots[side];
        bool is_subfolder = strlen(path) > 1 && hl_is_folder(below(self, root, path));
        have &= exists(self, root, is_subfolder ? below(self, path, "/*") : path);
    }
    return have;
}

bool hl_own_paths_is_tool(const hl_own_paths *self, const char *path)
{
    const char *whole = below(self, self->top, path);
    const char *above = hl_path_parent(self->arena, hl_path_parent(self->arena, whole));
    return strstr(path, "/node_modules/") || exists(self, above, "/pyvenv.cfg") ||
           exists(self, above, "/conda-meta");
}

static bool is_compiled_program(const hl_own_paths *self, const char *path)
{
    const char *whole = below(self, self->top, path);
    if (!hl_is_program(whole) || hl_own_paths_is_tool(self, path) ||
        !hl_path_is_within(hl_path_absolute(self->arena, whole), self->top))
        return false;
    HL_AUTO(hl_mapped) bytes = hl_map_or_empty(whole);
    return hl_str_starts(bytes, HL_S("\177ELF")) ||
           hl_str_starts(bytes, HL_S("\xcf\xfa\xed\xfe")); /* Mach-O. */
}

static bool is_build_folder(const hl_own_paths *self, const char *path)
{
    static const char *const marks[] = {"/CMakeCache.txt", "/build.ninja", "/config.status",
                                        "/.rustc_info.json"};
    return HL_ANY(i, HL_COUNT(marks), exists(self, self->top, below(self, path, marks[i])));
}

static bool is_own(const hl_own_paths *self, const char *path)
{
    return HL_ANY(i, self->products.len, strcmp(path, self->products.at[i]) == 0) ||
           worktrees_have(self, path) || is_compiled_program(self, path) ||
           is_build_folder(self, path);
}

bool hl_own_paths_may_differ(const hl_own_paths *self, const char *path)
{
    const char *first = below(self, self->roots[0], path);
    return is_own(self, path) &&
           (!worktrees_have(self, path) || hl_is_folder(first) ||
            hl_file_digest(first) != hl_file_digest(below(self, self->roots[1], path)));
}

void hl_own_paths_in(hl_own_paths *self, const char *line, hl_paths *out)
{
    for (mention at = {0}; next_mention(self, line, &at);)
        hl_paths_add(self->arena, out, at.path);
    for (hl_str name; hl_next_variable(&line, &name);) {
        const char *value = hl_environment_value(NULL, name);
        for (mention at = {0}; value && next_mention(self, value, &at);)
            hl_paths_add(self->arena, out, at.path);
    }
}

static uint64_t state_of(const hl_own_paths *self, const char *path)
{
    return hl_file_state(below(self, self->top, path));
}

/* The maker may take it for granted that the product's folder is there, as in the checkout. */
static void add_product(hl_own_paths *self, const char *path)
{
    hl_paths_add(self->arena, &self->products, path);
    const char *folder = hl_path_parent(self->arena, path);
    /* The maker then fails, and says why. */
    for (size_t side = 0; side < 2 && !worktrees_have(self, folder); side++)
        if (exists(self, self->top, folder) && !is_own(self, folder))
            hl_make_folders(below(self, self->roots[side], folder), HL_UNREPORTED);
}

void hl_own_paths_expect(hl_own_paths *self, const char *command, const char *maker)
{
    hl_paths used = {0};
    hl_paths made = {0};
    hl_own_paths_in(self, command, &used);
    hl_own_paths_in(self, maker ? maker : "", &made);
    mention program = {0};
    if (maker && next_mention(self, command, &program) && program.from <= 1 &&
        !exists(self, self->top, program.path))
        hl_paths_add(self->arena, &self->products, program.path);
    for (size_t i = 0; i < used.len; i++) {
        const char *path = used.at[i];
        if (worktrees_have(self, path))
            continue;
        HL_PUSH(self->watched, (hl_watched_path){path, state_of(self, path)});
        if (exists(self, self->top, path) && !is_own(self, path))
            continue; /* It may be an input of both. */
        for (size_t k = 0; k < made.len; k++) {
            if (worktrees_have(self, made.at[k]) ||
                !(hl_path_is_within(path, made.at[k]) || hl_path_is_within(made.at[k], path)))
                continue;
            add_product(self, made.at[k]);
            hl_paths_add(self->arena, &self->products, path);
        }
    }
}

bool hl_own_paths_check_builds(const hl_own_paths *self, hl_error *err)
{
    HL_EACH (const hl_watched_path, one, self->watched)
        if (one->state != state_of(self, one->path) && !is_own(self, one->path))
            return hl_fail(err, HL_ERR_INPUT,
                           "both builds wrote to %s%s, so both revisions would use the second's; "
                           "give it as a relative path, in --build and in the command",
                           self->top, one->path);
    return true;
}

bool hl_own_paths_check_command(hl_own_paths *self, const char *command, bool may_make,
                                hl_error *err)
{
    for (mention at = {0}; next_mention(self, command, &at);) {
        if (!may_make && is_compiled_program(self, at.path) && !worktrees_have(self, at.path))
            return hl_fail(err, HL_ERR_INPUT,
                           "%s%s is compiled, and neither committed nor made by --build, so both "
                           "revisions would run the same program; give a --build that makes it, or "
                           "if it is only a tool, copy it out of the checkout",
                           self->top, at.path);
        if (!hl_strings_add(&self->told, hl_str_of(at.path)))
            continue;
        hl_notify(self->observer, HL_NOTICE_CHOICE,
                  is_own(self, at.path)
                      ? "each revision uses its own copy of %s%s"
                      : "both revisions share %s%s, since their worktrees do not both have it",
                  self->top, at.path);
    }
    return true;
}

static void add_for_shell(hl_buf *out, const char *root)
{
    bool is_bare = !hl_open_quote(hl_buf_str(out));
    for (; *root; root++) {
        if (is_bare && hl_is_one_of(*root, PATH_ENDS QUOTING "*?[#"))
            hl_buf_add_byte(out, '\\');
        hl_buf_add_byte(out, *root);
    }
}

static const char *redirect(hl_own_paths *self, const char *text, size_t side, bool for_shell)
{
    hl_buf out = {0};
    size_t copied = 0;
    for (mention at = {0}; next_mention(self, text, &at);) {
        if (!is_own(self, at.path))
            continue;
        hl_buf_add(&out, (hl_str){text + copied, at.from - copied});
        if (for_shell) {
            char before = hl_open_quote((hl_str){text, at.from});
            char after = hl_open_quote((hl_str){text, at.to});
            add_for_shell(&out, self->roots[side]);
            if (before != after) /* As in "$HOME"/project. */
                hl_buf_printf(&out, "%.1s%.1s", (char[]){before, 0}, (char[]){after, 0});
        } else {
            hl_buf_add_text(&out, self->roots[side]);
        }
        copied = at.to;
    }
    if (!copied)
        return text;
    hl_buf_add_text(&out, text + copied);
    return hl_str_from_buf(self->arena, &out).ptr;
}

const char *hl_own_line(hl_own_paths *self, const char *line, size_t side)
{
    return line ? redirect(self, line, side, true) : NULL;
}

const char *hl_own_text(hl_own_paths *self, const char *text, size_t side)
{
    return redirect(self, text, side, false);
}

const char *const *hl_own_environment(hl_own_paths *self, size_t side, const char *folder,
                                      const char *setting)
{
    hl_str replaced = setting ? (hl_str){setting, strcspn(setting, "=") + 1} : HL_S("PWD=");
    hl_paths own = {0};
    hl_paths_add_all(self->arena, &own,
                     (const char *[]){below(self, "PWD=", folder), setting, NULL});
    for (const char *const *at = hl_environment_with(self->arena, hl_git_variables); *at; at++) {
        hl_str variable = hl_str_of(*at);
        if (hl_str_starts(variable, HL_S("HOME=")) || hl_str_starts(variable, HL_S("TMPDIR=")))
            hl_paths_add(self->arena, &own, *at);
        else if (!hl_str_starts(variable, HL_S("PWD=")) && !hl_str_starts(variable, replaced))
            hl_paths_add(self->arena, &own, redirect(self, *at, side, false));
    }
    return own.at;
}

void hl_own_paths_free(hl_own_paths *self)
{
    free(self->watched.at);
    hl_strings_free(&self->told);
}
