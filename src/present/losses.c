#include "present/losses.h"

static unsigned parts_of_labels(const hl_labels *labels, const hl_view_options *view)
{
    return (labels->thread && !view->thread_roots ? HL_HOLDS_THREADS : 0U) |
           (labels->tid != HL_NO_ID && !view->with_tid ? HL_HOLDS_THREAD_IDS : 0U) |
           (labels->tags ? HL_HOLDS_LABELS : 0U);
}

static unsigned parts_of_frame(const hl_profile *profile, const hl_frame *frame,
                               const hl_view_options *view)
{
    bool is_shortened = (frame->flags & HL_FRAME_SYMBOL) && view->names == HL_NAMES_DEFAULT &&
                        strpbrk(hl_profile_text(profile, frame->name).ptr, "(<");
    return (frame->module ? HL_HOLDS_MODULES : 0U) | (is_shortened ? HL_HOLDS_SYMBOLS : 0U) |
           (frame->file && !view->source_lines ? HL_HOLDS_FILES : 0U) |
           (frame->line && !view->source_lines ? HL_HOLDS_LINES : 0U);
}

static unsigned parts_of(const hl_profile *profile, const hl_view_options *view)
{
    unsigned parts = profile->counts_spans ? HL_HOLDS_TIMELINE : 0U;
    HL_EACH (const hl_metric, metric, profile->metrics)
        if (metric->counted && metric->samples * HL_FIXED_ONE != metric->total)
            parts |= HL_HOLDS_COUNTS;
    for (size_t i = 0; i < profile->labels.len; i++)
        parts |= parts_of_labels(&profile->labels.at[i], view);
    for (size_t i = 0; i < profile->frames.len; i++)
        parts |= parts_of_frame(profile, &profile->frames.at[i], view);
    return parts;
}

void hl_tell_losses(const hl_capture *capture, const hl_view_options *view, const char *format,
                    unsigned holds, const hl_observer *observer)
{
    const hl_trace *trace = capture->trace;
    const hl_runs *runs = capture->runs;
    unsigned parts = capture->profile ? parts_of(capture->profile, view) : 0;
    parts |= (capture->forgotten & HL_FORGET_THREADS ? HL_HOLDS_THREADS : 0U) |
             (capture->forgotten & HL_FORGET_THREAD_IDS ? HL_HOLDS_THREAD_IDS : 0U);
    unsigned lost = parts & ~holds;
    bool has_timeline = holds & HL_HOLDS_TIMELINE;
    const struct {
        bool is_lost;
        const char *what;
    } losses[] = {
        {lost & HL_HOLDS_TIMELINE,
         "the timeline, with any arguments, instants, counters and flows"},
        {capture->lacks_async_spans, "async spans (--async adds them)"},
        {lost & HL_HOLDS_COUNTS,
         parts & HL_HOLDS_TIMELINE ? "the numbers of calls" : "sample counts"},
        {lost & HL_HOLDS_THREADS, "thread names"},
        {lost & HL_HOLDS_THREAD_IDS, "thread ids (--tid adds them)"},
        {lost & HL_HOLDS_LABELS, "labels"},
        {lost & HL_HOLDS_MODULES, "modules"},
        {lost & HL_HOLDS_FILES, "source files"},
        {lost & HL_HOLDS_LINES, "source lines (--srcline adds them)"},
        {lost & HL_HOLDS_SYMBOLS, "the argument types in names (--names full keeps them)"},
        {runs && !hl_capture_is_runs(capture), "the A/B phases"},
        {has_timeline && trace && trace->facts && trace->inputs.len > 1,
         "the metadata of all files but the first"},
    };
    HL_AUTO(hl_buf) list = {0};
    for (size_t i = 0; i < HL_COUNT(losses); i++)
        if (losses[i].is_lost)
            hl_buf_printf(&list, "%s%s", list.len ? "; " : "", losses[i].what);
    if (list.len)
        hl_notify(observer, HL_NOTICE_CHOICE, "the %s output leaves out: %s", format, list.ptr);
}
