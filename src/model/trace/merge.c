#include "model/trace/merge.h"

#include "base/hash.h"
#include "model/trace/build.h"

typedef struct {
    hl_trace *into;
    const hl_trace *from;
    uint32_t *strings; /* For each of `from`, its id in `into`. */
    hl_buf list;
} appender;

/* Null `shifts` move every process by `all`. */
static void shift_events(hl_trace *trace, const int64_t *shifts, int64_t all)
{
    for (size_t t = 0; t < trace->tracks.len; t++) {
        hl_track *track = &trace->tracks.at[t];
        for (size_t i = 0; i < track->spans.len; i++)
            track->spans.at[i].start += shifts ? shifts[track->process] : all;
    }
    for (size_t i = 0; i < trace->marks.len; i++) {
        hl_mark *mark = &trace->marks.at[i];
        mark->time += shifts ? shifts[trace->tracks.at[mark->track].process] : all;
    }
    for (size_t i = 0; i < trace->flow_points.len; i++) {
        hl_flow_point *point = &trace->flow_points.at[i];
        point->time += shifts ? shifts[trace->tracks.at[point->track].process] : all;
    }
}

void hl_trace_shift_processes(hl_trace *trace, const int64_t *shifts)
{
    shift_events(trace, shifts, 0);
    for (size_t i = 0; i < trace->processes.len; i++)
        trace->processes.at[i].moved += shifts[i];
    trace->start = INT64_MAX;
    trace->end = INT64_MIN;
    for (size_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        for (size_t i = 0; i < track->spans.len; i++)
            hl_trace_cover(trace, track->spans.at[i].start, hl_span_end(&track->spans.at[i]));
    }
    for (size_t i = 0; i < trace->marks.len; i++)
        if (trace->marks.at[i].phase != 'M')
            hl_trace_cover(trace, trace->marks.at[i].time, trace->marks.at[i].time);
    trace->origin = trace->start;
}

static void rebase(hl_trace *trace, int64_t base)
{
    int64_t shift = trace->clock_base - base;
    if (shift == 0)
        return;
    shift_events(trace, NULL, shift);
    trace->start += shift;
    trace->end += shift;
    trace->origin += shift;
    trace->clock_base = base;
}

/* The first file's facts come to stand for all, so they lose what is true of one rank alone. */
static void generalise_facts(hl_trace *trace, hl_buf *list)
{
    list->len = 0;
    hl_arg fact;
    for (hl_args facts = hl_trace_args(trace, trace->facts); hl_args_next(&facts, &fact);) {
        hl_fact_role role = trace->dialect->role_of_fact(fact.key);
        if (role == HL_FACT_CLOCK_BASE && trace->clock_base) {
            hl_args_put_int(list, (hl_key){fact.key}, trace->clock_base);
        } else if (role == HL_FACT_JOB && fact.kind == HL_ARG_OBJECT) {
            hl_args_put(list, HL_ARG_OBJECT, (hl_key){fact.key});
            for (hl_arg member; hl_args_next(&fact.inside, &member);)
                if (!hl_str_eq(member.key, HL_S("rank")))
                    hl_args_put_copy(list, &member);
            hl_args_put_end(list);
        } else {
            hl_args_put_copy(list, &fact);
        }
    }
    hl_args_put_end(list);
    trace->facts = hl_trace_add_args(trace, hl_buf_str(list));
}

static void share_clock(appender *work, hl_trace *from)
{
    hl_trace *into = work->into;
    int64_t old_base = into->clock_base;
    if (old_base && from->clock_base) {
        rebase(into, HL_MIN(old_base, from->clock_base));
        rebase(from, into->clock_base);
    }
    if (into->facts && (into->inputs.len == 1 || into->clock_base != old_base))
        generalise_facts(into, &work->list);
    /* A file of names alone has no times. */
    bool was_timeless = !into->start && !into->end;
    if (was_timeless || from->start || from->end) {
        into->start = was_timeless ? from->start : HL_MIN(into->start, from->start);
        into->end = was_timeless ? from->end : HL_MAX(into->end, from->end);
        into->origin = was_timeless ? from->origin : HL_MIN(into->origin, from->origin);
    }
    into->synthetic_clock |= from->synthetic_clock;
    into->is_polled |= from->is_polled;
}

static uint32_t copy_args(appender *work, uint32_t id)
{
    if (id == 0)
        return 0;
    work->list.len = 0;
    hl_args_copy_list(&work->list, hl_trace_args(work->from, id), work->strings);
    return hl_trace_add_args(work->into, hl_buf_str(&work->list));
}

/* The input's place alone would not do, since a file can be the result of an earlier merge. */
static uint64_t salt_for(const appender *work)
{
    const int64_t traits[] = {(int64_t)work->into->inputs.len, work->from->start, work->from->end,
                              work->from->processes.len ? work->from->processes.at->rank : 0};
    return hl_digest_of(HL_BYTES_OF(traits)).low >> 12;
}

static void add_processes(appender *work)
{
    hl_trace *into = work->into;
    const hl_trace *from = work->from;
    uint64_t salt = salt_for(work);
    for (size_t i = 0; i < from->processes.len; i++) {
        hl_process process = from->processes.at[i];
        process.pid.text = work->strings[process.pid.text];
        process.name = work->strings[process.name];
        process.input += (uint32_t)into->inputs.len;
        process.id_salt ^= salt;
        HL_PUSH(into->processes, process);
    }
    for (size_t i = 0; i < from->inputs.len; i++)
        HL_PUSH(into->inputs, work->strings[from->inputs.at[i]]);
}

/* The spans change hands, and are not copied. */
static void move_track(appender *work, hl_track *source, uint32_t first_process)
{
    hl_track track = *source;
    *source = (hl_track){0};
    track.process += first_process;
    track.tid.text = work->strings[track.tid.text];
    track.name = work->strings[track.name];
    for (size_t i = 0; i < track.spans.len; i++) {
        hl_span *span = &track.spans.at[i];
        span->name = work->strings[span->name];
        span->category = work->strings[span->category];
        span->args = copy_args(work, span->args);
        span->end_args = copy_args(work, span->end_args);
    }
    track.spans.at = hl_realloc(track.spans.at, track.spans.len, sizeof(hl_span));
    track.spans.cap = track.spans.len;
    HL_PUSH(work->into->tracks, track);
}

static void add_marks_and_flows(appender *work, uint32_t first_track)
{
    hl_trace *into = work->into;
    const hl_trace *from = work->from;
    for (size_t i = 0; i < from->marks.len; i++) {
        hl_mark mark = from->marks.at[i];
        mark.track += first_track;
        mark.name = work->strings[mark.name];
        mark.category = work->strings[mark.category];
        mark.args = copy_args(work, mark.args);
        HL_PUSH(into->marks, mark);
    }
    uint32_t first_point = (uint32_t)into->flow_points.len;
    for (size_t i = 0; i < from->flow_points.len; i++) {
        hl_flow_point point = from->flow_points.at[i];
        point.track += first_track;
        point.name = work->strings[point.name];
        point.category = work->strings[point.category];
        point.span_name = work->strings[point.span_name];
        point.args = copy_args(work, point.args);
        HL_PUSH(into->flow_points, point);
    }
    for (size_t i = 0; i < from->flows.len; i++)
        HL_PUSH(into->flows, (hl_flow){first_point + from->flows.at[i].from,
                                       first_point + from->flows.at[i].to});
}

void hl_trace_append(hl_trace *into, hl_trace *from)
{
    appender work = {into, from, HL_NEW(uint32_t, hl_strings_count(&from->strings))};
    for (uint32_t id = 1; id < hl_strings_count(&from->strings); id++)
        work.strings[id] = hl_trace_string(into, hl_trace_text(from, id));
    share_clock(&work, from);
    uint32_t first_process = (uint32_t)into->processes.len;
    add_processes(&work);
    add_marks_and_flows(&work, (uint32_t)into->tracks.len);
    for (size_t i = 0; i < from->tracks.len; i++)
        move_track(&work, &from->tracks.at[i], first_process);
    free(work.strings);
    hl_buf_free(&work.list);
    hl_trace_free(from);
}
