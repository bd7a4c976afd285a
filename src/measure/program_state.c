#include "measure/program_state.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/intern.h"
#include "base/number.h"
#include "exec/process.h"
#include "exec/words.h"
#include "io/folder_walk.h"
#include "io/json_value.h"
#include "io/proc.h"

/* Files past these limits are known by their size and date, or in the folders not at all. */
enum { MOST_ENTRIES = 20000, MOST_BYTES_READ = 256 << 20 };

/* Code that need not be executable. Data is left out, since launches and reports write it too. */
#define CODE_ENDINGS                                                                              \
    ".so .dylib .dll .wasm .jar .class .node .py .js .mjs .cjs .ts .rb .lua .pl .php .jl .R .sh " \
    ".c .h .cc .cpp .hpp .cu .rs .go .java .kt .cs .swift .zig Makefile"

typedef struct {
    hl_program_surveyor *surveyor;
    const hl_suite_section *settings;
    const char *const *environment;
    hl_arena arena;
    hl_strings seen;  /* Absolute paths. */
    hl_paths folders; /* To search for code, in this order. */
    uint64_t bytes_read;
    hl_program_state state;
} survey;

static uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t both[] = {a, b};
    return hl_digest_of(HL_BYTES_OF(both)).low;
}

static uint64_t digest_of(const char *text)
{
    return hl_digest_of(hl_str_of(text)).low;
}

static hl_program_mark mark_of_file(survey *self, const char *path, const struct stat *info)
{
    hl_program_surveyor *surveyor = self->surveyor;
    uint64_t written = hl_file_state(path);
    int64_t modified_ns = hl_file_modified_ns(path);
    self->state.newest_ns = HL_MAX(self->state.newest_ns, modified_ns);
    /* The folders stay out of the mark, so that a project can be moved. */
    uint64_t name = hl_digest_of(hl_str_basename(hl_str_of(path))).low;
    if (self->bytes_read + (uint64_t)info->st_size > MOST_BYTES_READ)
        return (hl_program_mark){mix(name, mix((uint64_t)info->st_size, (uint64_t)modified_ns)),
                                 written};
    self->bytes_read += (uint64_t)info->st_size;
    uint32_t index = HL_INTERN(&surveyor->known, digest_of(path), written, surveyor->digests,
                               hl_file_digest(path));
    return (hl_program_mark){mix(name, surveyor->digests.at[index]), written};
}

static bool is_new(survey *self, const char *path)
{
    hl_str rest = hl_str_of(path);
    bool is_output =
        hl_str_take(&rest, hl_str_of(self->surveyor->output)) && (!rest.len || rest.ptr[0] == '.');
    return !is_output && strcmp(path, self->surveyor->suite_file) != 0 &&
           hl_strings_add(&self->seen, hl_str_of(path));
}

static bool is_code(const char *path, const struct stat *info)
{
    return (info->st_mode & 0111) || hl_str_ends_in(hl_str_of(path), CODE_ENDINGS) ||
           hl_str_contains(hl_str_basename(hl_str_of(path)), HL_S(".so."));
}

static bool is_of_the_system(const char *path)
{
    return hl_is_kernel_path(path) || hl_path_is_within(path, "/dev");
}

/* Not /tmp or /usr/bin, which hold everybody's files. */
static void add_folder(survey *self, const char *path)
{
    if (strchr(path + 1, '/') && !hl_path_is_within(path, "/usr") && is_new(self, path))
        hl_paths_add(&self->arena, &self->folders, path);
}

static void add_path(survey *self, const char *name, bool with_neighbours)
{
    struct stat info;
    if (stat(name, &info) != 0)
        return;
    const char *path = hl_path_absolute(&self->arena, name);
    if (is_of_the_system(name) || is_of_the_system(path))
        return;
    if (S_ISDIR(info.st_mode))
        add_folder(self, path);
    if (!S_ISREG(info.st_mode) || !is_new(self, path))
        return;
    hl_program_mark mark = mark_of_file(self, path, &info);
    HL_PUSH(self->state.marks, mark);
    if (with_neighbours && is_code(path, &info))
        add_folder(self, hl_path_parent(&self->arena, path));
}

static void add_word(survey *self, const char *word)
{
    const char *path =
        hl_path_of_word(&self->arena, self->environment, self->settings->folder, word);
    add_path(self, path, true);
    hl_paths found = strpbrk(word, "*?") ? hl_glob(&self->arena, path) : (hl_paths){0};
    if (found.len) {
        size_t first = self->state.marks.len;
        for (size_t i = 0; i < HL_MIN(found.len, MOST_ENTRIES); i++)
            add_path(self, found.at[i], false);
        /* One mark for all, which a further file changes too. */
        hl_program_mark all = {0};
        for (; self->state.marks.len > first; self->state.marks.len--)
            all = (hl_program_mark){mix(all.mark, HL_LAST(self->state.marks).mark),
                                    mix(all.written, HL_LAST(self->state.marks).written)};
        HL_PUSH(self->state.marks, all);
    }
    if (self->surveyor->shared_files_only || strchr(word, '/'))
        return;
    const char *program = hl_find_program(&self->arena, self->environment, word);
    if (program)
        add_path(self, program, false);
}

static void add_line(survey *self, const char *line)
{
    HL_AUTO(hl_buf) expanded = {0};
    hl_paths words = {0};
    hl_suite_expand(line, self->environment, &expanded);
    /* The programs that are used are looked up on PATH; the rest of its folders is of no concern.
     */
    if (!hl_str_starts(hl_str_of(line), HL_S("PATH=")))
        hl_add_possible_paths(hl_buf_cstr(&expanded), &self->arena, &words);
    for (size_t i = 0; i < words.len; i++)
        add_word(self, words.at[i]);
    for (hl_str name; !self->surveyor->shared_files_only && hl_next_variable(&line, &name);)
        if (!hl_str_eq(name, HL_S("PATH")) && !hl_str_eq(name, HL_S("PWD")))
            HL_PUSH(self->state.marks,
                    (hl_program_mark){mix(hl_digest_of(name).low, digest_of(hl_environment_value(
                                                                      self->environment, name)))});
}

/* What a program loads, such as its modules and libraries. The nearest files come first. */
static void add_code(survey *self)
{
    hl_program_mark all = {0};
    HL_AUTO(hl_folder_walk) walk = {0};
    for (size_t i = 0; i < self->folders.len && walk.found.len < MOST_ENTRIES; i++)
        hl_folder_walk_enter(&walk, self->folders.at[i], HL_UNREPORTED);
    for (size_t entries = 0; entries < MOST_ENTRIES && hl_folder_walk_next(&walk); entries++) {
        const char *path = walk.path;
        if (hl_str_basename(hl_str_of(path)).ptr[0] == '.')
            continue;
        if (S_ISDIR(walk.info.st_mode) && is_new(self, path) && walk.found.len < MOST_ENTRIES)
            hl_folder_walk_enter(&walk, path, HL_UNREPORTED);
        if (!S_ISREG(walk.info.st_mode) || !is_code(path, &walk.info) || !is_new(self, path))
            continue;
        hl_program_mark one = mark_of_file(self, path, &walk.info);
        all = (hl_program_mark){mix(all.mark, one.mark), mix(all.written, one.written)};
    }
    HL_PUSH(self->state.marks, all);
}

hl_program_state hl_program_state_of(hl_program_surveyor *surveyor,
                                     const hl_suite_section *settings)
{
    survey self = {surveyor, settings};
    self.environment = hl_suite_environment(settings->env, settings->env_count, &self.arena);
    if (surveyor->uncommitted)
        HL_PUSH(self.state.marks, (hl_program_mark){surveyor->uncommitted});
    const char *folder = hl_path_absolute(&self.arena, settings->folder);
    if (is_new(&self, folder))
        hl_paths_add(&self.arena, &self.folders, folder);
    add_line(&self, settings->command);
    if (settings->setup)
        add_line(&self, settings->setup);
    for (size_t i = 0; i < settings->env_count; i++)
        add_line(&self, settings->env[i]);
    add_code(&self);
    hl_strings_free(&self.seen);
    hl_arena_free(&self.arena);
    return self.state;
}

static const hl_program_mark *find_mark(const hl_program_state *state, uint64_t mark)
{
    for (size_t i = 0; i < state->marks.len; i++)
        if (state->marks.at[i].mark == mark)
            return &state->marks.at[i];
    return NULL;
}

void hl_program_state_write(const hl_program_state *before, const hl_program_state *after,
                            hl_buf *out)
{
    size_t start = out->len;
    HL_EACH (const hl_program_mark, one, before->marks) {
        const hl_program_mark *now = find_mark(after, one->mark);
        if (now && now->written == one->written)
            hl_buf_printf(out, "%s%" PRIx64, out->len > start ? " " : "", one->mark);
    }
}

bool hl_program_state_fits(const hl_program_state *state, hl_str line)
{
    HL_AUTO(hl_buf) scratch = {0};
    hl_str marks = hl_json_as_text(hl_json_member(line, HL_PROGRAM_KEY), &scratch);
    bool fits = true;
    uint64_t mark;
    for (hl_str word; fits && hl_str_split(&marks, ' ', &word);)
        fits = hl_parse_hex(word, &mark) && find_mark(state, mark);
    return fits;
}

bool hl_program_state_outdates(const hl_program_state *state, hl_str line, int64_t saved_ns)
{
    size_t count = 0;
    for (hl_str marks = hl_json_member(line, HL_PROGRAM_KEY), word;
         hl_str_split(&marks, ' ', &word);)
        count++;
    return state->newest_ns > saved_ns && state->marks.len >= count &&
           !hl_program_state_fits(state, line);
}

void hl_program_state_free(hl_program_state *state)
{
    free(state->marks.at);
    *state = (hl_program_state){0};
}

void hl_program_surveyor_free(hl_program_surveyor *surveyor)
{
    hl_map_free(&surveyor->known);
    free(surveyor->digests.at);
}
