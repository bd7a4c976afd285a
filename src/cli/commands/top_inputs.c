#include "cli/commands/top_inputs.h"

#include "present/input_tables.h"

static bool weigh_input(hl_job *job, hl_capture *one, const char *name, hl_error *err)
{
    hl_span_scope scope = hl_job_scope_of(job, one->trace);
    bool ok = hl_input_weights_add(job->reducer, one, name, &scope, job->request.observer, err);
    hl_capture_drop_models(one);
    return ok;
}

bool hl_top_by_input(hl_job *job, const hl_operands *files, hl_console *console, size_t most_rows,
                     hl_document *document, hl_error *err)
{
    hl_input_weights weights = {0};
    job->reduce = weigh_input;
    job->reducer = &weights;
    job->always_reduces = true;
    bool ok = hl_job_start(job, files, console, err) &&
              (weights.rows.len ||
               hl_fail(err, HL_ERR_INPUT, "no file has the metric '%s'", job->view.metric));
    if (ok && weights.whole.total == 0)
        hl_notify(job->request.observer, HL_NOTICE_CHOICE, HL_NOTHING_LEFT);
    if (ok)
        hl_report_input_weights(document, &weights, most_rows);
    hl_input_weights_free(&weights);
    return ok;
}

typedef struct {
    const hl_span_ranking_options *options;
    hl_job_reducer *for_profiles;
    hl_span_totals totals;
} span_reducer;

static bool total_spans(hl_job *job, hl_capture *one, const char *name, hl_error *err)
{
    span_reducer *spans = job->reducer;
    if (!one->trace)
        return spans->for_profiles(job, one, name, err);
    hl_span_scope scope = hl_job_scope_of(job, one->trace);
    bool ok = hl_span_totals_add(&spans->totals, one->trace, &scope, spans->options, err);
    hl_capture_drop_models(one);
    return ok;
}

bool hl_top_spans(hl_job *job, const hl_operands *files, hl_console *console,
                  const hl_span_ranking_options *options, bool *of_spans, hl_span_ranking *out,
                  hl_error *err)
{
    *out = (hl_span_ranking){0};
    span_reducer spans = {options, job->reduce};
    job->reduce = total_spans;
    job->reducer = &spans;
    bool ok = hl_job_start(job, files, console, err);
    *of_spans = job->capture.trace || spans.totals.traces;
    hl_span_scope scope = hl_job_scope(job);
    if (ok && job->capture.trace)
        ok = hl_rank_spans(job->capture.trace, &scope, options, &console->observer, out, err);
    else if (ok && spans.totals.traces)
        ok = hl_span_totals_rank(&spans.totals, &job->view, options, &console->observer, out, err);
    hl_span_totals_free(&spans.totals);
    return ok;
}
