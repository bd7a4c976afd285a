/* wait_calls.h: joins the kernel's times of waits with the stacks that the agent takes in the calls
 * that blocked, and in those that woke them. */
#ifndef HL_PERF_WAIT_CALLS_H
#define HL_PERF_WAIT_CALLS_H

#include "read/stacks/perf/replay.h"

/* Applies a sample of the event HL_AGENT_CALL. */
void hl_perf_apply_call(hl_perf_replay *replay, hl_perf_thread *thread,
                        const hl_perf_record *record);
/* Gives the wait to hl_perf_add_ended_wait, once the samples that concern it can have come. */
void hl_perf_hold_wait(hl_perf_replay *replay, const hl_perf_ended_wait *wait);
/* Does that now for all that ended by `until`. */
void hl_perf_release_waits(hl_perf_replay *replay, uint64_t until);

#endif
