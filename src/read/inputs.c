#include "read/inputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include "io/files.h"
#include "io/folder_walk.h"
#include "io/output_file.h"
#include "io/sink.h"
#include "read/format.h"

typedef struct {
    hl_inputs *out;
    const hl_observer *observer;
    const char *word, *output;
    bool (*is_one_input)(const char *folder);
    uint32_t operand;
    struct stat output_file, streams[2]; /* All zero unless it is a plain file. */
} gatherer;

static hl_input describe(const char *path, const struct stat *info)
{
    if (!S_ISREG(info->st_mode))
        return (hl_input){path, S_ISDIR(info->st_mode) ? 0 : UINT64_MAX};
#ifdef __APPLE__
    struct timespec written = info->st_mtimespec;
#else
    struct timespec written = info->st_mtim;
#endif
    const int64_t second = 1000000000;
    bool fits = written.tv_sec > 0 && written.tv_sec < INT64_MAX / second;
    return (hl_input){path, (uint64_t)info->st_size,
                      .written_ns = fits ? written.tv_sec * second + written.tv_nsec : 0};
}

hl_input hl_input_named(const char *path)
{
    struct stat info;
    bool known = strcmp(path, "-") != 0 && stat(path, &info) == 0;
    return known ? describe(path, &info) : (hl_input){path, UINT64_MAX};
}

static bool is_list(const char *word)
{
    return word[0] == '@' && word[1] && access(word, F_OK) != 0;
}

bool hl_names_many_files(const char *word)
{
    return is_list(word) ||
           (strcmp(word, "-") != 0 && hl_is_folder(word) && !hl_format_of_folder(word));
}

/* A folder that is one input, as Criterion's is, has its files read without being listed. */
static bool spares_folder(gatherer *work, const char *path, hl_error *err)
{
    hl_arena *arena = &work->out->arena;
    return !S_ISREG(work->output_file.st_mode) || !hl_format_of_folder(path) ||
           !hl_path_is_within(hl_path_absolute(arena, work->output),
                              hl_path_absolute(arena, path)) ||
           hl_fail(err, HL_ERR_SYSTEM,
                   "cannot write %s: it is part of the input %s; write elsewhere, or if it is an "
                   "earlier result, remove it first",
                   work->output, path);
}

/* Nothing tells an earlier result from a recording, so neither is replaced. */
static bool add_file(gatherer *work, const char *path, const struct stat *info, hl_error *err)
{
    if (hl_is_same_file(&work->output_file, info))
        return !hl_format_of(path, &(hl_read_request){0}) ||
               hl_fail(err, HL_ERR_SYSTEM,
                       "cannot write %s: it is one of the captures in %s; write elsewhere, or if "
                       "it is an earlier result, remove it first",
                       work->output, work->word);
    if (S_ISDIR(info->st_mode) && !spares_folder(work, path, err))
        return false;
    hl_input file = describe(path, info);
    file.operand = work->operand;
    file.gathered = true;
    if (!hl_is_same_file(&work->streams[0], info) && !hl_is_same_file(&work->streams[1], info))
        HL_PUSH(work->out->files, file);
    return true;
}

/* Whether it is a link to something that the folder holds anyway, as "latest" often is. */
static bool links_within(gatherer *work, const char *path, const char *folder)
{
    struct stat info;
    if (lstat(path, &info) != 0 || !S_ISLNK(info.st_mode))
        return false;
    const char *target = hl_path_absolute(&work->out->arena, path);
    return hl_path_is_within(target, folder) && !strstr(target + strlen(folder), "/.");
}

static bool add_folder(gatherer *work, const char *path, const struct stat *top, hl_error *err)
{
    if (hl_format_of_folder(path) || (work->is_one_input && work->is_one_input(path)))
        return add_file(work, path, top, err);
    const char *whole = hl_path_absolute(&work->out->arena, path);
    HL_AUTO(hl_folder_walk) walk = {.as_browsed = true};
    bool ok = hl_folder_walk_enter(&walk, path, err);
    while (ok && hl_folder_walk_next(&walk)) {
        const char *next = hl_str_copy(&work->out->arena, hl_str_of(walk.path)).ptr;
        hl_error closed;
        if (walk.error)
            hl_notify(work->observer, HL_NOTICE_DAMAGE, "left out %s: cannot open it: %s", next,
                      strerror(walk.error));
        else if (links_within(work, next, whole))
            hl_notify(work->observer, HL_NOTICE_CHOICE,
                      "left out %s: it links to another part of the folder", next);
        else if (hl_path_is_earlier_result(next))
            hl_notify(work->observer, HL_NOTICE_CHOICE,
                      "left out %s: it is an earlier result that hotlap set aside", next);
        else if (S_ISREG(walk.info.st_mode) || hl_format_of_folder(next))
            ok = add_file(work, next, &walk.info, err);
        else if (!S_ISDIR(walk.info.st_mode))
            hl_notify(work->observer, HL_NOTICE_CHOICE, "left out %s: it is no plain file", next);
        else if (!hl_folder_walk_enter(&walk, next, &closed))
            hl_notify(work->observer, HL_NOTICE_DAMAGE, "left out a folder: %s", closed.message);
    }
    return ok;
}

static bool add_listed(gatherer *work, const char *list, hl_str name, hl_error *err)
{
    hl_arena *arena = &work->out->arena;
    const char *path = hl_str_copy(arena, hl_str_eq(name, HL_S("-")) ? HL_S("./-") : name).ptr;
    struct stat info;
    if (stat(path, &info) != 0) {
        hl_error_set_errno(err, "cannot open %s", path);
        if (path[0] == '/')
            return false;
        path = hl_path_join(arena, hl_path_parent(arena, list), path);
        if (stat(path, &info) != 0)
            return false;
    }
    return S_ISDIR(info.st_mode) ? add_folder(work, path, &info, err)
                                 : add_file(work, path, &info, err);
}

static bool add_lines(gatherer *work, const char *list, hl_str text, hl_error *err)
{
    /* As `find -print0` writes them, names can hold anything. */
    bool verbatim = text.len && text.ptr[text.len - 1] == '\0';
    if (!verbatim && hl_str_find_byte(text, '\0') != HL_NOWHERE)
        return hl_fail(err, HL_ERR_INPUT, "it is no list of files; to read it, leave out the @");
    hl_str line;
    for (size_t number = 1; hl_str_split(&text, verbatim ? '\0' : '\n', &line); number++) {
        line = verbatim ? line : hl_str_trim(hl_without_bom(line));
        if (line.len && (verbatim || line.ptr[0] != '#') && !add_listed(work, list, line, err))
            return hl_fail_within(err, "line %zu", number);
    }
    return true;
}

static bool add_list(gatherer *work, const char *list, hl_error *err)
{
    if (hl_path_replaces(work->output, list))
        return hl_fail(err, HL_ERR_SYSTEM, "cannot write %s: it is the list of inputs",
                       work->output);
    HL_AUTO(hl_source) *source = NULL;
    hl_str text = {0};
    bool ok = hl_source_open(list, &source, err);
    for (size_t want = HL_HEAD_SIZE; ok; want *= 2) {
        ok = hl_source_peek(source, want, &text, err);
        if (text.len < want)
            break;
        if (want >= HL_RECORD_LIMIT)
            ok = hl_fail(err, HL_ERR_INPUT, "the list is longer than the limit of %zu MiB",
                         HL_RECORD_LIMIT >> 20);
    }
    if (ok && hl_source_damage(source))
        ok = hl_fail(err, HL_ERR_INPUT, "%s", hl_source_damage(source));
    ok = ok && add_lines(work, list, text, err);
    return ok || hl_fail_within(err, "%s", hl_source_name_of(list));
}

static bool add_word(gatherer *work, hl_error *err)
{
    const char *word = work->word;
    if (!hl_names_many_files(word)) {
        HL_PUSH(work->out->files, hl_input_named(word));
        HL_LAST(work->out->files).operand = work->operand;
        return hl_is_folder(word) ? spares_folder(work, word, err)
                                  : hl_check_spares_input(work->output, word, err);
    }
    size_t before = work->out->files.len;
    struct stat info;
    bool is_folder = stat(word, &info) == 0;
    return (is_folder ? add_folder(work, word, &info, err) : add_list(work, word + 1, err)) &&
           (work->out->files.len > before ||
            hl_fail(err, HL_ERR_INPUT, "%s: the %s has no files to read", word,
                    is_folder ? "folder" : "list"));
}

bool hl_inputs_gather(const char *const *words, size_t count, const char *output,
                      const hl_observer *observer, hl_inputs *out, hl_error *err)
{
    return hl_inputs_gather_with(words, count, output, NULL, observer, out, err);
}

bool hl_inputs_gather_with(const char *const *words, size_t count, const char *output,
                           bool (*is_one_input)(const char *folder), const hl_observer *observer,
                           hl_inputs *out, hl_error *err)
{
    *out = (hl_inputs){0};
    gatherer work = {out, observer, .output = output, .is_one_input = is_one_input};
    struct stat info;
    if (!hl_path_is_stdout(output) && stat(output, &info) == 0 && S_ISREG(info.st_mode))
        work.output_file = info;
    for (int i = 0; i < 2; i++)
        if (fstat(STDOUT_FILENO + i, &info) == 0 && S_ISREG(info.st_mode))
            work.streams[i] = info;
    bool ok = true;
    for (; ok && work.operand < count; work.operand++) {
        work.word = words[work.operand];
        ok = add_word(&work, err);
    }
    return ok;
}

void hl_inputs_free(hl_inputs *inputs)
{
    hl_arena_free(&inputs->arena);
    free(inputs->files.at);
    *inputs = (hl_inputs){0};
}
