#include "read/traces/mmtk/roles.h"

static bool is_pause(const hl_trace *trace, const hl_span *span)
{
    return hl_str_eq(hl_trace_text(trace, span->name), HL_S("GC"));
}

/* MMTk puts every pause on a made-up thread 0. */
static bool could_have_pauses(const hl_trace *trace, const hl_track *track)
{
    if (track->kind != HL_TRACK_THREAD || track->tid.number != 0)
        return false;
    for (size_t i = 0; i < track->spans.len; i++)
        if (is_pause(trace, &track->spans.at[i]))
            return true;
    return false;
}

static hl_pause_kind kind_of(const hl_trace *trace, const hl_span *span)
{
    hl_arg arg;
    if (hl_span_find_arg(trace, span, HL_S("pause"), &arg) && arg.kind == HL_ARG_TEXT) {
        if (hl_str_eq(arg.text, HL_S("INITIAL_MARK")))
            return HL_PAUSE_INITIAL_MARK;
        if (hl_str_eq(arg.text, HL_S("FINAL_MARK")))
            return HL_PAUSE_FINAL_MARK;
        if (hl_str_eq(arg.text, HL_S("FULL")))
            return HL_PAUSE_FULL_HEAP;
    }
    if (hl_span_find_arg(trace, span, HL_S("full_heap"), &arg) && arg.kind == HL_ARG_BOOL)
        return arg.integer ? HL_PAUSE_FULL_HEAP : HL_PAUSE_NURSERY;
    return HL_PAUSE_UNSTATED;
}

/* Returns whether the track has any. A log's packets of one type share the arguments of their ends,
 * so `typed_ends` remembers some lists that have a type. */
static bool state_packets(const hl_trace *trace, hl_track *track)
{
    uint32_t typed_ends[251] = {0};
    bool any = false;
    for (size_t i = 0; i < track->spans.len; i++) {
        hl_span *span = &track->spans.at[i];
        uint32_t *known = &typed_ends[span->end_args % HL_COUNT(typed_ends)];
        hl_arg type;
        if (*known != span->end_args &&
            hl_args_find(hl_trace_args(trace, span->end_args), HL_S("type_id"), &type))
            *known = span->end_args;
        if ((*known && *known == span->end_args) ||
            hl_args_find(hl_trace_args(trace, span->args), HL_S("type_id"), &type)) {
            span->flags |= HL_SPAN_PACKET;
            any = true;
        }
    }
    return any;
}

/* Other runtimes call spans "GC" too. MMTk's have packets beside them, or else its habit of naming
 * no process. */
static bool is_collector(hl_trace *trace, uint32_t process)
{
    bool has_packets = false;
    for (size_t t = 0; t < trace->tracks.len; t++)
        if (trace->tracks.at[t].process == process)
            has_packets |= state_packets(trace, &trace->tracks.at[t]);
    hl_identity pid = trace->processes.at[process].pid;
    return has_packets || (pid.number == HL_NO_ID && !pid.text);
}

void hl_mmtk_state_roles(hl_trace *trace)
{
    for (size_t t = 0; t < trace->tracks.len; t++) {
        hl_track *track = &trace->tracks.at[t];
        track->has_pauses = could_have_pauses(trace, track) && is_collector(trace, track->process);
        for (size_t i = 0; i < track->spans.len && track->has_pauses; i++)
            if (is_pause(trace, &track->spans.at[i]))
                track->spans.at[i].flags |= hl_pause_flags(kind_of(trace, &track->spans.at[i]));
    }
}
