/* sampler.h: the open events of a recording, and its buffers of records: one for each processor,
 * and the agent's lanes. */
#ifndef HL_RECORD_SAMPLER_H
#define HL_RECORD_SAMPLER_H

#include "measure/record/agent_link.h"
#include "read/stacks/perf/events.h"

typedef struct hl_sampler hl_sampler;

/* Attaches the plan's events to these threads and all that they start, or with none to the whole
 * machine. They are off until `hl_sampler_start`, or with `at_exec` until an exec. Their ids are
 * added to `events`. The caller closes `*out` whatever happens. */
bool hl_sampler_open(const hl_record_plan *plan, hl_agent_link *agent, const hl_ids *tids,
                     bool at_exec, size_t buffer_bytes, hl_perf_events *events, hl_sampler **out,
                     hl_error *err);
void hl_sampler_close(hl_sampler *sampler);

void hl_sampler_start(hl_sampler *sampler);
/* Returns how many records there was no room for, if the kernel says. */
uint64_t hl_sampler_stop(hl_sampler *sampler);

/* Sleeps until a buffer fills up, a signal comes or the time is over. False once all the threads
 * have ended. */
bool hl_sampler_wait(hl_sampler *sampler, int timeout_ms);
/* Whether the last wait ended because a buffer filled up. */
bool hl_sampler_is_filling(const hl_sampler *sampler);

/* The kernel's buffers, one for each processor. */
size_t hl_sampler_ring_count(const hl_sampler *sampler);
int hl_sampler_ring_cpu(const hl_sampler *sampler, size_t index);
/* Has the kernel send SIGIO to hotlap's thread `tid` with each sample in this buffer; 0 ends it. */
void hl_sampler_signal(const hl_sampler *sampler, size_t index, int tid);
/* Reads the record at `*position`, which starts at 0, and moves that on; false if there is none
 * yet. It takes nothing out, and passes over what may have been overwritten. `room` has 64 KiB, for
 * a record that wraps around. Any thread may call it. */
bool hl_sampler_peek(const hl_sampler *sampler, size_t index, uint64_t *position, char *room,
                     hl_str *record);

/* A round empties each processor's buffer in turn, in one pass or several. */
typedef struct {
    size_t first_ring, last_ring;
    bool ends_round;
    uint64_t *tails; /* How far it got in each buffer. The owner frees it. */
} hl_sampler_pass;

hl_sampler_pass hl_sampler_pass_new(const hl_sampler *sampler);
/* Copies whole records from `first_ring` on, as many as fit, and after the last buffer's the end of
 * a round. Returns their size. They stay in the buffers, and are void if another pass is released
 * meanwhile. Any thread may call it. */
size_t hl_sampler_copy(const hl_sampler *sampler, hl_sampler_pass *pass, char *out, size_t room);
/* Lets the kernel reuse the room of what the pass copied. */
void hl_sampler_release(hl_sampler *sampler, const hl_sampler_pass *pass);

#endif
