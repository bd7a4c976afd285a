#include "model/capture.h"

#include "model/trace/build.h"
#include "model/trace/merge.h"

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
    if (into->origin != from->origin)
        into->origin = NULL;
    if (into->traits != from->traits)
        into->traits = NULL;
    if (strcmp(into->format, from->format) != 0)
        into->format = "mixed";
    into->lost_events += from->lost_events;
    into->damaged += from->damaged;
    hl_doubts_merge(&into->doubts, &from->doubts);
    into->files += from->files;
    into->forgotten |= from->forgotten;
    into->lacks_async_spans |= from->lacks_async_spans;
    if (from->trace && into->trace)
        hl_trace_append(into->trace, from->trace);
    else if (from->trace)
        into->trace = from->trace;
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

static void replace_doubts_fact(hl_trace *trace, const hl_doubts *doubts)
{
    HL_AUTO(hl_buf) list = {0};
    HL_AUTO(hl_buf) saved = {0};
    hl_arg fact;
    for (hl_args facts = hl_trace_args(trace, trace->facts); hl_args_next(&facts, &fact);)
        if (!hl_str_eq(fact.key, HL_S(HL_DOUBTS_FACT)))
            hl_args_put_copy(&list, &fact);
    if (doubts->list.len) {
        hl_args_put(&list, HL_ARG_ARRAY, HL_KEY(HL_DOUBTS_FACT));
        for (size_t i = 0; i < doubts->list.len; i++) {
            saved.len = 0;
            hl_doubt_save(&saved, &doubts->list.at[i]);
            hl_args_put_text(&list, HL_ARG_TEXT, HL_NO_KEY, hl_buf_str(&saved));
        }
        hl_args_put_end(&list);
    }
    hl_args_put_end(&list);
    trace->facts = hl_trace_add_args(trace, hl_buf_str(&list));
}

void hl_capture_save_doubts_in_trace(hl_capture *capture)
{
    if (capture->doubts.list.len)
        replace_doubts_fact(capture->trace, &capture->doubts);
}

static bool is_among(hl_str saved, const hl_doubts *doubts, size_t count)
{
    return HL_ANY(i, count, hl_str_contains(saved, doubts->list.at[i].doubt.problem));
}

void hl_capture_restore_trace_doubts(hl_capture *capture, const char *file,
                                     const hl_observer *observer)
{
    hl_trace *trace = capture->trace;
    hl_arg list;
    if (!hl_args_find(hl_trace_args(trace, trace->facts), HL_S(HL_DOUBTS_FACT), &list) ||
        list.kind != HL_ARG_ARRAY)
        return;
    size_t found_again = capture->doubts.list.len;
    for (hl_arg saved; hl_args_next(&list.inside, &saved);)
        if (saved.kind == HL_ARG_TEXT && !is_among(saved.text, &capture->doubts, found_again))
            hl_doubt_restore(observer, file, saved.text);
    replace_doubts_fact(trace, &(hl_doubts){0});
}
