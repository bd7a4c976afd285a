/* watcher.h: the Python stacks of the kernel's samples.
 *
 * Python's frames are on the heap, so a sample lacks them, and a moment later they have changed.
 * Once a recorded process has loaded Python, each processor gets a thread of hotlap's, which the
 * kernel wakes with every sample there. That thread takes the processor from the sampled one, which
 * therefore stands still while its frames are read, and gets no signal. */
#ifndef HL_RECORD_PYTHON_WATCHER_H
#define HL_RECORD_PYTHON_WATCHER_H

#include "measure/record/python/processes.h"
#include "measure/record/sampler.h"
#include "read/stacks/perf/replay.h"

typedef struct hl_python_watcher hl_python_watcher;

/* Becomes the replay's source of Python stacks. `pids` were there before the recording. */
hl_python_watcher *hl_python_watcher_open(hl_sampler *sampler, hl_perf_replay *replay,
                                          const hl_ids *pids);
/* After the last record has been replayed. Null passes. */
void hl_python_watcher_close(hl_python_watcher *watcher);

/* The interpreters that it has found, which last until it is closed. Null for null. */
hl_python_processes *hl_python_watcher_processes(const hl_python_watcher *watcher);

/* hl_sampler_wait, for at most a few milliseconds, after which it looks for new interpreters. */
bool hl_python_watcher_wait(hl_python_watcher *watcher, int timeout_ms);

#endif
