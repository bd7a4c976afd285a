/* jit_runtimes.h: what a recording does for Node and the JVM, besides reading their logs. */
#ifndef HL_RECORD_JIT_RUNTIMES_H
#define HL_RECORD_JIT_RUNTIMES_H

#include "agent/protocol.h"
#include "io/temp.h"
#include "measure/record.h"

/* Makes the folder for the logs, and has the agent use it. The caller removes it. Null if none can
 * be made, and then the recording goes without. */
hl_temp *hl_ask_for_jit_logs(hl_agent_settings *settings);

/* Whether to copy more of each stack than usual, which the kernel must be told before anything
 * runs. That is so if the command, or the script that it names, speaks of Node, Java, a shell or a
 * build tool, and the buffers can be large enough. */
bool hl_expects_deep_stacks(const hl_record_request *request);

/* Whether the running process has HotSpot loaded. */
bool hl_process_is_jvm(uint32_t pid);

/* Says which of these running processes have generated code that cannot be named. */
void hl_warn_of_running_jits(const hl_ids *pids, const hl_observer *observer);

#endif
