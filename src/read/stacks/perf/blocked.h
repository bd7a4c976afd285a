/* blocked.h: the stack of a blocked thread, of whose registers only two are known. */
#ifndef HL_PERF_BLOCKED_H
#define HL_PERF_BLOCKED_H

#include "read/stacks/perf/replay.h"

/* Its node in the replay's tree. */
uint32_t hl_perf_stack_of_blocked(hl_perf_replay *replay, const hl_perf_thread *thread,
                                  const hl_glimpse *glimpse, uint64_t time);

#endif
