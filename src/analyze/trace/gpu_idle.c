#include "analyze/trace/gpu_idle.h"

#include "base/sort.h"

enum { LONGEST_LAUNCH_GAP_NS = 30000, LONGEST_LAUNCH_NS = 1000000 };

/* A stretch in which the GPU waits for a thread. */
typedef struct {
    uint32_t track;
    hl_window window;
    int64_t earlier; /* The length of that thread's earlier ones. */
} host_gap;

HL_DEFINE_SORT(sort_by_track, host_gap, a->track < b->track)

typedef struct {
    const hl_idleness_context *context;
    const hl_trace *trace;
    hl_gpu_idleness result;
    HL_VEC(host_gap) gaps;
    hl_span_groups names;
    HL_VEC(int64_t) by_name; /* Group 0, the empty name, is outside any span. */
} explainer;

static void add_gap(explainer *work, hl_idle_cause cause, uint32_t launcher, hl_window gap)
{
    if (gap.to <= gap.from)
        return;
    work->result.by_cause[cause] += gap.to - gap.from;
    if (cause == HL_IDLE_HOST)
        HL_PUSH(work->gaps, (host_gap){launcher, gap});
}

static void find_gaps(explainer *work, const hl_span_ref *all, size_t count, hl_window period)
{
    int64_t idle_from = period.from;
    uint32_t launcher = HL_NONE;
    for (size_t i = 0; i < count && idle_from < period.to; i++) {
        const hl_span *span = hl_span_at(work->trace, all[i]);
        hl_span_ref launch = hl_gpu_launch_of(work->context->launches, all[i].track, all[i].span);
        hl_idle_cause cause = HL_IDLE_OTHER;
        if (launch.track != HL_NONE) {
            launcher = launch.track;
            const hl_span *call = hl_span_at(work->trace, launch);
            if (call->start >= idle_from && span->start - hl_span_end(call) > LONGEST_LAUNCH_NS) {
                add_gap(work, HL_IDLE_HOST, launcher,
                        (hl_window){idle_from, HL_MIN(hl_span_end(call), period.to)});
                idle_from = hl_span_end(call);
            } else if (call->start >= idle_from) {
                cause = HL_IDLE_HOST;
            } else if (span->start - idle_from < LONGEST_LAUNCH_GAP_NS) {
                cause = HL_IDLE_LAUNCH;
            }
        }
        add_gap(work, cause, launcher, (hl_window){idle_from, HL_MIN(span->start, period.to)});
        idle_from = HL_MAX(idle_from, hl_span_end(span));
    }
    add_gap(work, launcher == HL_NONE ? HL_IDLE_OTHER : HL_IDLE_HOST, launcher,
            (hl_window){idle_from, period.to});
}

static int64_t idle_until(const host_gap *gaps, size_t count, int64_t time)
{
    size_t begun = HL_COUNT_LEADING(i, count, gaps[i].window.from < time);
    const host_gap *last = &gaps[begun ? begun - 1 : 0];
    return begun ? last->earlier + HL_MIN(time, last->window.to) - last->window.from : 0;
}

/* Moves each span's part of the gaps to it from the span that holds it. */
static void charge_thread(explainer *work, const host_gap *gaps, size_t count)
{
    const hl_track *track = &work->trace->tracks.at[gaps->track];
    bool is_wanted = hl_span_filter_track(work->context->filter, gaps->track);
    HL_AUTOFREE uint8_t *verdicts = hl_span_filter_judge(work->context->filter, gaps->track);
    uint32_t left_out = hl_strings_intern(&work->names.names, HL_LEFT_OUT_NAME);
    HL_AUTOFREE uint32_t *groups = HL_NEW(uint32_t, track->spans.len);
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        uint32_t outer = groups[i] = span->parent == HL_NONE ? 0 : groups[span->parent];
        uint8_t verdict = verdicts ? verdicts[i] : 0;
        if ((span->flags & (HL_SPAN_UNCOUNTED | HL_SPAN_OVERLAPPING)) || verdict == HL_SPAN_HIDDEN)
            continue;
        groups[i] =
            verdict || !is_wanted ? left_out : hl_span_group(&work->names, gaps->track, span);
        while (work->by_name.len <= groups[i])
            HL_PUSH(work->by_name, 0);
        int64_t idle =
            idle_until(gaps, count, hl_span_end(span)) - idle_until(gaps, count, span->start);
        work->by_name.at[groups[i]] += idle;
        work->by_name.at[outer] -= idle;
    }
}

HL_DEFINE_SORT(sort_longest_first, hl_host_span, a->time > b->time)

static void find_host_spans(explainer *work)
{
    work->names = hl_span_groups_by_name(work->trace, work->context->filter->scope.view, false);
    HL_PUSH(work->by_name, work->result.by_cause[HL_IDLE_HOST]);
    host_gap *gaps = work->gaps.at;
    sort_by_track(gaps, work->gaps.len);
    for (size_t first = 0, end = 0; first < work->gaps.len; first = end) {
        for (int64_t sum = 0; end < work->gaps.len && gaps[end].track == gaps[first].track; end++) {
            gaps[end].earlier = sum;
            sum += gaps[end].window.to - gaps[end].window.from;
        }
        charge_thread(work, gaps + first, end - first);
    }
    for (uint32_t i = 0; i < work->by_name.len; i++)
        if (work->by_name.at[i] > 0)
            HL_PUSH(work->result.host_spans,
                    (hl_host_span){
                        hl_str_copy(work->context->arena, hl_span_group_name(&work->names, i)),
                        work->by_name.at[i]});
    sort_longest_first(work->result.host_spans.at, work->result.host_spans.len);
    hl_span_groups_free(&work->names);
    free(work->by_name.at);
}

/* The overlap of two sets of stretches is the sum of their lengths less that of their union. */
static void find_overlap(explainer *work, const hl_span_ref *all, size_t count, hl_window period)
{
    enum { UNKNOWN, COMPUTES, COMMUNICATES };
    HL_AUTOFREE uint8_t *roles = HL_NEW(uint8_t, hl_strings_count(&work->trace->strings));
    hl_window rest[] = {period, period, period}; /* By role, with the union first. */
    int64_t covered[HL_COUNT(rest)] = {0};
    for (size_t i = 0; i < count; i++) {
        const hl_span *span = hl_span_at(work->trace, all[i]);
        if (span->flags & HL_SPAN_COPY)
            continue;
        uint8_t *role = &roles[span->name];
        if (*role == UNKNOWN)
            *role = work->trace->dialect->meaning_of(hl_span_name(work->trace, span)) ==
                            HL_MEANS_COMMUNICATION
                        ? COMMUNICATES
                        : COMPUTES;
        covered[0] += hl_window_cover(&rest[0], span->start, hl_span_end(span));
        covered[*role] += hl_window_cover(&rest[*role], span->start, hl_span_end(span));
    }
    work->result.communication = covered[COMMUNICATES];
    work->result.overlapped = covered[COMMUNICATES] - covered[0] + covered[COMPUTES];
}

hl_gpu_idleness hl_explain_idleness(const hl_idleness_context *context, const hl_span_ref *work,
                                    size_t count, hl_window period)
{
    explainer explain = {context, context->filter->trace};
    find_gaps(&explain, work, count, period);
    find_host_spans(&explain);
    find_overlap(&explain, work, count, period);
    free(explain.gaps.at);
    return explain.result;
}
