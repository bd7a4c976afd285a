#include "read/settle_trace.h"

#include <inttypes.h>

#include "model/trace_build.h"
#include "read/settle_rank.h"

static void report_fault(hl_capture *capture, const char *file, const hl_trace_fault *fault,
                         const char *what, const hl_observer *observer)
{
    if (fault->count == 0)
        return;
    hl_buf time = {0};
    hl_format_fixed(&time, fault->first_time * (HL_FIXED_ONE / 1000));
    hl_str name = hl_trace_text(capture->trace, fault->first_name);
    hl_notify(observer, HL_NOTICE_DAMAGE, "%s: %s: %" PRIu64 ",%s at %s us: \"%.*s\"", file, what,
              fault->count, fault->count == 1 ? "" : " the first", hl_buf_cstr(&time),
              (int)HL_MIN(name.len, 100), name.ptr);
    hl_buf_free(&time);
    capture->damaged += fault->count;
}

/* clang's -ftime-trace ends with its sums, as in "Total Frontend", each alone on a made-up thread.
 */
static bool is_tally(const hl_trace *trace, const hl_track *track)
{
    return track->spans.len == 1 && track->spans.at->start == 0 &&
           hl_str_starts(hl_span_name(trace, track->spans.at), HL_S("Total "));
}

static void mark_tallies(hl_trace *trace, size_t first_track, const char *file,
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

void hl_settle_trace(hl_capture *capture, const char *file, const hl_read_request *request)
{
    const hl_observer *observer = request->observer;
    size_t first_track = capture->trace->scaffold->first_track;
    hl_trace_faults faults = hl_trace_close_input(capture->trace, request->tuning.threads);
    mark_tallies(capture->trace, first_track, file, observer);
    hl_settle_rank(capture->trace, file, request->file_count > 1);
    report_fault(capture, file, &faults.unmatched_ends, "skipped ends that match no open span",
                 observer);
    report_fault(capture, file, &faults.unfinished, "spans that never end, and are in no total",
                 observer);
    report_fault(capture, file, &faults.overlapping,
                 "spans that cross another's end, and count as nobody's child", observer);
    if (faults.unfinished_async || faults.unmatched_async)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: async spans that never end: %" PRIu64
                  "; async ends with no begin, skipped: %" PRIu64,
                  file, faults.unfinished_async, faults.unmatched_async);
}
