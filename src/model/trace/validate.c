#include "model/validate.h"

#define BROKEN_ARGS "its arguments are not a whole list"
#define UNKNOWN_TRACK "its track does not exist"

static bool has_texts(const hl_trace *trace, uint32_t a, uint32_t b)
{
    return hl_is_string(&trace->strings, HL_MAX(a, b));
}

/* Whether `id` names a list whose end mark lies within the trace's bytes. */
static bool has_args(const hl_trace *trace, uint32_t id)
{
    if (id == 0)
        return true;
    if (4 * (size_t)(id - 1) >= trace->arg_bytes.len)
        return false;
    hl_args args = hl_trace_args(trace, id);
    for (size_t depth = 1; depth;) {
        hl_arg arg;
        if (args.at >= trace->arg_bytes.ptr + trace->arg_bytes.len)
            return false;
        hl_args_step(&args, &arg);
        depth = arg.kind == HL_ARG_END ? depth - 1 : depth + hl_arg_nests(&arg);
    }
    return true;
}

static bool is_time(int64_t ns)
{
    return ns >= -HL_TIME_LIMIT && ns <= HL_TIME_LIMIT;
}

static const char *process_fault(const hl_trace *trace, const hl_process *process)
{
    if (!has_texts(trace, process->name, process->pid.text))
        return HL_UNKNOWN_STRING;
    return process->input < trace->inputs.len ? NULL : "its input does not exist";
}

static const char *nesting_fault(const hl_track *track, size_t index)
{
    const hl_span *span = &track->spans.at[index];
    if (index && span[-1].start > span->start)
        return "it starts before the previous span";
    if (span->parent == HL_NONE)
        return NULL;
    if (span->parent >= index)
        return "its parent does not come before it";
    const hl_span *parent = &track->spans.at[span->parent];
    if (track->kind == HL_TRACK_ASYNC || ((span->flags | parent->flags) & HL_SPAN_OVERLAPPING) ||
        hl_span_is_leaf(parent))
        return "it or its parent is of a kind that does not nest";
    if (!(parent->flags & HL_SPAN_UNFINISHED) && hl_span_end(span) > hl_span_end(parent))
        return "it ends after its parent";
    return NULL;
}

static const char *span_fault(const hl_trace *trace, const hl_track *track, size_t index)
{
    const hl_span *span = &track->spans.at[index];
    if (!has_texts(trace, span->name, span->category))
        return HL_UNKNOWN_STRING;
    if (!has_args(trace, span->args) || !has_args(trace, span->end_args))
        return BROKEN_ARGS;
    /* A begin and an end can lie at opposite limits. */
    if (!is_time(span->start) || span->duration < 0 || span->duration > 2 * HL_TIME_LIMIT)
        return "its start or duration is out of range";
    if (span->start < trace->start || hl_span_end(span) > trace->end)
        return "it lies outside the trace";
    if (span->flags & HL_SPAN_END_EVENT)
        return "it is an end that was never paired";
    if ((span->flags & HL_SPAN_UNFINISHED) && span->duration)
        return "it is unfinished, and has a duration";
    return nesting_fault(track, index);
}

static bool validate_track(const hl_trace *trace, size_t index, hl_error *err)
{
    const hl_track *track = &trace->tracks.at[index];
    if (!has_texts(trace, track->name, track->tid.text))
        return hl_no_fault(HL_UNKNOWN_STRING, "track", index, err);
    if (track->process >= trace->processes.len)
        return hl_no_fault("its process does not exist", "track", index, err);
    for (size_t i = 0; i < track->spans.len; i++)
        if (!hl_no_fault(span_fault(trace, track, i), "span", i, err))
            return hl_fail_within(err, "track %zu", index);
    return true;
}

static const char *mark_fault(const hl_trace *trace, const hl_mark *mark)
{
    if (mark->track >= trace->tracks.len)
        return UNKNOWN_TRACK;
    if (!has_texts(trace, mark->name, mark->category))
        return HL_UNKNOWN_STRING;
    if (!has_args(trace, mark->args))
        return BROKEN_ARGS;
    return is_time(mark->time) ? NULL : "its time is out of range";
}

static const char *point_fault(const hl_trace *trace, const hl_flow_point *point)
{
    const char *fault = mark_fault(
        trace, &(hl_mark){point->time, point->track, point->name, point->category, point->args});
    if (fault || point->span == HL_NONE)
        return fault;
    return point->span < trace->tracks.at[point->track].spans.len ? NULL
                                                                  : "its span does not exist";
}

static bool is_bound(const hl_trace *trace, uint32_t point)
{
    return point < trace->flow_points.len && trace->flow_points.at[point].span != HL_NONE;
}

static const char *whole_fault(const hl_trace *trace)
{
    for (size_t i = 0; i < trace->inputs.len; i++)
        if (!hl_is_string(&trace->strings, trace->inputs.at[i]))
            return HL_UNKNOWN_STRING;
    if (trace->scaffold)
        return "an input is still open";
    if (trace->start > trace->end)
        return "it ends before it starts";
    return has_args(trace, trace->facts) ? NULL : BROKEN_ARGS;
}

bool hl_trace_validate(const hl_trace *trace, hl_error *err)
{
    const char *fault = whole_fault(trace);
    bool ok = !fault || hl_fail(err, HL_ERR_INPUT, "the trace: %s", fault);
    for (size_t i = 0; ok && i < trace->processes.len; i++)
        ok = hl_no_fault(process_fault(trace, &trace->processes.at[i]), "process", i, err);
    for (size_t i = 0; ok && i < trace->tracks.len; i++)
        ok = validate_track(trace, i, err);
    for (size_t i = 0; ok && i < trace->marks.len; i++)
        ok = hl_no_fault(mark_fault(trace, &trace->marks.at[i]), "mark", i, err);
    for (size_t i = 0; ok && i < trace->flow_points.len; i++)
        ok = hl_no_fault(point_fault(trace, &trace->flow_points.at[i]), "flow point", i, err);
    for (size_t i = 0; ok && i < trace->flows.len; i++)
        if (!is_bound(trace, trace->flows.at[i].from) || !is_bound(trace, trace->flows.at[i].to))
            ok = hl_no_fault("one of its ends has no span", "flow", i, err);
    return ok;
}
