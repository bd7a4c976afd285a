/* running.h: what /proc says of processes that were there before a recording began. */
#ifndef HL_RECORD_RUNNING_H
#define HL_RECORD_RUNNING_H

#include "read/stacks/perf/replay.h"

/* The process that a thread belongs to; 0 if there is no such thread. */
uint32_t hl_process_of_thread(uint32_t tid);
/* These three leave out hotlap itself, and what `pids` already has. */
void hl_add_process(hl_ids *pids, uint32_t pid);
void hl_add_all_processes(hl_ids *pids);
void hl_add_descendants(hl_ids *pids);

void hl_add_threads_of(uint32_t pid, hl_ids *tids);
/* Tells the replay of the process's threads and mappings. Unless `now` is 0, the threads that are
 * asleep begin a wait then. */
void hl_introduce_process(hl_perf_replay *replay, uint32_t pid, uint64_t now);

#endif
