#include "read/inputs.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/files.h"
#include "io/output_file.h"
#include "io/sink.h"
#include "read/format.h"

/* An entry of a folder that is still to be looked at. */
typedef struct {
    const char *path;
    size_t depth;
} entry;

typedef struct {
    hl_inputs *out;
    const hl_observer *observer;
    const char *word, *output;
    bool (*is_one_input)(const char *folder);
    uint32_t operand;
    struct stat output_file, streams[2]; /* All zero unless it is a plain file. */
    HL_VEC(entry) waiting;               /* The next one last. */
    HL_VEC(struct stat) open_folders;    /* From the outermost in. */
} gatherer;

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static uint64_t size_of(const struct stat *info)
{
    return S_ISREG(info->st_mode) ? (uint64_t)info->st_size : UINT64_MAX;
}

hl_input hl_input_named(const char *path)
{
    struct stat info;
    bool known = strcmp(path, "-") != 0 && stat(path, &info) == 0;
    return (hl_input){path, known ? size_of(&info) : UINT64_MAX};
}

static bool is_list(const char *word)
{
    return word[0] == '@' && word[1] && access(word, F_OK) != 0;
}

bool hl_names_many_files(const char *word)
{
    return is_list(word) || (strcmp(word, "-") != 0 && hl_is_folder(word));
}

/* Nothing tells an earlier result from a recording, so neither is replaced. */
static bool add_file(gatherer *work, const char *path, const struct stat *info, hl_error *err)
{
    if (is_same_file(&work->output_file, info))
        return !hl_format_of(path, &(hl_read_request){0}) ||
               hl_fail(err, HL_ERR_SYSTEM,
                       "cannot write %s: it is one of the captures in %s; write elsewhere, or if "
                       "it is an earlier result, remove it first",
                       work->output, work->word);
    if (!is_same_file(&work->streams[0], info) && !is_same_file(&work->streams[1], info))
        HL_PUSH(work->out->files, (hl_input){path, size_of(info), work->operand, true});
    return true;
}

static int last_name_first(const void *a, const void *b)
{
    return hl_str_compare_naturally(hl_str_of(((const entry *)b)->path),
                                    hl_str_of(((const entry *)a)->path));
}

static bool open_folder(gatherer *work, entry folder, const struct stat *info, hl_error *err)
{
    work->open_folders.len = folder.depth;
    for (size_t i = 0; i < work->open_folders.len; i++)
        if (is_same_file(&work->open_folders.at[i], info))
            return true; /* A link back up, to files that are being read already. */
    HL_PUSH(work->open_folders, *info);
    hl_paths paths = {0};
    bool ok = hl_list_folder(folder.path, &work->out->arena, &paths, err);
    size_t first = work->waiting.len;
    for (size_t i = 0; i < paths.len; i++)
        if (hl_str_basename(hl_str_of(paths.at[i])).ptr[0] != '.')
            HL_PUSH(work->waiting, (entry){paths.at[i], folder.depth + 1});
    if (work->waiting.at)
        qsort(work->waiting.at + first, work->waiting.len - first, sizeof(entry), last_name_first);
    free((void *)paths.at);
    return ok;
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
    if (work->is_one_input && work->is_one_input(path))
        return add_file(work, path, top, err);
    const char *whole = hl_path_absolute(&work->out->arena, path);
    bool ok = open_folder(work, (entry){path}, top, err);
    while (ok && work->waiting.len) {
        entry next = work->waiting.at[--work->waiting.len];
        struct stat info;
        hl_error closed;
        if (stat(next.path, &info) != 0)
            hl_notify(work->observer, HL_NOTICE_DAMAGE, "left out %s: cannot open it: %s",
                      next.path, strerror(errno));
        else if (links_within(work, next.path, whole))
            hl_notify(work->observer, HL_NOTICE_CHOICE,
                      "left out %s: it links to another part of the folder", next.path);
        else if (hl_path_is_earlier_result(next.path))
            hl_notify(work->observer, HL_NOTICE_CHOICE,
                      "left out %s: it is an earlier result that hotlap set aside", next.path);
        else if (S_ISREG(info.st_mode))
            ok = add_file(work, next.path, &info, err);
        else if (!S_ISDIR(info.st_mode))
            hl_notify(work->observer, HL_NOTICE_CHOICE, "left out %s: it is no plain file",
                      next.path);
        else if (!open_folder(work, next, &info, &closed))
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
    hl_source *source = NULL;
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
    hl_source_close(source);
    return ok || hl_fail_within(err, "%s", hl_source_name_of(list));
}

static bool add_word(gatherer *work, hl_error *err)
{
    const char *word = work->word;
    if (!hl_names_many_files(word)) {
        HL_PUSH(work->out->files, hl_input_named(word));
        HL_LAST(work->out->files).operand = work->operand;
        return !hl_path_replaces(work->output, word) ||
               hl_fail(err, HL_ERR_SYSTEM, "cannot write %s: it is an input; choose another name",
                       work->output);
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
    free(work.waiting.at);
    free(work.open_folders.at);
    return ok;
}

void hl_inputs_free(hl_inputs *inputs)
{
    hl_arena_free(&inputs->arena);
    free(inputs->files.at);
    *inputs = (hl_inputs){0};
}
