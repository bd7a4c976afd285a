/* waits.h: says what a recording of waits lacks, for want of permissions. */
#ifndef HL_RECORD_WAITS_H
#define HL_RECORD_WAITS_H

#include "measure/record/plan.h"
#include "read/stacks/perf/replay.h"

/* `was_refused` is the result of hl_watcher_close. `missed` says why a program ran without the
 * agent, and is empty if none did. */
void hl_warn_of_waits(const hl_record_request *request, const hl_record_plan *plan,
                      const hl_perf_replay *replay, bool was_refused, hl_str missed);

#endif
