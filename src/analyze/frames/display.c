#include "analyze/frames/display.h"

static bool is_generated(const hl_trace *trace, const hl_span *span)
{
    static const char *const others[] = {"", "Application", "Unknown", "Unspecified", "Repeated"};
    hl_arg type;
    if (!hl_span_find_arg(trace, span, HL_S("frame_type"), &type) || type.kind != HL_ARG_TEXT)
        return false;
    for (size_t i = 0; i < HL_COUNT(others); i++)
        if (hl_str_eq(type.text, hl_str_of(others[i])))
            return false;
    return true;
}

hl_frame_display hl_frame_display_of(const hl_frames *frames)
{
    hl_frame_display display = {0};
    double *times = HL_NEW(double, frames->selected.len);
    size_t shown = 0;
    for (size_t i = 0; i < frames->selected.len; i++) {
        const hl_trace_frame *frame = hl_frames_selected(frames, i);
        double ms = hl_frame_figure(frames, frame, HL_S("displayed_ms"));
        if (ms > 0 && ms < (double)HL_TIME_LIMIT / 1e6)
            times[shown++] = ms * 1000;
        display.dropped += hl_frame_figure(frames, frame, HL_S("dropped")) > 0;
        display.generated += is_generated(frames->trace, frame->span);
    }
    if (shown)
        display.shown = hl_frame_distribution_of(times, shown, 0);
    free(times);
    return display;
}
