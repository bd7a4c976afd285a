/* span_filter.h: the common filters, applied to a trace. A span stands for the stack of spans that
 * hold it, as it does in the trace's profile. */
#ifndef HL_SPAN_FILTER_H
#define HL_SPAN_FILTER_H

#include "analyze/profile/view.h"
#include "analyze/trace/span_groups.h"

/* Which spans to look at. `view` supplies the patterns and the spelling of the names they match. */
typedef struct {
    const hl_view_options *view;
    hl_window window;
    bool with_async;
    size_t threads; /* That an analysis may use; 0 is 1. */
} hl_span_scope;

typedef struct {
    const hl_trace *trace;
    hl_span_scope scope;
    const hl_observer *observer;
    hl_span_groups names; /* They keep their serial numbers. */
    HL_VEC(uint8_t) by_name;
    hl_buf row_name;
    unsigned matched;
} hl_span_filter;

hl_span_filter hl_span_filter_new(const hl_trace *trace, const hl_span_scope *scope,
                                  const hl_observer *observer);

/* Whether the track is one to look at. */
bool hl_span_filter_track(hl_span_filter *filter, size_t track);

/* Whether a pattern matches a span's name. "step 12" is also matched as its row's name, "step N".
 */
bool hl_span_filter_matches(hl_span_filter *filter, hl_regex *pattern, size_t track,
                            const hl_span *span);

enum {
    HL_SPAN_DROPPED = 1, /* By --focus or --ignore. What it holds may still be kept. */
    HL_SPAN_HIDDEN = 2,
    HL_SPAN_IGNORED = 4, /* Dropped by --ignore, as all that it holds is. */
};

/* The verdict on each span of the track, which the caller frees. Null if no pattern is given. */
uint8_t *hl_span_filter_judge(hl_span_filter *filter, size_t track);
/* The same for the track's segments (model/trace/segments.h). */
uint8_t *hl_span_filter_judge_segments(hl_span_filter *filter, size_t track,
                                       const hl_track *judged);
/* As hl_span_filter_judge, except that a span is not dropped if it holds one that is kept. Only
 * spans whose verdict is then 0 may be named in a result. */
uint8_t *hl_span_filter_judge_names(hl_span_filter *filter, size_t track);

/* What a result calls a span that it must count, although the filters leave it out. */
#define HL_LEFT_OUT_NAME HL_S("[left out]")

/* Whether --ignore or --hide matches the name. */
static inline bool hl_view_removes_name(const hl_view_options *view, hl_str name)
{
    return (view->ignore && hl_regex_matches(view->ignore, name)) ||
           (view->hide && hl_regex_matches(view->hide, name));
}

/* Releases the filter, telling the observer of patterns that matched nothing. Fails if one could
 * not be matched. */
bool hl_span_filter_end(hl_span_filter *filter, hl_error *err);

/* The telling alone, for the `matched` of several filters joined with OR. */
void hl_span_filter_report(const hl_view_options *view, unsigned matched,
                           const hl_observer *observer);

#endif
