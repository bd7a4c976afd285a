#include "model/trace/gpu_launches.h"

#include "base/sort.h"

enum { CALL = HL_SPAN_LAUNCH | HL_SPAN_COPY_CALL | HL_SPAN_WAIT };

typedef struct {
    hl_keys ids; /* By correlation and input. */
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
        uint32_t id = hl_keys_intern(&all->ids, correlation, input);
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
            id = hl_keys_find(&all->ids, correlation, input);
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
    table.by_track = HL_NEW(hl_span_ref *, trace->tracks.len);
    size_t on_gpus = 0;
    for (size_t t = 0; t < trace->tracks.len; t++)
        on_gpus += trace->tracks.at[t].kind == HL_TRACK_GPU ? trace->tracks.at[t].spans.len : 0;
    if (!on_gpus)
        return table;
    hl_span_ref *next = table.all = HL_NEW(hl_span_ref, on_gpus);
    call_index calls = {0};
    for (uint32_t t = 0; t < trace->tracks.len; t++)
        if (trace->tracks.at[t].kind == HL_TRACK_THREAD)
            index_calls(trace, t, &calls);
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        if (trace->tracks.at[t].kind != HL_TRACK_GPU)
            continue;
        table.by_track[t] = next;
        next += trace->tracks.at[t].spans.len;
        correlate(trace, t, &calls, table.by_track[t]);
    }
    hl_keys_free(&calls.ids);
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
                if (hl_keys_intern(&table->candidate_ids, correlation, key_of(trace, t, within)) ==
                    table->candidates.len)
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
        id = hl_keys_find(&table->candidate_ids, correlation, key_of(trace, work.track, within));
    return id < table->candidates.len ? table->candidates.at[id] : launch;
}

enum { MOST_STEPS_UP = 1024 };

static bool is_operator(const hl_trace *trace, const hl_span *span)
{
    return !(span->flags & (CALL | HL_SPAN_NO_CALL)) &&
           ((span->flags & HL_SPAN_ANNOTATION) ||
            trace->dialect->is_operator(hl_trace_text(trace, span->category)));
}

static const hl_span *operator_at(const hl_trace *trace, const hl_track *track, int64_t time)
{
    const hl_span *spans = track->spans.at;
    uint32_t at = (uint32_t)HL_COUNT_LEADING(i, track->spans.len, spans[i].start <= time) - 1;
    for (int steps = 0; at != HL_NONE && steps < MOST_STEPS_UP; at = spans[at].parent, steps++)
        if (hl_span_end(&spans[at]) > time && is_operator(trace, &spans[at]))
            return &spans[at];
    return NULL;
}

static bool is_delegate(const hl_trace *trace, const hl_track *track)
{
    return track->name &&
           trace->dialect->meaning_of(hl_trace_text(trace, track->name)) == HL_MEANS_DELEGATED;
}

/* A delegate works for the thread that waits for it inside a range such as "backward". If several
 * threads are in one, that is taken to be the process's first thread, or else it is unknown. */
static const hl_span *operator_of_delegator(const hl_trace *trace, const hl_track *delegate,
                                            int64_t time)
{
    const hl_span *found = NULL;
    size_t count = 0;
    for (const hl_track *track = trace->tracks.at; track < trace->tracks.at + trace->tracks.len;
         track++) {
        const hl_span *span = track->process == delegate->process && track->kind == HL_TRACK_THREAD
                                  ? operator_at(trace, track, time)
                                  : NULL;
        if (!span || is_delegate(trace, track))
            continue;
        if (track->tid.number == trace->processes.at[track->process].pid.number)
            return span;
        found = span;
        count++;
    }
    return count == 1 ? found : NULL;
}

const hl_span *hl_operator_of(const hl_trace *trace, hl_span_ref call)
{
    if (call.track == HL_NONE)
        return NULL;
    const hl_track *track = &trace->tracks.at[call.track];
    const hl_span *spans = track->spans.at;
    const hl_span *holder = NULL;
    for (uint32_t at = call.span, steps = 0; at != HL_NONE && steps < MOST_STEPS_UP;
         at = spans[at].parent, steps++) {
        if (is_operator(trace, &spans[at]))
            return &spans[at];
        if (!holder && !(spans[at].flags & (CALL | HL_SPAN_NO_CALL)))
            holder = &spans[at];
    }
    const hl_span *outer = is_delegate(trace, track)
                               ? operator_of_delegator(trace, track, spans[call.span].start)
                               : NULL;
    return outer ? outer : holder;
}
