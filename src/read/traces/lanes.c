#include "read/traces/lanes.h"

#include "base/sort.h"
#include "model/trace/build.h"

typedef struct {
    hl_ids free; /* Tracks. */
    int64_t count;
} lane_pool;

static int by_start(const void *context, uint32_t a, uint32_t b)
{
    const hl_lane_use *uses = context;
    int order = HL_COMPARE(uses[a].start, uses[b].start);
    return order ? order : HL_COMPARE(uses[a].end, uses[b].end);
}

static int by_end(const void *context, uint32_t a, uint32_t b)
{
    const hl_lane_use *uses = context;
    int order = HL_COMPARE(uses[a].end, uses[b].end);
    return order ? order : HL_COMPARE(uses[a].start, uses[b].start);
}

static uint32_t take_lane(hl_trace *trace, lane_pool *pool, uint32_t process, const char *stem)
{
    if (pool->free.len)
        return pool->free.at[--pool->free.len];
    uint32_t track = hl_trace_thread(trace, process, hl_numbered(++pool->count));
    trace->tracks.at[track].name = hl_trace_printf(trace, "%s %lld", stem, (long long)pool->count);
    return track;
}

void hl_assign_lanes(hl_trace *trace, hl_lane_use *uses, size_t count, const char *stem)
{
    lane_pool *pools = HL_NEW(lane_pool, trace->processes.len);
    uint32_t *starting = hl_sorted_ids(count, by_start, uses);
    uint32_t *ending = hl_sorted_ids(count, by_end, uses);
    for (size_t i = 0, ended = 0; i < count; i++) {
        hl_lane_use *use = &uses[starting[i]];
        for (; ending[ended] != starting[i] && uses[ending[ended]].end <= use->start; ended++)
            HL_PUSH(pools[uses[ending[ended]].process].free, uses[ending[ended]].track);
        use->track = take_lane(trace, &pools[use->process], use->process, stem);
    }
    for (size_t i = 0; i < trace->processes.len; i++)
        free(pools[i].free.at);
    free(pools);
    free(starting);
    free(ending);
}
