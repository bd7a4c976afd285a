/* memory_limit.h: how much memory and address space this process may use, and how much it does. */
#ifndef HL_MEMORY_LIMIT_H
#define HL_MEMORY_LIMIT_H

#include "base/base.h"

typedef struct {
    uint64_t bytes;
    bool counts_addresses; /* As `ulimit -v` does. Otherwise only pages that were touched count. */
} hl_memory_limit;

/* The least of the machine's memory, the limits of the process's cgroups, and its `ulimit -v` and
 * `ulimit -d`. */
hl_memory_limit hl_find_memory_limit(void);

/* The least memory limit of the cgroups in `membership`, which is the text of /proc/self/cgroup,
 * and of those above them. `root` is where they are mounted. UINT64_MAX if there is none. */
uint64_t hl_cgroup_memory_limit(hl_str membership, const char *root);

/* What counts against the limit, apart from `file_bytes` that the caller has mapped from a file. */
uint64_t hl_memory_in_use(const hl_memory_limit *limit, uint64_t file_bytes);

/* Finds a wide range of addresses that is empty, and that the kernel will not choose by itself. */
bool hl_find_unused_addresses(char **start, size_t *size);

#endif
