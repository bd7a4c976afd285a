/* memory.h: reading another process's memory in few system calls.
 *
 * Memory is fetched in blocks. A thread's next stack mostly lies in the same blocks as its last, so
 * one call fetches all of those. */
#ifndef HL_RECORD_PYTHON_MEMORY_H
#define HL_RECORD_PYTHON_MEMORY_H

#include "symbol/python/versions.h"

typedef struct hl_remote_memory hl_remote_memory;
typedef HL_VEC(uint64_t) hl_remote_blocks;

hl_remote_memory *hl_remote_memory_new(void);
void hl_remote_memory_free(hl_remote_memory *memory);

/* Forgets all that was read, and fetches `blocks` from the process of the thread `tid`. That list
 * is then emptied, and collects the blocks that the result reads, until the next call. */
hl_python_memory hl_remote_memory_begin(hl_remote_memory *memory, uint32_t tid,
                                        hl_remote_blocks *blocks);

/* One read on its own. If it fails, errno is ESRCH or EFAULT unless the system forbids it. */
bool hl_remote_read(uint32_t tid, uint64_t address, void *out, size_t size);

#endif
