/* launches.h: the call that launched each piece of GPU work. */
#ifndef HL_TRACE_LAUNCHES_H
#define HL_TRACE_LAUNCHES_H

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
    hl_arena arena;
} hl_launch_table;

/* Work is linked by a flow, or by a `correlation` that only one thread of its file has used. One
 * call can launch much work, as that of a graph does. */
hl_launch_table hl_find_launches(const hl_trace *trace);

static inline hl_span_ref hl_launch_of(const hl_launch_table *table, size_t track, size_t span)
{
    return table->by_track[track] ? table->by_track[track][span] : (hl_span_ref){HL_NONE};
}

/* The innermost operator or annotation around the call. Failing that it is the span that holds the
 * call, and else null. */
const hl_span *hl_operator_of(const hl_trace *trace, hl_span_ref call);

static inline void hl_launch_table_free(hl_launch_table *table)
{
    hl_arena_free(&table->arena);
}

#endif
