#include "exec/process_tree.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/number.h"
#include "exec/child.h"
#include "exec/machine.h"
#include "io/proc.h"

static bool is_outsider(const hl_process_tree *tree, uint64_t pid)
{
    return HL_ANY(i, tree->outsiders.len, tree->outsiders.at[i] == pid);
}

/* A thread's time leaves /proc with it, so each reading adds only what is new. */
static void add_thread_time(hl_process_tree *tree, uint32_t tid)
{
    uint64_t ns = 0;
    if (!hl_regex_matches(tree->background, hl_str_trim(hl_proc_thread_name(tid, &tree->text))))
        return;
    hl_proc_numbers(hl_proc_read(&tree->text, "%u/schedstat", tid), "", &ns, 1);
    uint32_t index = HL_INTERN(&tree->thread_ids, tid, 0, tree->thread_ns, 0);
    if (ns > tree->thread_ns.at[index]) {
        tree->background_ns += ns - tree->thread_ns.at[index];
        tree->thread_ns.at[index] = ns;
    }
}

/* Adds the children of a process to the members, and `with_times` its background threads' time. */
static void visit_threads(hl_process_tree *tree, uint32_t pid, bool with_times)
{
    HL_AUTOFREE hl_ids tids = {0};
    hl_proc_add_threads(pid, &tids);
    for (size_t i = 0; i < tids.len; i++) {
        hl_str children = hl_proc_read(&tree->text, "%u/task/%u/children", pid, tids.at[i]);
        hl_str word;
        for (uint64_t child; hl_str_split(&children, ' ', &word);)
            if (hl_parse_u64(word, &child) && !is_outsider(tree, child))
                HL_PUSH(tree->members, (uint32_t)child);
        if (with_times)
            add_thread_time(tree, tids.at[i]);
    }
}

static void find_children(hl_process_tree *tree)
{
    tree->members.len = 0;
    if (HL_LINUX)
        visit_threads(tree, (uint32_t)getpid(), false);
}

static double cpu_seconds_of(uint32_t pid)
{
#if HL_LINUX
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)pid, &clock) == 0 && clock_gettime(clock, &used) == 0)
        return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
#endif
    (void)pid;
    return 0;
}

hl_tree_usage hl_process_tree_read(hl_process_tree *tree, bool with_threads)
{
    find_children(tree);
    if (tree->members.len == 0)
        return (hl_tree_usage){NAN, NAN, NAN};
    hl_tree_usage reading = {0};
    for (size_t i = 0; i < tree->members.len; i++) {
        uint32_t pid = tree->members.at[i];
        hl_proc_stat stat;
        reading.cpu_s += cpu_seconds_of(pid);
        hl_proc_read_stat(pid, &tree->text, &stat);
        reading.cpu_s += stat.children_cpu_s;
        reading.resident_bytes += stat.resident_bytes;
        visit_threads(tree, pid, with_threads && tree->background);
    }
    reading.background_s = tree->thread_ns.len ? (double)tree->background_ns / 1e9 : NAN;
    return reading;
}

void hl_process_tree_begin(hl_process_tree *tree)
{
    find_children(tree);
    for (size_t i = 0; i < tree->members.len; i++)
        hl_process_tree_leave_out(tree, (pid_t)tree->members.at[i]);
    tree->earlier_s = hl_processor_seconds(RUSAGE_CHILDREN);
    hl_adopt_orphans(true);
}

void hl_process_tree_leave_out(hl_process_tree *tree, pid_t child)
{
    HL_PUSH(tree->outsiders, (uint32_t)child);
}

double hl_process_tree_end(hl_process_tree *tree)
{
    /* The children of those that are killed become hotlap's in turn. */
    for (bool more = true; more;) {
        find_children(tree);
        more = false;
        for (size_t i = 0; i < tree->members.len; i++) {
            pid_t pid = (pid_t)tree->members.at[i];
            if (kill(pid, SIGKILL) == 0)
                more |= hl_wait_for(pid) != -1;
        }
    }
    hl_adopt_orphans(false);
    free(tree->outsiders.at);
    free(tree->members.at);
    free(tree->thread_ns.at);
    hl_map_free(&tree->thread_ids);
    hl_buf_free(&tree->text);
    return hl_processor_seconds(RUSAGE_CHILDREN) - tree->earlier_s;
}
