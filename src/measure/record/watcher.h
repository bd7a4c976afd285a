/* watcher.h: finds out where threads wait, for a user to whom the kernel gives no sample when a
 * thread leaves the processor.
 *
 * Such a user still gets the time of every switch. A thread of hotlap's adds the places: about once
 * a millisecond, it reads each blocked thread's system call, stack pointer and program counter from
 * /proc/TID/syscall, and copies the top of its stack. That neither stops nor wakes the thread. */
#ifndef HL_RECORD_WATCHER_H
#define HL_RECORD_WATCHER_H

#include "measure/record/python/processes.h"
#include "read/stacks/perf/replay.h"

/* Watches these processes, and any that the replay names later. `stack_bytes` may be 0, and
 * `pythons`, which it borrows, null. */
hl_wait_watcher *hl_watcher_open(const hl_ids *pids, size_t stack_bytes,
                                 hl_python_processes *pythons);
/* Accepts null. Returns whether the system refused to let it look at some thread. */
bool hl_watcher_close(hl_wait_watcher *watcher);

/* Begins a wait for each thread of these processes that is blocked, since the kernel tells of none
 * that began before the recording. With `finds_stacks`, it looks once where they are. */
void hl_begin_earlier_waits(hl_perf_replay *replay, const hl_ids *pids, bool finds_stacks,
                            size_t stack_bytes, hl_python_processes *pythons);

#endif
