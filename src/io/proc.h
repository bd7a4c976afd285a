/* proc.h: the one reader of Linux's /proc. For a process that has gone, and on other systems, texts
 * and lists are empty and the functions that return bool fail. */
#ifndef HL_PROC_H
#define HL_PROC_H

#include "base/base.h"

/* For code that names the folder and parses nothing in it. */
#define HL_PROC "/proc"

/* The file that `format` names below /proc, such as "%u/maps". It replaces the contents of `room`.
 */
hl_str hl_proc_read(hl_buf *room, const char *format, ...) HL_PRINTF(2);

/* The whole numbers after `key` on the first line of `text` that starts with it. Returns how many
 * there are, up to `most`. */
size_t hl_proc_numbers(hl_str text, const char *key, uint64_t *numbers, size_t most);

/* The last id on a line of the status of a process or thread, such as "PPid:"; 0 if there is none.
 */
uint32_t hl_proc_status_id(uint32_t id, const char *key);

typedef struct {
    double children_cpu_s; /* Of the children that it has waited for. */
    double resident_bytes;
    int64_t started_ns; /* Since the machine's boot. */
} hl_proc_stat;

/* `room` is scratch space, here and below. If it fails, `out` is all zero. */
bool hl_proc_read_stat(uint32_t pid, hl_buf *room, hl_proc_stat *out);
bool hl_proc_thread_is_asleep(uint32_t tid, hl_buf *room);

hl_str hl_proc_thread_name(uint32_t tid, hl_buf *room);

/* Append the ids of all processes, and of the threads of one. */
void hl_proc_add_processes(hl_ids *pids);
void hl_proc_add_threads(uint32_t pid, hl_ids *tids);
/* Appends the descendants of `pids` that it does not hold yet, except hotlap itself. */
void hl_proc_add_descendants(hl_ids *pids);
/* Appends `pid`, unless it is there already or is hotlap's. */
void hl_proc_add_process(hl_ids *pids, uint32_t pid);

/* The value of the sysctl kernel.NAME, or `otherwise` if it cannot be read. */
int64_t hl_kernel_setting(const char *name, int64_t otherwise);

/* Whether an absolute path is in /proc or /sys, whose files the kernel makes up as they are read.
 */
bool hl_is_kernel_path(const char *path);

#endif
