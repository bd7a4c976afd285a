#include "measure/launch_log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/number.h"
#include "io/files.h"
#include "io/json_value.h"
#include "io/sink.h"
#include "io/small_file.h"
#include "io/temp.h"

bool hl_launch_line_recipe(hl_str line, uint64_t *recipe)
{
    line = hl_str_after(line, HL_S("\"" HL_RECIPE_KEY "\": \""));
    /* It is the last member, so a line that was cut off has none. */
    return hl_str_take_end(&line, HL_S("\"}")) && hl_parse_hex(line, recipe);
}

bool hl_launch_log_load(const char *path, const char *host, hl_launch_log *log, hl_error *err)
{
    if (!hl_read_small_file(AT_FDCWD, path, &log->text) && errno != ENOENT)
        return hl_fail_errno(err, "cannot read %s", path);
    hl_str rest = hl_str_trim(hl_buf_str(&log->text));
    if (hl_str_contains(rest, HL_S("\n"))
            ? !hl_str_contains(rest, HL_S("\"label\"")) || !hl_str_contains(rest, HL_S("\"wl\""))
            : rest.len && !hl_str_starts(rest, HL_S("{\"wl\"")) &&
                  !hl_str_contains(rest, HL_S("\"label\"")))
        return hl_fail(err, HL_ERR_INPUT,
                       "%s holds something other than launches; name another file with -o", path);
    hl_str line;
    while (hl_str_split(&rest, '\n', &line)) {
        uint64_t recipe;
        line = hl_str_trim(line);
        if (!hl_launch_line_recipe(line, &recipe) ||
            (host && !hl_json_is(hl_json_member(line, "host"), host)))
            continue;
        uint32_t index = HL_INTERN(&log->indexes, recipe, 0, log->lines, line);
        log->lines.at[index] = line;
    }
    return true;
}

void hl_launch_log_free(hl_launch_log *log)
{
    hl_buf_free(&log->text);
    hl_map_free(&log->indexes);
    free(log->lines.at);
}

hl_str hl_launch_log_find(const hl_launch_log *log, uint64_t recipe)
{
    uint32_t index = hl_map_get(&log->indexes, recipe, 0);
    return index < log->lines.len ? log->lines.at[index] : (hl_str){0};
}

bool hl_launch_line_worked(hl_str line)
{
    return hl_str_eq(hl_json_member(line, "ok"), HL_S("true"));
}

static bool open_log(const char *path, int *fd, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    return hl_make_folders(hl_path_parent(&arena, path), err) && hl_open_locked(path, fd, err);
}

static bool append_and_close(int fd, const char *path, hl_str lines, hl_error *err)
{
    off_t size = lseek(fd, 0, SEEK_END);
    char last;
    bool is_torn = lines.len && size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    bool ok = ((!is_torn || hl_write_all(fd, HL_S("\n"))) && hl_write_all(fd, lines)) ||
              hl_fail_errno(err, "cannot write %s", path);
    if (!ok && size >= 0 && ftruncate(fd, size) != 0)
        hl_error_prefix(err, "its last line may be cut off");
    return (close(fd) == 0 || !ok || hl_fail_errno(err, "cannot write %s", path)) && ok;
}

bool hl_launch_log_append(const char *path, hl_str lines, hl_error *err)
{
    int fd;
    return open_log(path, &fd, err) && append_and_close(fd, path, lines, err);
}

bool hl_launch_keeper_open(hl_launch_keeper *keeper, const char *path, hl_error *err)
{
    *keeper = (hl_launch_keeper){path, -1};
    HL_AUTO(hl_buf) text = {0};
    hl_read_small_file(AT_FDCWD, path, &text);
    if (text.len && text.ptr[text.len - 1] != '\n')
        hl_buf_add_byte(&text, '\n');
    return hl_temp_nameless(&keeper->copy, err) &&
           (hl_write_all(keeper->copy, hl_buf_str(&text)) ||
            hl_fail_errno(err, "cannot write a temporary file"));
}

/* The file's lock also keeps the tasks' lines apart in the copy. */
bool hl_launch_keeper_append(const hl_launch_keeper *keeper, hl_str lines, hl_error *err)
{
    enum { CHUNK = 65536 };
    int fd;
    if (!open_log(keeper->path, &fd, err))
        return false;
    HL_AUTO(hl_buf) text = {0};
    ssize_t count = lseek(fd, 0, SEEK_END) == 0;
    while (count > 0 &&
           (count = pread(keeper->copy, hl_buf_reserve(&text, CHUNK), CHUNK, (off_t)text.len)) > 0)
        text.len += (size_t)count;
    hl_buf_add(&text, lines);
    hl_write_all(keeper->copy, lines); /* A full TMPDIR is no reason to lose the launch. */
    return append_and_close(fd, keeper->path, hl_buf_str(&text), err);
}

bool hl_launch_log_merge(const hl_launch_keeper *into, const char *from, hl_error *err)
{
    HL_AUTO(hl_launch_log) known = {0};
    HL_AUTO(hl_launch_log) offered = {0};
    HL_AUTO(hl_buf) news = {0};
    bool ok = hl_launch_keeper_append(into, HL_S(""), err) &&
              hl_launch_log_load(into->path, NULL, &known, err) &&
              hl_launch_log_load(from, NULL, &offered, err);
    for (size_t i = 0; ok && i < offered.lines.len; i++) {
        uint64_t recipe;
        hl_str line = offered.lines.at[i];
        if (hl_launch_line_recipe(line, &recipe) &&
            !hl_str_eq(line, hl_launch_log_find(&known, recipe)))
            hl_buf_printf(&news, "%.*s\n", HL_STR_ARG(line));
    }
    return ok && hl_launch_keeper_append(into, hl_buf_str(&news), err);
}

static bool replace(const char *path, hl_str lines, hl_error *err)
{
    hl_sink *sink;
    if (!hl_sink_open(path, &sink, err))
        return false;
    hl_sink_make_durable(sink);
    hl_sink_write(sink, lines);
    return hl_sink_finish(sink, err);
}

bool hl_launch_log_set_aside(const char *path, const char *aside, hl_staleness *is_stale,
                             void *context, size_t *moved, hl_error *err)
{
    int fd;
    HL_AUTO(hl_launch_log) log = {0};
    hl_buf parts[2] = {0};
    bool ok = hl_open_locked(path, &fd, err) && hl_launch_log_load(path, NULL, &log, err);
    hl_str line;
    for (hl_str rest = hl_buf_str(&log.text); ok && hl_str_split(&rest, '\n', &line);) {
        uint64_t recipe;
        bool stale = hl_launch_line_recipe(hl_str_trim(line), &recipe) &&
                     is_stale(context, hl_str_trim(line), recipe);
        hl_buf_add(&parts[stale], line);
        hl_buf_add_byte(&parts[stale], '\n');
        *moved += stale;
    }
    ok = ok && (!*moved || (hl_launch_log_append(aside, hl_buf_str(&parts[1]), err) &&
                            replace(path, hl_buf_str(&parts[0]), err)));
    hl_close(&fd);
    hl_buf_free(&parts[0]);
    hl_buf_free(&parts[1]);
    return ok;
}
