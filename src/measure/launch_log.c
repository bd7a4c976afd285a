#include "measure/launch_log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/number.h"
#include "io/files.h"
#include "io/json_value.h"
#include "io/small_file.h"

static bool recipe_of(hl_str line, uint64_t *recipe)
{
    const hl_str mark = HL_S("\"" HL_RECIPE_KEY "\": \"");
    size_t at = hl_str_find(line, mark);
    /* It is the last member, so a line that was cut off has none. */
    return at != HL_NOWHERE &&
           (line = hl_str_from(line, at + mark.len), hl_str_take_end(&line, HL_S("\"}"))) &&
           hl_parse_hex(line, recipe);
}

bool hl_launch_log_load(const char *path, hl_launch_log *log, hl_error *err)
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
        if (!recipe_of(line, &recipe))
            continue;
        uint32_t index = hl_map_intern(&log->indexes, recipe, 0, log->lines.len);
        if (index >= log->lines.len)
            HL_PUSH(log->lines, line);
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

bool hl_launch_log_append(const char *path, hl_str lines, hl_error *err)
{
    int fd;
    if (!hl_open_locked(path, &fd, err))
        return false;
    off_t size = lseek(fd, 0, SEEK_END);
    char last;
    bool is_torn = lines.len && size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    bool ok = ((!is_torn || hl_write_all(fd, HL_S("\n"))) && hl_write_all(fd, lines)) ||
              hl_fail_errno(err, "cannot write %s", path);
    if (!ok && size >= 0 && ftruncate(fd, size) != 0)
        hl_error_prefix(err, "its last line may be cut off");
    return (close(fd) == 0 || !ok || hl_fail_errno(err, "cannot write %s", path)) && ok;
}

bool hl_launch_log_merge(const char *path, const char *from, hl_error *err)
{
    hl_launch_log known = {0};
    hl_launch_log offered = {0};
    hl_buf news = {0};
    bool ok = hl_launch_log_load(path, &known, err) && hl_launch_log_load(from, &offered, err);
    for (size_t i = 0; ok && i < offered.lines.len; i++) {
        uint64_t recipe;
        hl_str line = offered.lines.at[i];
        if (recipe_of(line, &recipe) && !hl_str_eq(line, hl_launch_log_find(&known, recipe)))
            hl_buf_printf(&news, "%.*s\n", HL_STR_ARG(line));
    }
    ok = ok && hl_launch_log_append(path, hl_buf_str(&news), err);
    hl_launch_log_free(&known);
    hl_launch_log_free(&offered);
    hl_buf_free(&news);
    return ok;
}

bool hl_launch_log_set_aside(const char *path, const char *aside, hl_staleness *is_stale,
                             void *context, size_t *moved, hl_error *err)
{
    int fd;
    hl_launch_log log = {0};
    hl_buf parts[2] = {0};
    bool ok = hl_open_locked(path, &fd, err) && hl_launch_log_load(path, &log, err);
    hl_str line;
    for (hl_str rest = hl_buf_str(&log.text); ok && hl_str_split(&rest, '\n', &line);) {
        uint64_t recipe;
        bool stale =
            recipe_of(hl_str_trim(line), &recipe) && is_stale(context, hl_str_trim(line), recipe);
        hl_buf_add(&parts[stale], line);
        hl_buf_add_byte(&parts[stale], '\n');
        *moved += stale;
    }
    ok = ok && (!*moved || (hl_launch_log_append(aside, hl_buf_str(&parts[1]), err) &&
                            hl_write_file(path, hl_buf_str(&parts[0]), err)));
    if (fd >= 0)
        close(fd);
    hl_launch_log_free(&log);
    hl_buf_free(&parts[0]);
    hl_buf_free(&parts[1]);
    return ok;
}
