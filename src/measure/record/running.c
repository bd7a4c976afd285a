#include "measure/record/running.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "io/small_file.h"

/* Empty if it cannot be read. */
static hl_str read_about(uint32_t id, const char *name, hl_buf *room)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/%s", id, name);
    hl_read_small_file(AT_FDCWD, path, room);
    return hl_buf_str(room);
}

static hl_str field_of(hl_str status, hl_str key)
{
    hl_str line;
    while (hl_str_split(&status, '\n', &line))
        if (hl_str_take(&line, key))
            return hl_str_trim(line);
    return (hl_str){0};
}

static uint32_t id_in_status(uint32_t id, hl_str key)
{
    hl_buf room = {0};
    uint64_t number;
    bool ok = hl_parse_u64(field_of(read_about(id, "status", &room), key), &number);
    hl_buf_free(&room);
    return ok ? (uint32_t)number : 0;
}

uint32_t hl_process_of_thread(uint32_t tid)
{
    return id_in_status(tid, HL_S("Tgid:"));
}

static void add_numbered_entries(const char *path, hl_ids *out)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    uint64_t number;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (hl_parse_u64(hl_str_of(entry->d_name), &number))
            HL_PUSH(*out, (uint32_t)number);
    closedir(folder);
}

void hl_add_threads_of(uint32_t pid, hl_ids *tids)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/task", pid);
    add_numbered_entries(path, tids);
}

void hl_add_process(hl_ids *pids, uint32_t pid)
{
    for (size_t i = 0; i < pids->len; i++)
        if (pids->at[i] == pid)
            return;
    if (pid != (uint32_t)getpid())
        HL_PUSH(*pids, pid);
}

void hl_add_all_processes(hl_ids *pids)
{
    add_numbered_entries("/proc", pids);
}

void hl_add_descendants(hl_ids *pids)
{
    hl_ids all = {0};
    hl_add_all_processes(&all);
    uint32_t *parents = hl_alloc_ids(all.len);
    for (size_t i = 0; i < all.len; i++)
        parents[i] = id_in_status(all.at[i], HL_S("PPid:"));
    for (size_t known = 0; known < pids->len; known++)
        for (size_t i = 0; i < all.len; i++)
            if (parents[i] == pids->at[known])
                hl_add_process(pids, all.at[i]);
    free(parents);
    free(all.at);
}

static bool take_hex(hl_str *line, char end, uint64_t *out)
{
    hl_str digits;
    return hl_str_split(line, end, &digits) && hl_parse_hex(digits, out);
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE PATH". False for what is not code. */
static bool parse_mapping(hl_str line, hl_perf_mmap *out)
{
    uint64_t end;
    hl_str access;
    hl_str device;
    hl_str inode;
    *out = (hl_perf_mmap){0};
    if (!take_hex(&line, '-', &out->start) || !take_hex(&line, ' ', &end) ||
        !hl_str_split(&line, ' ', &access) || !hl_str_contains(access, HL_S("x")) ||
        !take_hex(&line, ' ', &out->offset) || !hl_str_split(&line, ' ', &device) ||
        !hl_str_split(&line, ' ', &inode) || !hl_parse_u64(inode, &out->identity.inode))
        return false;
    out->length = end - out->start;
    out->path = hl_str_trim_start(line);
    return true;
}

void hl_introduce_process(hl_perf_replay *replay, uint32_t pid, uint64_t now)
{
    hl_buf room = {0};
    hl_perf_process *process = hl_perf_process_of(&replay->processes, pid);
    hl_perf_mmap mapping;
    hl_str line;
    for (hl_str rest = read_about(pid, "maps", &room); hl_str_split(&rest, '\n', &line);)
        if (parse_mapping(line, &mapping))
            hl_perf_code_map(&replay->code, &replay->processes, process, &mapping);

    hl_ids tids = {0};
    hl_add_threads_of(pid, &tids);
    for (size_t i = 0; i < tids.len; i++) {
        hl_perf_thread *thread = hl_perf_thread_of(&replay->processes, pid, tids.at[i]);
        hl_str name = read_about(thread->tid, "comm", &room);
        hl_str_take_end(&name, HL_S("\n"));
        hl_perf_replay_name_thread(replay, thread, name);
        hl_str state =
            now ? field_of(read_about(thread->tid, "status", &room), HL_S("State:")) : (hl_str){0};
        if (hl_str_starts(state, HL_S("S")) || hl_str_starts(state, HL_S("D")))
            hl_perf_replay_begin_wait(replay, thread, now);
    }
    free(tids.at);
    hl_buf_free(&room);
}
