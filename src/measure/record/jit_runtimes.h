/* jit_runtimes.h: what a recording does for Node and the JVM, besides reading their logs. */
#ifndef HL_RECORD_JIT_RUNTIMES_H
#define HL_RECORD_JIT_RUNTIMES_H

#include "measure/record.h"
#include "read/stacks/perf/replay.h"

/* Whether to copy more of each stack than usual, which the kernel must be told before anything
 * runs. That is so if the command, or the script that it names, speaks of Node, Java, a shell or a
 * build tool, and the buffers can be large enough. */
bool hl_expects_deep_stacks(const hl_record_request *request);

/* Whether the running process has HotSpot loaded. */
bool hl_process_is_jvm(uint32_t pid);

/* Says which of these running processes have generated code that cannot be named. */
void hl_warn_of_running_jits(const hl_ids *pids, const hl_observer *observer);

/* Says so if a command has started Node or a JVM that was sampled and gave no log. */
void hl_warn_of_unlogged_jits(hl_perf_replay *replay, const hl_observer *observer);

#endif
