/* Adds to a trace what its timeline should show, and the file only implies. */
#include "present/page/timeline.h"

#include "base/map.h"

void hl_extend_unfinished_spans(hl_trace *trace)
{
    for (size_t t = 0; t < trace->tracks.len; t++) {
        hl_span *spans = trace->tracks.at[t].spans.at;
        for (size_t i = 0; i < trace->tracks.at[t].spans.len; i++) {
            if (!(spans[i].flags & HL_SPAN_UNFINISHED))
                continue;
            uint32_t parent = spans[i].parent;
            spans[i].duration =
                (parent == HL_NONE ? trace->end : hl_span_end(&spans[parent])) - spans[i].start;
        }
    }
}

typedef struct {
    uint64_t correlation;
    uint32_t track, span;
} correlated_span;

typedef HL_VEC(correlated_span) correlated_spans;

static correlated_spans find_correlated(const hl_trace *trace, uint32_t flags)
{
    correlated_spans found = {0};
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        for (uint32_t i = 0; i < trace->tracks.at[t].spans.len; i++) {
            const hl_span *span = &trace->tracks.at[t].spans.at[i];
            uint64_t correlation;
            if ((span->flags & flags) && !(span->flags & HL_SPAN_MIRROR) &&
                hl_span_correlation(trace, span, &correlation))
                HL_PUSH(found, (correlated_span){correlation, t, i});
        }
    }
    return found;
}

static uint32_t add_point(hl_trace *trace, correlated_span at)
{
    int64_t time = trace->tracks.at[at.track].spans.at[at.span].start;
    HL_PUSH(trace->flow_points, (hl_flow_point){time, .track = at.track, .span = at.span});
    return (uint32_t)trace->flow_points.len - 1;
}

void hl_link_launches(hl_trace *trace)
{
    correlated_spans work = find_correlated(trace, HL_SPAN_GPU_WORK);
    if (work.len == 0)
        return;
    correlated_spans calls =
        find_correlated(trace, HL_SPAN_LAUNCH | HL_SPAN_COPY_CALL | HL_SPAN_WAIT);
    hl_map call_ids = {0}; /* By correlation and input. */
    for (size_t i = 0; i < calls.len; i++) {
        uint32_t input = hl_track_process(trace, calls.at[i].track)->input;
        uint32_t first = hl_map_intern(&call_ids, calls.at[i].correlation, input, i);
        if (first != i)
            calls.at[first].span = HL_NONE;
    }
    hl_map linked = {0}; /* By track and span. */
    for (size_t i = 0; i < trace->flows.len; i++) {
        const hl_flow_point *to = &trace->flow_points.at[trace->flows.at[i].to];
        hl_map_intern(&linked, to->track, to->span, 0);
    }
    for (const correlated_span *at = work.at; at < work.at + work.len; at++) {
        uint32_t call =
            hl_map_get(&call_ids, at->correlation, hl_track_process(trace, at->track)->input);
        if (call >= calls.len || calls.at[call].span == HL_NONE ||
            hl_map_get(&linked, at->track, at->span) != HL_NONE)
            continue;
        uint32_t from = add_point(trace, calls.at[call]);
        HL_PUSH(trace->flows, (hl_flow){from, add_point(trace, *at)});
    }
    hl_map_free(&call_ids);
    hl_map_free(&linked);
    free(calls.at);
    free(work.at);
}
