#include "exec/family.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/number.h"
#include "exec/child.h"
#include "exec/machine.h"
#include "io/small_file.h"

#if HL_LINUX

/* Empty if the process has gone. */
static hl_str read_entry(hl_family *family, int folder, const char *thread, const char *name)
{
    char path[512];
    snprintf(path, sizeof path, "%s/%s", thread, name);
    family->text.len = 0;
    return hl_read_small_file(folder, path, &family->text) ? hl_buf_str(&family->text) : HL_S("");
}

static uint64_t word_at(hl_str text, size_t index)
{
    hl_str word = {0};
    uint64_t number;
    for (size_t i = 0; i <= index; i++)
        if (!hl_str_split(&text, ' ', &word))
            return 0;
    return hl_parse_u64(hl_str_trim(word), &number) ? number : 0;
}

static bool is_stranger(const hl_family *family, uint64_t pid)
{
    for (size_t i = 0; i < family->strangers.len; i++)
        if (family->strangers.at[i] == pid)
            return true;
    return false;
}

/* A thread's time leaves /proc with it, so each reading adds only what is new. */
static void add_thread_time(hl_family *family, int folder, const char *thread)
{
    if (!hl_regex_matches(family->background,
                          hl_str_trim(read_entry(family, folder, thread, "comm"))))
        return;
    uint64_t ns = word_at(read_entry(family, folder, thread, "schedstat"), 0);
    uint32_t index =
        hl_map_intern(&family->thread_ids, word_at(hl_str_of(thread), 0), 0, family->thread_ns.len);
    if (index >= family->thread_ns.len)
        HL_PUSH(family->thread_ns, 0);
    if (ns > family->thread_ns.at[index]) {
        family->background_ns += ns - family->thread_ns.at[index];
        family->thread_ns.at[index] = ns;
    }
}

static void visit_threads(hl_family *family, uint32_t pid, bool with_times)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!hl_is_digit(entry->d_name[0]))
            continue;
        hl_str children = read_entry(family, dirfd(folder), entry->d_name, "children");
        hl_str word;
        for (uint64_t child; hl_str_split(&children, ' ', &word);)
            if (hl_parse_u64(word, &child) && !is_stranger(family, child))
                HL_PUSH(family->members, (uint32_t)child);
        if (with_times)
            add_thread_time(family, dirfd(folder), entry->d_name);
    }
    if (folder)
        closedir(folder);
}

static void find_children(hl_family *family)
{
    family->members.len = 0;
    visit_threads(family, (uint32_t)getpid(), false);
}

hl_family_reading hl_family_read(hl_family *family, bool with_threads)
{
    enum { CHILD_USER = 13, CHILD_SYSTEM = 14, RESIDENT = 21 }; /* Words after the name, in stat. */
    find_children(family);
    if (family->members.len == 0)
        return (hl_family_reading){NAN, NAN, NAN};
    hl_family_reading reading = {0};
    for (size_t i = 0; i < family->members.len; i++) {
        uint32_t pid = family->members.at[i];
        clockid_t clock;
        struct timespec used;
        if (clock_getcpuclockid((pid_t)pid, &clock) == 0 && clock_gettime(clock, &used) == 0)
            reading.cpu_s += (double)used.tv_sec + (double)used.tv_nsec / 1e9;
        char folder[32];
        snprintf(folder, sizeof folder, "/proc/%u", pid);
        hl_str stat = read_entry(family, AT_FDCWD, folder, "stat");
        stat = hl_str_trim_start(hl_str_from(stat, hl_str_find_last_byte(stat, ')') + 1));
        reading.cpu_s += (double)(word_at(stat, CHILD_USER) + word_at(stat, CHILD_SYSTEM)) /
                         (double)sysconf(_SC_CLK_TCK);
        reading.resident_bytes += (double)word_at(stat, RESIDENT) * (double)sysconf(_SC_PAGESIZE);
        visit_threads(family, pid, with_threads && family->background);
    }
    reading.background_s = family->thread_ns.len ? (double)family->background_ns / 1e9 : NAN;
    return reading;
}

#else

static void find_children(hl_family *family)
{
    family->members.len = 0;
}

hl_family_reading hl_family_read(hl_family *family, bool with_threads)
{
    (void)family, (void)with_threads;
    return (hl_family_reading){NAN, NAN, NAN};
}

#endif

void hl_family_begin(hl_family *family)
{
    find_children(family);
    for (size_t i = 0; i < family->members.len; i++)
        hl_family_leave_out(family, (pid_t)family->members.at[i]);
    family->earlier_s = hl_processor_seconds(RUSAGE_CHILDREN);
    hl_adopt_orphans(true);
}

void hl_family_leave_out(hl_family *family, pid_t child)
{
    HL_PUSH(family->strangers, (uint32_t)child);
}

double hl_family_end(hl_family *family)
{
    /* The children of those that are killed become hotlap's in turn. */
    for (bool more = true; more;) {
        find_children(family);
        more = false;
        for (size_t i = 0; i < family->members.len; i++) {
            pid_t pid = (pid_t)family->members.at[i];
            if (kill(pid, SIGKILL) == 0)
                more |= waitpid(pid, NULL, 0) == pid || errno == EINTR;
        }
    }
    hl_adopt_orphans(false);
    free(family->strangers.at);
    free(family->members.at);
    free(family->thread_ns.at);
    hl_map_free(&family->thread_ids);
    hl_buf_free(&family->text);
    return hl_processor_seconds(RUSAGE_CHILDREN) - family->earlier_s;
}
