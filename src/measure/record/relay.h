/* relay.h: hands records to a replay on another thread, so that the kernel's buffers go on being
 * emptied while that opens a large binary. */
#ifndef HL_RECORD_RELAY_H
#define HL_RECORD_RELAY_H

#include <pthread.h>

#include "measure/record/sampler.h"
#include "read/perf/replay.h"

typedef struct {
    hl_perf_replay *replay;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    hl_buf backlog;
    bool is_closing;
} hl_relay;

/* The replay belongs to the relay until that is closed. */
void hl_relay_open(hl_relay *relay, hl_perf_replay *replay);
void hl_relay_take(hl_relay *relay, hl_sampler *sampler);
/* Returns when all that was taken has reached the replay. */
void hl_relay_close(hl_relay *relay);

#endif
