/* relay.h: moves records from the kernel's buffers to a replay, however busy the machine is.
 *
 * The scheduler gives every runnable thread an equal share, and only root may ask for more. Beside
 * 400 busy threads on two processors one thread gets 0.5% of a processor, while copying and
 * unwinding their samples takes several percent. So a team of threads takes short turns at that
 * work, each well within its own share. Emptying the buffers never waits for the replay, which may
 * be opening a large binary.
 *
 * The whole team starts before the command does, even for a quiet one. Once a crowd of threads is
 * running, starting the team would take longer than the buffers last. A program whose heap
 * is recorded waits for room instead of losing records, so there the team is one pair. */
#ifndef HL_RECORD_RELAY_H
#define HL_RECORD_RELAY_H

#include "measure/record/sampler.h"
#include "read/stacks/perf/replay.h"

typedef struct hl_relay hl_relay;

/* The replay belongs to the relay until that is closed. */
hl_relay *hl_relay_open(hl_sampler *sampler, hl_perf_replay *replay);
/* The team empties the buffers by the clock. This empties them now, for when one is filling up. */
void hl_relay_take(hl_relay *relay);
/* Returns when all that the buffers hold has reached the replay. */
void hl_relay_close(hl_relay *relay);

#endif
