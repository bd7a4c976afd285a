/* Adds to a trace what its timeline should show, and the file only implies. */
#include "present/page/timeline.h"

#include "model/trace/gpu_launches.h"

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

static uint32_t add_point(hl_trace *trace, hl_span_ref at)
{
    int64_t time = hl_span_at(trace, at)->start;
    HL_PUSH(trace->flow_points, (hl_flow_point){time, .track = at.track, .span = at.span});
    return (uint32_t)trace->flow_points.len - 1;
}

void hl_link_launches(hl_trace *trace)
{
    HL_AUTO(hl_gpu_launches) launches = hl_find_gpu_launches(trace);
    for (size_t i = 0; i < trace->flows.len; i++) {
        const hl_flow_point *to = &trace->flow_points.at[trace->flows.at[i].to];
        if (launches.by_track[to->track])
            launches.by_track[to->track][to->span].track = HL_NONE;
    }
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        for (uint32_t i = 0; launches.by_track[t] && i < trace->tracks.at[t].spans.len; i++) {
            if (launches.by_track[t][i].track == HL_NONE)
                continue;
            uint32_t from = add_point(trace, launches.by_track[t][i]);
            HL_PUSH(trace->flows, (hl_flow){from, add_point(trace, (hl_span_ref){t, i})});
        }
    }
}
