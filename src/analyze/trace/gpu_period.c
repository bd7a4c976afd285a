/* Finds the period over which each GPU is judged busy or idle. */
#include "analyze/trace/gpu_activity.h"
#include "analyze/trace/track_activity.h"

typedef struct {
    hl_window extent;
    size_t count;
} steps;

/* Of one input: the steps that the profiler states, and all that are named like steps. */
typedef struct {
    steps stated, named;
} census;

static void add_step(steps *all, const hl_span *span)
{
    if (all->count++ == 0)
        all->extent = (hl_window){span->start, span->start};
    hl_window_widen(&all->extent, span->start, hl_span_end(span));
}

static void narrow_to_steps(const hl_trace *trace, hl_gpu_period *periods)
{
    HL_AUTOFREE census *found = HL_NEW(census, trace->inputs.len);
    for (size_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        census *own = &found[hl_track_process(trace, t)->input];
        HL_EACH (const hl_span, span, track->spans)
            if ((span->flags & (HL_SPAN_STEP | HL_SPAN_UNCOUNTED)) == HL_SPAN_STEP)
                add_step(span->flags & HL_SPAN_STATED_STEP ? &own->stated : &own->named, span);
    }
    for (size_t i = 0; i < trace->inputs.len; i++)
        if (found[i].stated.count || found[i].named.count > 1)
            periods[i] = (hl_gpu_period){
                found[i].stated.count ? found[i].stated.extent : found[i].named.extent, true};
}

/* Extends each period to the end of the GPU work that was launched in it. */
static void extend_over_backlog(const hl_trace *trace, hl_gpu_launches *launches,
                                hl_gpu_period *periods)
{
    HL_AUTOFREE int64_t *finishes = HL_NEW(int64_t, trace->inputs.len);
    for (size_t i = 0; i < trace->inputs.len; i++)
        finishes[i] = periods[i].window.to;
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        uint32_t input = hl_track_process(trace, t)->input;
        for (uint32_t i = 0; track->kind == HL_TRACK_GPU && i < track->spans.len; i++) {
            const hl_span *span = &track->spans.at[i];
            if (!(span->flags & HL_SPAN_GPU_WORK) || hl_span_end(span) <= finishes[input])
                continue;
            hl_span_ref call = hl_likely_gpu_launch_of(launches, trace, (hl_span_ref){t, i});
            if (call.track == HL_NONE)
                continue;
            int64_t called = hl_span_at(trace, call)->start;
            if (hl_window_meets(&periods[input].window, called, called))
                finishes[input] = hl_span_end(span);
        }
    }
    for (size_t i = 0; i < trace->inputs.len; i++)
        periods[i].window.to = finishes[i];
}

hl_gpu_period *hl_gpu_periods(const hl_trace *trace, hl_gpu_launches *launches,
                              const hl_window *chosen)
{
    bool is_chosen = chosen->from != INT64_MIN || chosen->to != INT64_MAX;
    hl_gpu_period *periods = HL_NEW(hl_gpu_period, trace->inputs.len);
    HL_AUTOFREE hl_window *extents = hl_input_extents(trace, !is_chosen);
    for (size_t i = 0; i < trace->inputs.len; i++) {
        int64_t from = HL_MAX(extents[i].from, chosen->from);
        periods[i].window = (hl_window){from, HL_MAX(HL_MIN(extents[i].to, chosen->to), from)};
    }
    if (!is_chosen) {
        narrow_to_steps(trace, periods);
        extend_over_backlog(trace, launches, periods);
    }
    return periods;
}
