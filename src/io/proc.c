#include "io/proc.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "io/files.h"
#include "io/small_file.h"

hl_str hl_proc_read(hl_buf *room, const char *format, ...)
{
    char path[128] = HL_PROC "/";
    size_t used = strlen(path);
    va_list args;
    va_start(args, format);
    vsnprintf(path + used, sizeof path - used, format, args);
    va_end(args);
    hl_read_small_file(AT_FDCWD, path, room);
    return hl_buf_str(room);
}

size_t hl_proc_numbers(hl_str text, const char *key, uint64_t *numbers, size_t most)
{
    size_t count = 0;
    for (hl_str line; !count && hl_str_split(&text, '\n', &line);)
        if (hl_str_take(&line, hl_str_of(key)))
            while (count < most && hl_parse_u64(hl_str_take_word(&line), &numbers[count]))
                count++;
    return count;
}

uint32_t hl_proc_status_id(uint32_t id, const char *key)
{
    uint64_t ids[33]; /* NSpid has one for each level of namespace, and Linux allows no more. */
    HL_AUTO(hl_buf) room = {0};
    size_t count = hl_proc_numbers(hl_proc_read(&room, "%u/status", id), key, ids, HL_COUNT(ids));
    return count ? (uint32_t)ids[count - 1] : 0;
}

bool hl_proc_read_stat(uint32_t pid, hl_buf *room, hl_proc_stat *out)
{
    /* Numbered as in proc(5). Field 2 is a name in parentheses, which can hold any character. */
    enum { STATE = 3, CHILD_USER = 16, CHILD_SYSTEM = 17, START = 22, RESIDENT = 24 };
    hl_str rest = hl_proc_read(room, "%u/stat", pid);
    rest = hl_str_from(rest, hl_str_find_last_byte(rest, ')') + 1);
    hl_str state = hl_str_take_word(&rest);
    uint64_t fields[RESIDENT + 1] = {0};
    for (size_t i = STATE + 1; i <= RESIDENT; i++)
        if (!hl_parse_u64(hl_str_take_word(&rest), &fields[i]))
            fields[i] = 0; /* Some of those that are not used here are negative. */
    uint64_t ticks_per_s = (uint64_t)sysconf(_SC_CLK_TCK);
    *out = (hl_proc_stat){
        .children_cpu_s = (double)(fields[CHILD_USER] + fields[CHILD_SYSTEM]) / (double)ticks_per_s,
        .resident_bytes = (double)fields[RESIDENT] * (double)sysconf(_SC_PAGESIZE),
        .started_ns = (int64_t)(fields[START] * (1000000000 / ticks_per_s)),
    };
    return state.len != 0;
}

bool hl_proc_thread_is_asleep(uint32_t tid, hl_buf *room)
{
    hl_str status = hl_proc_read(room, "%u/status", tid);
    return hl_str_contains(status, HL_S("\nState:\tS")) ||
           hl_str_contains(status, HL_S("\nState:\tD"));
}

hl_str hl_proc_thread_name(uint32_t tid, hl_buf *room)
{
    hl_str name = hl_proc_read(room, "%u/comm", tid);
    hl_str_take_end(&name, HL_S("\n"));
    return name;
}

void hl_proc_add_processes(hl_ids *pids)
{
    hl_list_numbered_entries(HL_PROC, pids);
}

void hl_proc_add_threads(uint32_t pid, hl_ids *tids)
{
    char path[64];
    snprintf(path, sizeof path, HL_PROC "/%u/task", pid);
    hl_list_numbered_entries(path, tids);
}

void hl_proc_add_process(hl_ids *pids, uint32_t pid)
{
    for (size_t i = 0; i < pids->len; i++)
        if (pids->at[i] == pid)
            return;
    if (pid != (uint32_t)getpid())
        HL_PUSH(*pids, pid);
}

void hl_proc_add_descendants(hl_ids *pids)
{
    HL_AUTOFREE hl_ids all = {0};
    hl_proc_add_processes(&all);
    HL_AUTOFREE uint32_t *parents = hl_alloc_ids(all.len);
    for (size_t i = 0; i < all.len; i++)
        parents[i] = hl_proc_status_id(all.at[i], "PPid:");
    for (size_t known = 0; known < pids->len; known++)
        for (size_t i = 0; i < all.len; i++)
            if (parents[i] == pids->at[known])
                hl_proc_add_process(pids, all.at[i]);
}

int64_t hl_kernel_setting(const char *name, int64_t otherwise)
{
    HL_AUTO(hl_buf) room = {0};
    hl_proc_read(&room, "sys/kernel/%s", name);
    return room.len ? strtoll(hl_buf_cstr(&room), NULL, 10) : otherwise;
}

bool hl_is_kernel_path(const char *path)
{
    return hl_path_is_within(path, HL_PROC) || hl_path_is_within(path, "/sys");
}
