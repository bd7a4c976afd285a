#include "read/stacks/perf/jit_maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/sort.h"
#include "base/threads.h"
#include "io/files.h"
#include "io/proc.h"
#include "io/small_file.h"

#define NS_PER_S INT64_C(1000000000)

/* Files are stamped by a coarse clock. A file's recording is dated only by its own stamp, or by a
 * clock that drifts from the system's. */
#define LIVE_SLACK_NS (NS_PER_S / 20)
#define FILE_SLACK_NS (2 * NS_PER_S)

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Since 1970; 0 if no such process runs. */
static int64_t start_of_running(uint32_t pid)
{
    int64_t start_ns = 0;
#if HL_LINUX
    hl_buf room = {0};
    hl_proc_stat stat;
    if (hl_proc_read_stat(pid, &room, &stat))
        start_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + stat.started_ns;
    hl_buf_free(&room);
#else
    (void)pid;
#endif
    return start_ns;
}

void hl_jit_map_meet_process(hl_perf_module *module, uint32_t pid)
{
    module->was_sought = true;
    module->writer.started_ns = start_of_running(pid);
    /* A container's process has the last pid, and files belong to the last of the four user ids. */
    uint32_t inner_pid = hl_proc_status_id(pid, "NSpid:");
    if (inner_pid)
        module->writer.inner_pid = inner_pid;
    module->writer.user = hl_proc_status_id(pid, "Uid:");
    /* The map is read at the end, when only an open folder still leads into a container. */
    char path[64];
    snprintf(path, sizeof path, HL_PROC "/%" PRIu32 "/root/tmp", pid);
    struct stat theirs;
    struct stat ours;
    if (stat(path, &theirs) == 0 &&
        (stat("/tmp", &ours) != 0 || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino))
        module->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* When a process can have written its map, since 1970. */
typedef struct {
    int64_t from_ns, to_ns;
} lifetime;

static lifetime lifetime_while_recording(const hl_perf_code *code, const hl_jit_writer *writer)
{
    const hl_perf_process *process = writer->process;
    int64_t boot_ns = clock_ns(CLOCK_REALTIME) - hl_clock_ns();
    int64_t from_ns = writer->started_ns ? writer->started_ns : code->origin.started_ns;
    if (process->forked)
        from_ns = boot_ns + (int64_t)process->forked;
    /* No end: a wrapper may fetch the map, and a pid is not reused so soon. */
    return (lifetime){from_ns - LIVE_SLACK_NS, INT64_MAX};
}

/* A file's times count from the boot of its machine. That was no later than the file's own stamp
 * says, which copying moves on, and perhaps was the boot that is still running. */
static lifetime lifetime_in_file(const hl_perf_code *code, hl_jit_writer *writer)
{
    const hl_perf_process *process = writer->process;
    int64_t now_ns = clock_ns(CLOCK_REALTIME);
    int64_t last_ns = (int64_t)HL_MIN(code->last_time, (uint64_t)now_ns);
    int64_t written_s = HL_MIN(code->origin.written_s, now_ns / NS_PER_S);
    int64_t latest_boot_ns = (written_s > 0 ? written_s * NS_PER_S : now_ns) - last_ns;
    int64_t earliest_boot_ns = HL_MIN(latest_boot_ns, now_ns - hl_clock_ns());
    uint64_t began = process->forked ? process->forked : process->first_exec;
    lifetime written = {
        earliest_boot_ns + (int64_t)HL_MIN(began, (uint64_t)last_ns) - FILE_SLACK_NS, INT64_MAX};
    if (process->ended)
        written.to_ns = latest_boot_ns + last_ns + FILE_SLACK_NS;

    /* Whatever has the pid now is the same process, or came after it. */
    int64_t running_ns = start_of_running(process->pid);
    if (running_ns > latest_boot_ns + last_ns + FILE_SLACK_NS) {
        written.to_ns = HL_MIN(written.to_ns, running_ns - LIVE_SLACK_NS);
    } else if (running_ns && !process->ended) {
        written.from_ns = HL_MAX(written.from_ns, running_ns - LIVE_SLACK_NS);
        writer->user = hl_proc_status_id(process->pid, "Uid:");
    }
    return written;
}

static bool is_trusted(const hl_perf_code *code, const hl_jit_writer *writer, uid_t owner)
{
    return owner == 0 || owner == geteuid() || owner == writer->user || owner == code->origin.owner;
}

/* Why the map is not this process's, or null. */
static const char *judge(const hl_perf_code *code, hl_jit_writer *writer, const struct stat *entry,
                         const struct stat *file)
{
    if (code->is_from_elsewhere)
        return "is of this machine, and the recording of another";
    lifetime written =
        code->origin.name ? lifetime_in_file(code, writer) : lifetime_while_recording(code, writer);
    if (hl_modified_ns(file) < written.from_ns)
        return "is older than its process";
    if (hl_modified_ns(file) > written.to_ns)
        return "was written after its process had ended";
    if (!is_trusted(code, writer, entry->st_uid) || !is_trusted(code, writer, file->st_uid))
        return "belongs to another user than its process";
    return NULL;
}

static bool read_if_it_fits(const hl_perf_code *code, hl_perf_module *module, int folder,
                            const char *path, hl_listing *listing)
{
    struct stat entry;
    struct stat file;
    if (fstatat(folder, path, &entry, AT_SYMLINK_NOFOLLOW) != 0 ||
        fstatat(folder, path, &file, 0) != 0)
        return false;
    module->refusal = judge(code, &module->writer, &entry, &file);
    return !module->refusal && hl_listing_read_perf_map(listing, folder, path);
}

void hl_jit_map_read(const hl_perf_code *code, hl_perf_module *module, hl_listing *listing)
{
    const char *symfs = code->origin.request->symfs;
    HL_AUTO(hl_buf) path = {0};
    if (module->folder < 0)
        hl_buf_printf(&path, "%s/tmp/", symfs ? symfs : "");
    hl_buf_printf(&path, "perf-%" PRIu32 ".map", module->writer.inner_pid);
    int folder = module->folder < 0 ? AT_FDCWD : module->folder;
    bool found = symfs ? hl_listing_read_perf_map(listing, folder, path.ptr)
                       : read_if_it_fits(code, module, folder, path.ptr, listing);
    if (!found && strcmp(path.ptr, module->path) != 0)
        read_if_it_fits(code, module, AT_FDCWD, module->path, listing);
}

/* The lowest and the highest rank below `limit` of the lines that cover the site. */
typedef struct {
    const hl_symbol *first, *last;
} lines;

static lines lines_of(const hl_listing *map, const hl_site *site, uint32_t limit)
{
    lines found = {0};
    uint64_t address = hl_site_instruction(site);
    for (const hl_symbol *line = NULL; (line = hl_symbol_table_next(&map->table, address, line));) {
        if (line->rank >= limit)
            continue;
        if (!found.first || line->rank < found.first->rank)
            found.first = line;
        if (!found.last || line->rank > found.last->rank)
            found.last = line;
    }
    return found;
}

/* A map has no times, but its lines are in the order of compiling, and sites are numbered in the
 * order of sampling. A site proves that the first line which covers it had been written. So the
 * sites tell roughly how far the map had grown at any moment, and a site takes the last of its
 * lines that can have been there when it was last entered. */
const char **hl_name_jit_sites(const hl_perf_code *code, const hl_ids *sites, const hl_listing *map)
{
    size_t count = sites->len;
    HL_AUTOFREE uint32_t *proved =
        HL_NEW(uint32_t, count); /* The highest rank, by the time of each site. */
    for (size_t i = 0; i < count; i++) {
        const hl_symbol *first = lines_of(map, &code->sites.at[sites->at[i]], HL_NONE).first;
        proved[i] = HL_MAX(i ? proved[i - 1] : 0, first ? first->rank : 0);
    }
    const char **names = HL_NEW(const char *, count);
    for (size_t i = 0; i < count; i++) {
        const hl_site *site = &code->sites.at[sites->at[i]];
        size_t then = HL_COUNT_LEADING(k, count, sites->at[k] < site->sites_when_last_seen);
        size_t later = HL_COUNT_LEADING(k, count, proved[k] <= proved[then - 1]);
        const hl_symbol *line = lines_of(map, site, later < count ? proved[later] : HL_NONE).last;
        names[i] = line ? line->name : NULL;
    }
    return names;
}
