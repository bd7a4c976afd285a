/* queue.h: puts records in order of time. All zero is empty.
 *
 * A recorder empties one processor's buffer after another, and marks the end of each such round.
 * No record is older than those of the round before last, so two rounds are all that is kept. */
#ifndef HL_PERF_QUEUE_H
#define HL_PERF_QUEUE_H

#include "base/base.h"

typedef struct {
    uint64_t time;
    uint32_t offset;
    uint16_t size, round;
} hl_perf_queued;

typedef struct {
    hl_buf rounds[2];
    uint16_t current;
    HL_VEC(hl_perf_queued) waiting;
    uint64_t newest, newest_of_last_round;
} hl_perf_queue;

typedef void hl_perf_deliver(void *context, hl_str record);

/* Copies the record. Says whether the round has grown so large that it must be ended. */
bool hl_perf_queue_add(hl_perf_queue *queue, uint64_t time, hl_str record);
/* Delivers what no later record can come before. Two calls in a row deliver everything. */
void hl_perf_queue_end_round(hl_perf_queue *queue, hl_perf_deliver *deliver, void *context);
void hl_perf_queue_free(hl_perf_queue *queue);

#endif
