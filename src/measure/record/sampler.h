/* sampler.h: the open events of a recording, and each processor's buffer of records. */
#ifndef HL_RECORD_SAMPLER_H
#define HL_RECORD_SAMPLER_H

#include "measure/record/plan.h"
#include "read/perf/events.h"

typedef struct hl_sampler hl_sampler;

/* Attaches the plan's events to these threads and all that they start, or with none to the whole
 * machine. They are off until `hl_sampler_start`, or with `at_exec` until an exec. Their ids are
 * added to `events`. The caller closes `*out` whatever happens. */
bool hl_sampler_open(const hl_record_plan *plan, const hl_ids *tids, bool at_exec,
                     size_t buffer_bytes, hl_perf_events *events, hl_sampler **out, hl_error *err);
void hl_sampler_close(hl_sampler *sampler);

void hl_sampler_start(hl_sampler *sampler);
/* Returns how many records the kernel had no room for, if it says. */
uint64_t hl_sampler_stop(hl_sampler *sampler);

/* Sleeps until a buffer fills up, a signal comes or the time is over. False once all the threads
 * have ended. */
bool hl_sampler_wait(hl_sampler *sampler, int timeout_ms);
/* Moves the records of all buffers to `out`, followed by the end of a round. */
void hl_sampler_drain(hl_sampler *sampler, hl_buf *out);

#endif
