#include "read/traces/trace_json/clang.h"

#include "model/trace/build.h"

static bool is_include(const hl_trace *trace, const hl_span *span)
{
    return span->name == span->category &&
           hl_str_eq(hl_trace_text(trace, span->name), HL_S("Source"));
}

bool hl_clang_has_includes(const hl_trace *trace)
{
    for (size_t i = 0; i < trace->scaffold->async.len; i++)
        if (is_include(trace, &trace->scaffold->async.at[i].span))
            return true;
    return false;
}

/* clang writes each begin right before its end, and gives all the same id. Pairing them by time
 * instead would swap two that begin in the same microsecond. */
static bool is_pair(const hl_async_event *begin, const hl_async_event *end)
{
    return (begin->span.flags & HL_SPAN_UNFINISHED) && (end->span.flags & HL_SPAN_END_EVENT) &&
           begin->thread == end->thread && begin->span.name == end->span.name &&
           begin->span.start <= end->span.start;
}

void hl_clang_adopt_includes(hl_trace *trace, bool stay_async)
{
    hl_async_event *events = trace->scaffold->async.at;
    size_t count = trace->scaffold->async.len;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        hl_async_event event = events[i];
        if (!is_include(trace, &event.span)) {
            events[kept++] = event;
            continue;
        }
        if (i + 1 < count && is_pair(&event, &events[i + 1])) {
            event.span.duration = events[++i].span.start - event.span.start;
            event.span.end_args = events[i].span.args;
            event.span.flags &= ~(uint32_t)HL_SPAN_UNFINISHED;
        }
        if (stay_async) {
            events[kept++] = event;
            continue;
        }
        event.span.flags |= HL_SPAN_SECTION;
        hl_trace_add_span(trace, event.thread, event.span);
    }
    trace->scaffold->async.len = kept;
}

static bool is_tally(const hl_trace *trace, const hl_track *track)
{
    return track->spans.len == 1 && track->spans.at->start == 0 &&
           hl_str_starts(hl_span_name(trace, track->spans.at), HL_S("Total "));
}

void hl_clang_mark_tallies(hl_trace *trace, size_t first_track, const char *file,
                           const hl_observer *observer)
{
    size_t count = 0;
    for (size_t i = first_track; i < trace->tracks.len; i++)
        count += is_tally(trace, &trace->tracks.at[i]);
    if (count < 2)
        return;
    for (size_t i = first_track; i < trace->tracks.len; i++)
        if (is_tally(trace, &trace->tracks.at[i]))
            trace->tracks.at[i].spans.at->flags |= HL_SPAN_TALLY;
    hl_notify(observer, HL_NOTICE_CHOICE,
              "%s: clang's %zu \"Total\" spans add up the others, so they get no self time", file,
              count);
}
