#include "model/capture.h"

#include "model/trace_merge.h"

void hl_capture_drop_models(hl_capture *capture)
{
    hl_profile_free(capture->profile);
    hl_trace_free(capture->trace);
    hl_runs_free(capture->runs);
    capture->profile = NULL;
    capture->trace = NULL;
    capture->runs = NULL;
}

void hl_capture_free(hl_capture *capture)
{
    hl_capture_drop_models(capture);
    hl_doubts_free(&capture->doubts);
    *capture = (hl_capture){0};
}

bool hl_capture_merge(hl_capture *into, hl_capture *from, hl_error *err)
{
    if (!into->format) {
        *into = *from;
        *from = (hl_capture){0};
        return true;
    }
    if (strcmp(into->format, from->format) != 0)
        into->format = "mixed";
    into->lost_events += from->lost_events;
    into->damaged += from->damaged;
    hl_doubts_merge(&into->doubts, &from->doubts);
    into->files += from->files;
    if (from->trace)
        hl_trace_append(into->trace, from->trace);
    from->trace = NULL;
    if (from->runs && !into->runs)
        into->runs = HL_NEW(hl_runs, 1);
    if (from->runs)
        hl_runs_merge(into->runs, from->runs);
    bool ok = !from->profile ||
              hl_profile_merge(into->profile, from->profile, 0, from->profile->metrics.len, err);
    hl_capture_free(from);
    return ok;
}
