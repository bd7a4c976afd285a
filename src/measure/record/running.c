#include "measure/record/running.h"

#include "base/number.h"
#include "io/proc.h"

static bool take_hex(hl_str *line, char end, uint64_t *out)
{
    hl_str digits;
    return hl_str_split(line, end, &digits) && hl_parse_hex(digits, out);
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE PATH" */
bool hl_parse_code_mapping(hl_str line, hl_perf_mmap *out)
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

void hl_introduce_process(hl_perf_replay *replay, uint32_t pid)
{
    hl_buf room = {0};
    hl_perf_process *process = hl_perf_process_of(&replay->processes, pid);
    hl_perf_mmap mapping;
    hl_str line;
    for (hl_str rest = hl_proc_read(&room, "%u/maps", pid); hl_str_split(&rest, '\n', &line);)
        if (hl_parse_code_mapping(line, &mapping))
            hl_perf_code_map(&replay->code, &replay->processes, process, &mapping);

    hl_ids tids = {0};
    hl_proc_add_threads(pid, &tids);
    for (size_t i = 0; i < tids.len; i++) {
        hl_perf_thread *thread = hl_perf_thread_of(&replay->processes, pid, tids.at[i]);
        hl_perf_replay_name_thread(replay, thread, hl_proc_thread_name(thread->tid, &room));
    }
    free(tids.at);
    hl_buf_free(&room);
}
