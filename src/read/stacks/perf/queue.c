#include "read/stacks/perf/queue.h"

#include "base/sort.h"

HL_DEFINE_SORT(sort_by_time, hl_perf_queued, a->time < b->time)

enum { LARGEST_ROUND = 1 << 30, AHEAD = 2 };

bool hl_perf_queue_add(hl_perf_queue *queue, uint64_t time, hl_str record)
{
    hl_buf *bytes = &queue->rounds[queue->current];
    HL_PUSH(queue->waiting,
            (hl_perf_queued){time, (uint32_t)bytes->len, (uint16_t)record.len, queue->current});
    hl_buf_add(bytes, record);
    queue->newest = HL_MAX(queue->newest, time);
    return bytes->len >= LARGEST_ROUND;
}

static hl_str bytes_of(const hl_perf_queue *queue, hl_perf_queued record)
{
    return (hl_str){queue->rounds[record.round].ptr + record.offset, record.size};
}

/* A round is larger than the caches. */
static inline void prefetch(hl_str record)
{
    enum { LINE = 64, MOST = 1024 };
    for (size_t at = 0; at < HL_MIN(record.len, MOST); at += LINE)
        hl_prefetch(record.ptr + at);
}

void hl_perf_queue_end_round(hl_perf_queue *queue, hl_perf_deliver *deliver, void *context)
{
    hl_perf_queued *all = queue->waiting.at;
    sort_by_time(all, queue->waiting.len);
    size_t done = 0;
    for (; done < queue->waiting.len && all[done].time <= queue->newest_of_last_round; done++) {
        if (done + AHEAD < queue->waiting.len)
            prefetch(bytes_of(queue, all[done + AHEAD]));
        deliver(context, bytes_of(queue, all[done]));
    }
    queue->waiting.len -= done;
    if (done)
        memmove(all, all + done, queue->waiting.len * sizeof *all);
    queue->newest_of_last_round = queue->newest;
    queue->current ^= 1;
    queue->rounds[queue->current].len = 0;
}

void hl_perf_queue_free(hl_perf_queue *queue)
{
    hl_buf_free(&queue->rounds[0]);
    hl_buf_free(&queue->rounds[1]);
    free(queue->waiting.at);
}
