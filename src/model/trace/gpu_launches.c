#include "model/trace/gpu_launches.h"

enum { CALL = HL_SPAN_LAUNCH | HL_SPAN_COPY_CALL | HL_SPAN_WAIT };

typedef struct {
    hl_map ids; /* By correlation and input. */
    HL_VEC(hl_span_ref) calls;
} call_index;

static void index_calls(const hl_trace *trace, uint32_t index, call_index *all)
{
    const hl_track *track = &trace->tracks.at[index];
    uint32_t input = hl_track_process(trace, index)->input;
    for (uint32_t i = 0; i < track->spans.len; i++) {
        uint64_t correlation;
        if (!(track->spans.at[i].flags & CALL) ||
            !hl_span_correlation(trace, &track->spans.at[i], &correlation))
            continue;
        uint32_t id = hl_map_intern(&all->ids, correlation, input, all->calls.len);
        if (id >= all->calls.len)
            HL_PUSH(all->calls, (hl_span_ref){index, i});
        else if (all->calls.at[id].track != index)
            all->calls.at[id].track = HL_NONE;
    }
}

static void correlate(const hl_trace *trace, uint32_t index, const call_index *all,
                      hl_span_ref *launches)
{
    const hl_track *track = &trace->tracks.at[index];
    uint32_t input = hl_track_process(trace, index)->input;
    for (size_t i = 0; i < track->spans.len; i++) {
        uint64_t correlation;
        uint32_t id = HL_NONE;
        if ((track->spans.at[i].flags & HL_SPAN_GPU_WORK) &&
            hl_span_correlation(trace, &track->spans.at[i], &correlation))
            id = hl_map_get(&all->ids, correlation, input);
        launches[i] = id < all->calls.len ? all->calls.at[id] : (hl_span_ref){HL_NONE};
    }
}

/* A flow finds its span by time, and with a coarse clock that can be a neighbour of the call. So
 * one that starts in no call does not overrule a correlation. */
static void follow_flows(const hl_trace *trace, hl_gpu_launches *table)
{
    for (size_t i = 0; i < trace->flows.len; i++) {
        const hl_flow_point *from = &trace->flow_points.at[trace->flows.at[i].from];
        const hl_flow_point *to = &trace->flow_points.at[trace->flows.at[i].to];
        hl_span_ref call = {from->track, from->span};
        if (trace->tracks.at[from->track].kind != HL_TRACK_THREAD || !table->by_track[to->track] ||
            !(trace->tracks.at[to->track].spans.at[to->span].flags & HL_SPAN_GPU_WORK))
            continue;
        hl_span_ref *launch = &table->by_track[to->track][to->span];
        if (launch->track == HL_NONE || (hl_span_at(trace, call)->flags & CALL))
            *launch = call;
    }
}

hl_gpu_launches hl_find_gpu_launches(const hl_trace *trace)
{
    hl_gpu_launches table = {0};
    table.by_track = HL_ARENA_NEW(&table.arena, hl_span_ref *, trace->tracks.len);
    bool has_gpu = false;
    for (size_t t = 0; t < trace->tracks.len; t++)
        has_gpu |= trace->tracks.at[t].kind == HL_TRACK_GPU;
    if (!has_gpu)
        return table;
    call_index calls = {0};
    for (uint32_t t = 0; t < trace->tracks.len; t++)
        if (trace->tracks.at[t].kind == HL_TRACK_THREAD)
            index_calls(trace, t, &calls);
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        if (trace->tracks.at[t].kind != HL_TRACK_GPU)
            continue;
        table.by_track[t] = HL_ARENA_NEW(&table.arena, hl_span_ref, trace->tracks.at[t].spans.len);
        correlate(trace, t, &calls, table.by_track[t]);
    }
    hl_map_free(&calls.ids);
    free(calls.calls.at);
    follow_flows(trace, &table);
    return table;
}

/* Where to look for a correlation, from the narrowest. */
typedef enum { PROCESS, RANK, INPUT, SCOPES } scope;

static uint64_t key_of(const hl_trace *trace, uint32_t track, scope within)
{
    const hl_process *process = hl_track_process(trace, track);
    const uint32_t places[] = {trace->tracks.at[track].process, process->rank, 0};
    return hl_pair(process->input * SCOPES + within, places[within]);
}

static void index_candidates(hl_gpu_launches *table, const hl_trace *trace)
{
    table->has_candidates = true;
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        for (uint32_t i = 0; track->kind == HL_TRACK_THREAD && i < track->spans.len; i++) {
            uint64_t correlation;
            if (!hl_span_correlation(trace, &track->spans.at[i], &correlation))
                continue;
            for (scope within = 0; within < SCOPES; within++)
                hl_map_intern(&table->candidate_ids, correlation, key_of(trace, t, within),
                              table->candidates.len);
            HL_PUSH(table->candidates, (hl_span_ref){t, i});
        }
    }
}

hl_span_ref hl_likely_gpu_launch_of(hl_gpu_launches *table, const hl_trace *trace, hl_span_ref work)
{
    hl_span_ref launch = hl_gpu_launch_of(table, work.track, work.span);
    uint64_t correlation;
    if (launch.track != HL_NONE ||
        !hl_span_correlation(trace, hl_span_at(trace, work), &correlation))
        return launch;
    if (!table->has_candidates)
        index_candidates(table, trace);
    uint32_t id = HL_NONE;
    for (scope within = 0; within < SCOPES && id == HL_NONE; within++)
        id = hl_map_get(&table->candidate_ids, correlation, key_of(trace, work.track, within));
    return id < table->candidates.len ? table->candidates.at[id] : launch;
}

const hl_span *hl_operator_of(const hl_trace *trace, hl_span_ref call)
{
    enum { MOST_STEPS_UP = 1024 };
    if (call.track == HL_NONE)
        return NULL;
    const hl_span *spans = trace->tracks.at[call.track].spans.at;
    const hl_span *holder = NULL;
    for (uint32_t at = call.span, steps = 0; at != HL_NONE && steps < MOST_STEPS_UP;
         at = spans[at].parent, steps++) {
        const hl_span *span = &spans[at];
        if (span->flags & (CALL | HL_SPAN_NO_CALL))
            continue;
        if ((span->flags & HL_SPAN_ANNOTATION) ||
            trace->dialect->is_operator(hl_trace_text(trace, span->category)))
            return span;
        holder = holder ? holder : span;
    }
    return holder;
}
