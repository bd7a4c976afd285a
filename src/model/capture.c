#include "model/capture.h"

void hl_capture_free(hl_capture *capture)
{
    hl_profile_free(capture->profile);
    hl_trace_free(capture->trace);
    hl_runs_free(capture->runs);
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
    into->trace = from->trace;
    from->trace = NULL;
    if (from->runs && !into->runs)
        into->runs = HL_NEW(hl_runs, 1);
    if (from->runs)
        hl_runs_merge(into->runs, from->runs);
    bool ok = true;
    if (into->trace && (into->profile || from->profile))
        ok = hl_fail(err, HL_ERR_INPUT,
                     "a profile and a trace cannot be merged; give them to separate commands");
    else if (from->profile)
        ok = hl_profile_merge(into->profile, from->profile, 0, from->profile->metrics.len, err);
    hl_capture_free(from);
    return ok;
}
