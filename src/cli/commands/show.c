#include "analyze/heap/sites.h"
#include "cli/command.h"
#include "io/escape.h"
#include "model/profile/signs.h"
#include "present/doubt_list.h"
#include "present/summary.h"

/* The files as words of a command line. */
static hl_str quote_files(const hl_job *job, hl_arena *arena)
{
    enum { MOST_LISTED = 3 };
    hl_buf words = {0};
    const hl_operands *typed = &job->operands;
    for (size_t i = 0; i < typed->len && typed->len <= MOST_LISTED; i++) {
        hl_buf_add_text(&words, i ? " " : "");
        hl_escape_shell(&words, hl_str_of(strcmp(typed->at[i], "-") == 0 ? "FILE" : typed->at[i]));
    }
    return words.len ? hl_str_from_buf(arena, &words) : HL_S("FILE...");
}

bool hl_job_summarise(hl_job *job, hl_overview_meter *meter, hl_error *err)
{
    hl_document *document = &job->answer;
    hl_subject subject = {&job->capture, hl_job_title(job, &document->arena),
                          quote_files(job, &document->arena), &job->console->observer};
    if (hl_capture_is_runs(&job->capture))
        return hl_summarise_runs(document, &subject, &job->view, err);
    if (!job->capture.profile) {
        hl_span_scope scope = hl_job_scope(job);
        hl_overview_meter *own = meter ? NULL : hl_overview_meter_new(scope.view, scope.with_async);
        bool ok = hl_summarise_trace(document, &subject, &scope, meter ? meter : own, err);
        hl_overview_meter_free(own);
        return ok;
    }
    /* A heap's summary has all its metrics. Naming the first spares the note that others are left
     * out. */
    const hl_profile *profile = job->capture.profile;
    if (!job->view.metric &&
        (hl_has_only_heap_metrics(profile) ||
         (job->writes == HL_WRITES_PAGE && hl_negative_part(profile, 0) != HL_NONE)))
        job->view.metric = hl_net_metric_name(profile, 0).ptr;
    job->view.keeps_falls = true;
    HL_AUTO(hl_view) view = {0};
    if (!hl_job_view(job, &view, err))
        return false;
    if (!view.stated)
        hl_warn_of_estimated_stacks(&job->capture, job->request.observer);
    return hl_summarise_profile(document, &subject, &view, &job->view, err);
}

static bool run(void *context, hl_error *err)
{
    hl_job *job = context;
    if (!hl_job_prepare(job, err))
        return false;
    /* Several files share no clock, and so have no phases. */
    const hl_needs needs = {
        .parts =
            HL_NEED_SUMMARY | (job->file_count == 1 ? HL_NEED_SAMPLE_TIMES | HL_NEED_ACTIVITY : 0U),
        .forgets = HL_FORGET_FILES | HL_FORGET_THREAD_IDS,
        .aligns_ranks = true};
    hl_overview_meter *meter = hl_overview_meter_new(&job->view, job->request.with_async);
    hl_sieve sieve = hl_overview_sieve(meter);
    bool ok = hl_job_load(job, &needs, &(hl_consumer){.sieve = &sieve}, err) &&
              hl_job_summarise(job, meter, err);
    hl_overview_meter_free(meter);
    if (!ok)
        return false;
    if (job->file_count > 1) {
        hl_document_field(&job->answer, "files", hl_count(job->capture.files));
        hl_document_field(&job->answer, "files_left_out",
                          hl_count(job->file_count - job->capture.files));
    }
    return hl_job_write(job, true, err);
}

const hl_command hl_command_show = {
    .name = "show",
    .usage = "[FLAGS] [FILE...]",
    .summary = "Say on one screen where the time goes, and what looks wrong",
    .description =
        "Summarises a capture: its totals, hottest functions or spans, and threads; what makes it\n"
        "untrustworthy, with the cure; and the commands to try next. Several files are merged;\n"
        "of the ranks of a training job, it names the straggler.",
    .examples = "  hotlap profile.txt\n"
                "  perf script | hotlap show\n"
                "  hotlap show report.sqlite --time 100ms..500ms --json\n",
    .groups = (const hl_flag_group[]){{"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      {NULL, hl_own_code_flags},
                                      HL_READING_GROUPS,
                                      {0}},
    .size = sizeof(hl_job),
    .run = run,
};
