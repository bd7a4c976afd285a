#include "analyze/trace/span_filter.h"

#include "analyze/select.h"

enum { FOCUS = 1, HIDE = HL_SPAN_HIDDEN, IGNORE = HL_SPAN_IGNORED, THREAD = 8 };

hl_span_filter hl_span_filter_new(const hl_trace *trace, const hl_span_scope *scope,
                                  const hl_observer *observer)
{
    return (hl_span_filter){trace, *scope, observer,
                            hl_span_groups_by_name(trace, scope->view, true)};
}

bool hl_span_filter_track(hl_span_filter *filter, size_t track)
{
    const hl_trace *trace = filter->trace;
    const hl_track *asked = &trace->tracks.at[track];
    hl_regex *pattern = filter->scope.view->thread;
    if (asked->kind == HL_TRACK_ASYNC && !filter->scope.with_async)
        return false;
    if (!pattern)
        return true;
    HL_AUTO(hl_buf) label = {0};
    hl_track_label(trace, asked, &label);
    bool wanted =
        hl_select_thread(pattern, hl_buf_str(&label),
                         trace->processes.at[asked->process].pid.number, asked->tid.number);
    filter->matched |= wanted ? THREAD : 0U;
    return wanted;
}

bool hl_span_filter_matches(hl_span_filter *filter, hl_regex *pattern, size_t track,
                            const hl_span *span)
{
    hl_span_groups *names = &filter->names;
    if (hl_regex_matches(pattern, hl_span_group_name(names, hl_span_group(names, track, span))))
        return true;
    if (!(span->flags & HL_SPAN_NUMBERED))
        return false;
    filter->row_name.len = 0;
    hl_spell_span(&names->namer, filter->trace, span, false, &names->name, &filter->row_name);
    return hl_regex_matches(pattern, hl_buf_str(&filter->row_name));
}

static uint8_t judge_name(hl_span_filter *filter, size_t track, const hl_span *span)
{
    enum { UNJUDGED = 0xff };
    const hl_view_options *view = filter->scope.view;
    uint32_t group = hl_span_group(&filter->names, track, span);
    while (filter->by_name.len <= group)
        HL_PUSH(filter->by_name, UNJUDGED);
    uint8_t *verdict = &filter->by_name.at[group];
    if (*verdict == UNJUDGED) {
        hl_regex *const patterns[] = {view->focus, view->hide, view->ignore};
        const uint8_t bits[] = {FOCUS, HIDE, IGNORE};
        *verdict = 0;
        for (size_t i = 0; i < HL_COUNT(patterns); i++)
            if (patterns[i] && hl_span_filter_matches(filter, patterns[i], track, span))
                *verdict |= bits[i];
    }
    filter->matched |= *verdict;
    return *verdict;
}

uint8_t *hl_span_filter_judge_segments(hl_span_filter *filter, size_t track, const hl_track *judged)
{
    const hl_view_options *view = filter->scope.view;
    if (!view->focus && !view->ignore && !view->hide)
        return NULL;
    uint8_t *verdicts = HL_NEW(uint8_t, judged->spans.len);
    for (size_t i = 0; i < judged->spans.len; i++) {
        const hl_span *span = &judged->spans.at[i];
        unsigned inherited =
            span->parent == HL_NONE ? 0 : verdicts[span->parent] & (FOCUS | IGNORE);
        verdicts[i] = (uint8_t)(inherited | judge_name(filter, track, span));
    }
    for (size_t i = 0; i < judged->spans.len; i++) {
        bool dropped = (verdicts[i] & (FOCUS | IGNORE)) != (view->focus ? FOCUS : 0);
        verdicts[i] = (uint8_t)((verdicts[i] & (HIDE | IGNORE)) | (dropped ? HL_SPAN_DROPPED : 0));
    }
    return verdicts;
}

uint8_t *hl_span_filter_judge(hl_span_filter *filter, size_t track)
{
    return hl_span_filter_judge_segments(filter, track, &filter->trace->tracks.at[track]);
}

uint8_t *hl_span_filter_judge_names(hl_span_filter *filter, size_t track)
{
    const hl_track *judged = &filter->trace->tracks.at[track];
    uint8_t *verdicts = hl_span_filter_judge(filter, track);
    for (size_t i = judged->spans.len; verdicts && i-- > 0;)
        if (!(verdicts[i] & HL_SPAN_DROPPED) && judged->spans.at[i].parent != HL_NONE)
            verdicts[judged->spans.at[i].parent] &= (uint8_t)~HL_SPAN_DROPPED;
    return verdicts;
}

void hl_span_filter_report(const hl_view_options *view, unsigned matched,
                           const hl_observer *observer)
{
    const struct {
        const hl_regex *pattern;
        const char *flag;
        unsigned bit;
    } all[] = {{view->thread, "--thread", THREAD},
               {view->focus, "--focus", FOCUS},
               {view->ignore, "--ignore", IGNORE},
               {view->hide, "--hide", HIDE}};
    for (size_t i = 0; i < HL_COUNT(all); i++)
        if (all[i].pattern && !(matched & all[i].bit))
            hl_notify(observer, HL_NOTICE_CHOICE, "%s '%s' matches no %s", all[i].flag,
                      hl_regex_pattern(all[i].pattern),
                      all[i].bit == THREAD ? "track; `hotlap top --by track` lists them" : "span");
}

bool hl_span_filter_end(hl_span_filter *filter, hl_error *err)
{
    const hl_view_options *view = filter->scope.view;
    bool ok = hl_regex_check(view->thread, err) && hl_regex_check(view->focus, err) &&
              hl_regex_check(view->ignore, err) && hl_regex_check(view->hide, err);
    if (ok)
        hl_span_filter_report(view, filter->matched, filter->observer);
    hl_span_groups_free(&filter->names);
    hl_buf_free(&filter->row_name);
    free(filter->by_name.at);
    return ok;
}
