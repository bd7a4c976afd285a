#include "read/traces/settle_trace.h"

#include <inttypes.h>

#include "model/trace/build.h"
#include "read/stacks/jfr/pauses.h"
#include "read/traces/iteration_kinds.h"
#include "read/traces/mmtk/roles.h"
#include "read/traces/trace_json/clang.h"
#include "read/traces/trace_json/pytorch.h"

static void report_fault(hl_capture *capture, const char *file, const hl_trace_fault *fault,
                         const char *what, const hl_observer *observer)
{
    if (fault->count == 0)
        return;
    hl_buf time = {0};
    /* The first figure is for --time, and the second for searching the file. */
    int64_t origin = HL_MIN(capture->trace->origin, fault->first_time);
    hl_format_duration(&time, (double)(fault->first_time - origin));
    hl_buf_add_text(&time, " (timestamp ");
    hl_format_fixed(&time, fault->first_time * (HL_FIXED_ONE / 1000));
    hl_str name = hl_trace_text(capture->trace, fault->first_name);
    hl_notify(observer, HL_NOTICE_DAMAGE, "%s: %s: %" PRIu64 ",%s at %s us): \"%.*s\"", file, what,
              fault->count, fault->count == 1 ? "" : " the first", hl_buf_cstr(&time),
              (int)HL_MIN(name.len, 100), name.ptr);
    hl_buf_free(&time);
    capture->damaged += fault->count;
}

void hl_settle_trace(hl_capture *capture, const char *file, const hl_read_request *request)
{
    const hl_observer *observer = request->observer;
    size_t first_track = capture->trace->scaffold->first_track;
    hl_clang_adopt_includes(capture->trace, request->needs.parts & HL_NEED_LANES);
    hl_trace_faults faults = hl_trace_close_input(capture->trace, request->tuning.threads);
    hl_clang_mark_tallies(capture->trace, first_track, file, observer);
    hl_state_iterations(capture->trace);
    hl_mmtk_state_roles(capture->trace);
    hl_jfr_state_roles(capture->trace);
    hl_pytorch_state_job(capture->trace, file, request->file_count > 1);
    report_fault(capture, file, &faults.unmatched_ends, "skipped ends that match no open span",
                 observer);
    report_fault(capture, file, &faults.unfinished, "spans that never end, and are in no total",
                 observer);
    report_fault(capture, file, &faults.overlapping,
                 "spans that cross another's end, and are split there in stacks", observer);
    hl_capture_restore_trace_doubts(capture, file, observer);
    capture->trace->is_polled = hl_doubts_find(&capture->doubts, HL_POLLED_TIMES) != NULL;
    if (faults.unfinished_async || faults.unmatched_async)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: async spans that never end: %" PRIu64
                  "; async ends with no begin, skipped: %" PRIu64,
                  file, faults.unfinished_async, faults.unmatched_async);
}
