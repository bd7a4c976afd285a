/* gpu_launches.h: the call that launched each piece of GPU work. */
#ifndef HL_GPU_LAUNCHES_H
#define HL_GPU_LAUNCHES_H

#include "base/keys.h"
#include "model/trace/trace.h"

/* A span's place in a trace. `track` is HL_NONE for no span. */
typedef struct {
    uint32_t track, span;
} hl_span_ref;

static inline const hl_span *hl_span_at(const hl_trace *trace, hl_span_ref ref)
{
    return &trace->tracks.at[ref.track].spans.at[ref.span];
}

typedef struct {
    hl_span_ref **by_track; /* For each span of a GPU's track; null for other tracks. */
    hl_span_ref *all;       /* What those point into. */
    /* For hl_likely_gpu_launch_of, which fills them when it first needs them. */
    bool has_candidates;
    hl_keys candidate_ids; /* By correlation and scope. */
    HL_VEC(hl_span_ref) candidates;
} hl_gpu_launches;

/* Work is linked by a flow, or by a `correlation` that only one thread of its file has used. One
 * call can launch much work, as that of a graph does. */
hl_gpu_launches hl_find_gpu_launches(const hl_trace *trace);

static inline hl_span_ref hl_gpu_launch_of(const hl_gpu_launches *table, size_t track, size_t span)
{
    return table->by_track[track] ? table->by_track[track][span] : (hl_span_ref){HL_NONE};
}

/* The same, but for work without a sure link it is the first span of any thread that has the same
 * `correlation`: in the work's process, or else its rank, or else its file. */
hl_span_ref hl_likely_gpu_launch_of(hl_gpu_launches *table, const hl_trace *trace,
                                    hl_span_ref work);

/* The innermost operator or annotation around the call, or on a thread that runs a backward pass,
 * around the wait for that. Failing both it is the span that holds the call, and else null. */
const hl_span *hl_operator_of(const hl_trace *trace, hl_span_ref call);

static inline void hl_gpu_launches_free(hl_gpu_launches *table)
{
    free((void *)table->by_track);
    free(table->all);
    hl_keys_free(&table->candidate_ids);
    free(table->candidates.at);
}

#endif
