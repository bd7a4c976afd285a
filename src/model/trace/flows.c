/* Finds the span of each flow point, and joins the points of each flow into arrows. */
#include "model/trace/build.h"

#include "base/keys.h"
#include "base/sort.h"

enum { MOST_STEPS = 4096 };

/* At one time a start comes before a finish, whatever the file's order, as profilers intend. */
static inline bool is_earlier(const hl_flow_point *a, const hl_flow_point *b)
{
    if (a->time != b->time)
        return a->time < b->time;
    return a->phase == 's' && b->phase != 's' && !a->implied && !b->implied;
}

HL_DEFINE_SORT(sort_points, hl_flow_point, is_earlier(a, b))

/* The first span that starts at or after `time`. */
static uint32_t first_from(const hl_track *track, int64_t time)
{
    return (uint32_t)HL_COUNT_LEADING(i, track->spans.len, track->spans.at[i].start < time);
}

static uint32_t find_enclosing(const hl_track *track, int64_t time)
{
    const hl_span *spans = track->spans.at;
    uint32_t at = first_from(track, time + 1) - 1;
    uint32_t ending_now = HL_NONE;
    for (int steps = 0; at != HL_NONE && steps < MOST_STEPS; steps++) {
        const hl_span *span = &spans[at];
        if (hl_span_end(span) > time || span->start == time || (span->flags & HL_SPAN_UNFINISHED))
            return at;
        if (hl_span_end(span) == time)
            ending_now = at;
        at = span->flags & HL_SPAN_OVERLAPPING ? at - 1 : span->parent;
    }
    return ending_now;
}

/* It may end at `time`, and another start then. */
static uint32_t find_by_args(const hl_track *track, int64_t time, uint32_t args)
{
    for (int64_t from = time + 1; from >= time; from--) {
        uint32_t at = first_from(track, from) - 1;
        for (int steps = 0; at != HL_NONE && steps < MOST_STEPS; steps++) {
            if (track->spans.at[at].args == args)
                return at;
            at = track->spans.at[at].parent;
        }
    }
    return HL_NONE;
}

static uint32_t depth_of(const hl_track *track, uint32_t at)
{
    uint32_t depth = 0;
    while ((at = track->spans.at[at].parent) != HL_NONE && depth < MOST_STEPS)
        depth++;
    return depth;
}

/* HL_NONE if no span around `time` has that place. */
static uint32_t find_by_place(const hl_track *track, int64_t time, uint32_t place)
{
    uint32_t at = first_from(track, time + !(place & 1)) - 1;
    if (at == HL_NONE)
        return HL_NONE;
    uint32_t depth = depth_of(track, at);
    for (; depth > place / 2; depth--)
        at = track->spans.at[at].parent;
    return depth == place / 2 && hl_span_end(&track->spans.at[at]) >= time ? at : HL_NONE;
}

uint32_t hl_flow_point_place(const hl_trace *trace, const hl_flow_point *point)
{
    const hl_track *track = &trace->tracks.at[point->track];
    if (point->span == HL_NONE || point->binding != HL_BIND_ENCLOSING ||
        find_enclosing(track, point->time) == point->span)
        return HL_NONE;
    return hl_span_place(depth_of(track, point->span),
                         point->time > track->spans.at[point->span].start &&
                             point->time == hl_span_end(&track->spans.at[point->span]));
}

static uint32_t find_span(const hl_track *track, const hl_flow_point *point)
{
    if (point->binding == HL_BIND_ENCLOSING)
        return find_enclosing(track, point->time);
    uint32_t at = first_from(track, point->time);
    if (point->binding == HL_BIND_NEXT)
        return at < track->spans.len ? at : HL_NONE;
    for (; at < track->spans.len && track->spans.at[at].start == point->time; at++)
        if (track->spans.at[at].name == point->span_name)
            return at;
    return HL_NONE;
}

/* A point that names its span may mean an async one, which lies on the thread's other track. */
static void bind(hl_trace *trace, hl_flow_point *point)
{
    const hl_track *track = &trace->tracks.at[point->track];
    if (point->binding == HL_BIND_BY_ARGS) {
        point->span = find_by_args(track, point->time, point->span);
        point->binding = HL_BIND_ENCLOSING;
        return;
    }
    if (point->binding == HL_BIND_BY_PLACE) {
        point->span = find_by_place(track, point->time, point->span);
        point->binding = HL_BIND_ENCLOSING;
        if (point->span != HL_NONE)
            return;
    }
    point->span = find_span(track, point);
    if (point->span != HL_NONE || point->binding != HL_BIND_EXACT)
        return;
    uint32_t async = hl_trace_find_track(trace, track->process, track->tid, HL_TRACK_ASYNC);
    point->span = async == HL_NONE ? HL_NONE : find_span(&trace->tracks.at[async], point);
    if (point->span != HL_NONE)
        point->track = async;
}

typedef struct {
    uint32_t last;    /* The point that the next arrow leaves from. */
    uint32_t waiting; /* A finish that came before any start. */
} flow_state;

static void join(hl_trace *trace, flow_state *state, uint32_t at)
{
    const hl_flow_point *point = &trace->flow_points.at[at];
    if (point->phase == 's') {
        /* A GPU's clock can be a little ahead, so that a kernel seems to precede its launch. */
        if (state->waiting != HL_NONE && state->last == HL_NONE)
            HL_PUSH(trace->flows, (hl_flow){at, state->waiting});
        *state = (flow_state){at, HL_NONE};
    } else if (state->last == HL_NONE) {
        bool is_gpu_work =
            trace->tracks.at[point->track].spans.at[point->span].flags & HL_SPAN_GPU_WORK;
        state->waiting = is_gpu_work ? at : HL_NONE;
    } else {
        HL_PUSH(trace->flows, (hl_flow){state->last, at});
        /* After a finish the start stays, since one launch of a graph runs many kernels. */
        if (point->phase == 't')
            state->last = at;
    }
}

void hl_trace_bind_flows(hl_trace *trace, size_t first_point)
{
    if (first_point == trace->flow_points.len)
        return;
    sort_points(trace->flow_points.at + first_point, trace->flow_points.len - first_point);
    hl_keys ids = {0};
    HL_VEC(flow_state) states = {0};
    for (uint32_t at = (uint32_t)first_point; at < trace->flow_points.len; at++) {
        hl_flow_point *point = &trace->flow_points.at[at];
        bind(trace, point);
        if (point->span == HL_NONE)
            continue;
        uint32_t state = hl_keys_intern(&ids, point->id, 0);
        if (state >= states.len)
            HL_PUSH(states, (flow_state){HL_NONE, HL_NONE});
        join(trace, &states.at[state], at);
    }
    hl_keys_free(&ids);
    free(states.at);
}
