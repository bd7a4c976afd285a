#include "read/stacks/jit/logs.h"

#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "agent/jit_protocol.h"
#include "base/number.h"
#include "base/threads.h"
#include "io/files.h"
#include "io/small_file.h"
#include "read/stacks/jit/jvm_log.h"
#include "read/stacks/script_names.h"

enum { READ_BYTES = 1 << 18 };

static void close_log(hl_jit_log *log)
{
    hl_close(&log->fd);
    hl_buf_free(&log->unread);
}

void hl_jit_logs_free(hl_jit_logs *logs)
{
    for (size_t i = 0; i < logs->open.len; i++)
        close_log(&logs->open.at[i]);
    free(logs->open.at);
    hl_map_free(&logs->pids);
    hl_jit_table_free(&logs->table);
    hl_v8_scripts_free(&logs->scripts);
}

static void open_log(hl_jit_logs *logs, const char *path)
{
    hl_str name = hl_str_of(path);
    bool is_v8 = hl_str_take_end(&name, HL_S("-" HL_V8_LOG_NAME));
    hl_str_take_end(&name, HL_S("-" HL_JVM_LOG_NAME));
    uint64_t pid;
    struct stat about;
    int fd = hl_parse_u64(hl_str_from(name, hl_str_find_last_byte(name, '-') + 1), &pid)
                 ? hl_open_regular_file(AT_FDCWD, path, &about)
                 : -1;
    if (fd < 0)
        return;
    unlink(path);
    HL_PUSH(logs->open, (hl_jit_log){(uint32_t)pid, fd, is_v8, INT64_MAX});
    hl_map_intern(&logs->pids, pid, 0, 0);
}

/* On the clock of the samples. */
static int64_t last_written_ns(int fd)
{
    struct stat about;
    struct timespec date;
    if (fstat(fd, &about) != 0 || clock_gettime(CLOCK_REALTIME, &date) != 0)
        return hl_clock_ns();
    return hl_clock_ns() - (date.tv_sec * 1000000000 + date.tv_nsec - hl_modified_ns(&about));
}

static void read_log(hl_jit_logs *logs, hl_jit_log *log)
{
    hl_buf *bytes = &log->unread;
    size_t before = bytes->len;
    for (ssize_t count; (count = read(log->fd, hl_buf_reserve(bytes, READ_BYTES), READ_BYTES)) > 0;)
        bytes->len += (size_t)count;
    if (bytes->len == before)
        return;
    uint32_t pid = log->pid;
    size_t used = log->is_v8 ? hl_v8_log_read(&logs->table, pid, hl_buf_str(bytes),
                                              last_written_ns(log->fd), &log->origin_ns)
                             : hl_jvm_log_read(&logs->table, pid, hl_buf_str(bytes));
    bytes->len -= used;
    memmove(bytes->ptr, bytes->ptr + used, bytes->len);
}

void hl_jit_logs_follow(hl_jit_logs *logs, int64_t time_ns)
{
    if (!logs->folder || time_ns <= logs->read_ns)
        return;
    logs->read_ns = hl_clock_ns();
    hl_arena arena = {0};
    hl_paths paths = {0};
    hl_error ignored;
    hl_list_folder(logs->folder, &arena, &paths, &ignored);
    for (size_t i = 0; i < paths.len; i++)
        open_log(logs, paths.at[i]);
    hl_arena_free(&arena);

    size_t kept = 0;
    for (size_t i = 0; i < logs->open.len; i++) {
        hl_jit_log *log = &logs->open.at[i];
        bool is_gone = kill((pid_t)log->pid, 0) != 0;
        read_log(logs, log);
        if (is_gone)
            close_log(log);
        else
            logs->open.at[kept++] = *log;
    }
    logs->open.len = kept;
}

static void reverse(hl_frame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        hl_frame frame = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = frame;
    }
}

void hl_jit_add_frames(hl_jit_logs *logs, uint64_t place, hl_profile *profile,
                       hl_jit_frames *frames)
{
    const hl_jit_table *table = &logs->table;
    const hl_jit_code *code = &table->codes.at[place >> 32];
    uint32_t offset = (uint32_t)place;
    uint32_t later = code->kind == HL_JIT_UNKNOWN
                         ? hl_jit_code_at(table, code->pid, code->start, code->time_ns)
                         : HL_NONE;
    if (later != HL_NONE) {
        offset = (uint32_t)(code->start - table->codes.at[later].start);
        code = &table->codes.at[later];
    }
    size_t first = frames->len;
    if (code->kind == HL_JIT_V8_FUNCTION || code->kind == HL_JIT_V8_BYTECODES) {
        hl_v8_add_frames(table, code, offset, &logs->scripts, profile, frames);
    } else if (code->kind == HL_JIT_JVM_COMPILED || code->kind == HL_JIT_JVM_BYTECODES) {
        hl_jvm_add_frames(table, code, offset, profile, frames);
    } else {
        bool is_known = code->kind != HL_JIT_UNKNOWN;
        hl_str name =
            is_known ? hl_strings_get(&table->strings, table->functions.at[code->function].name)
                     : HL_S("[generated code]");
        hl_frame frame = {hl_profile_string(profile, name),
                          hl_profile_string(profile, HL_S("[JIT]")),
                          .flags = HL_FRAME_JIT | (is_known ? 0U : HL_FRAME_UNKNOWN)};
        HL_PUSH(*frames, frame);
    }
    reverse(frames->at + first, frames->len - first);
}

/* Only a script is its own module. */
static bool is_of_script(const hl_frame *frame)
{
    return frame->module == frame->file;
}

void hl_jit_intern_frames(const hl_jit_frames *frames, hl_profile *profile, uint32_t *ids)
{
    hl_jit_frames scripts = {0};
    for (size_t i = 0; i < frames->len; i++) {
        if (is_of_script(&frames->at[i]))
            HL_PUSH(scripts, frames->at[i]);
        else
            ids[i] = hl_profile_frame(profile, frames->at[i]);
    }
    hl_name_script_frames(profile, scripts.at, scripts.len, true);
    for (size_t i = 0, next = 0; next < scripts.len; i++)
        if (is_of_script(&frames->at[i]))
            ids[i] = hl_profile_frame(profile, scripts.at[next++]);
    free(scripts.at);
}
