#include <math.h>

#include "cli/commands/bench.h"
#include "io/files.h"
#include "io/output_file.h"
#include "measure/suite_run.h"
#include "present/runs/board.h"
#include "read/format.h"

static bool check_usage(const hl_bench_arguments *given, const char *output, hl_error *err)
{
    const hl_bench_plan *plan = &given->plan;
    bool has_others = given->names.len || given->setups.len || given->prepares.len ||
                      given->cleanups.len || given->lists.len || given->scan.len ||
                      given->revisions.len || given->build || plan->warmups || plan->min_rounds ||
                      plan->max_rounds || plan->max_time_ns || plan->input || plan->output ||
                      plan->check_output || plan->counters || plan->question.metric != HL_WALL ||
                      !isnan(plan->question.gate) || given->explain || plan->harness ||
                      given->concludes.len || given->reference;
    for (hl_export i = 0; i < HL_EXPORTS; i++)
        has_others |= given->exports[i] != NULL;
    if (given->job.operands.len || has_others)
        return hl_fail(
            err, HL_ERR_USAGE,
            "with --suite, the file says what runs and how; it takes no commands, and of "
            "their flags only --runs and --timeout");
    if (hl_path_is_stdout(output) || hl_path_is_stream(output) ||
        hl_path_unpacked(output).len != strlen(output))
        return hl_fail(err, HL_ERR_USAGE,
                       "launches are appended to a plain file, such as launches.jsonl");
    if (hl_str_ends(hl_str_of(output), HL_S(".html")))
        return hl_fail(err, HL_ERR_USAGE,
                       "with --suite, -o names the launches; `hotlap board -o %s` draws them",
                       output);
    return !hl_path_replaces(output, given->suite) ||
           hl_fail(err, HL_ERR_SYSTEM, "cannot write %s: it is the suite; choose another name",
                   output);
}

static void override(const hl_bench_arguments *given, hl_suite *suite)
{
    for (size_t i = 0; i < suite->workloads.len; i++) {
        if (given->runs)
            suite->workloads.at[i].launches = (int64_t)given->runs;
        if (given->plan.timeout_ns)
            suite->workloads.at[i].timeout_ns = given->plan.timeout_ns;
    }
}

static bool report(hl_job *job, const char *output, const char *path, hl_suite_tally tally,
                   hl_error *err)
{
    HL_AUTO(hl_capture) capture = {0};
    HL_AUTO(hl_board) board = {.noise = NAN};
    static const hl_needs needs = {HL_KIND_RUNS, .parts = HL_NEED_FAILED_RUNS};
    hl_read_request flags = {hl_format_launches.name};
    bool ok = hl_load_file(path, &needs, &flags, &capture, err);
    hl_board_input input = {"", &(hl_board_source){capture.runs, output}, 1, &job->view};
    ok = ok && hl_board_add(&board, &input, err);
    if (ok)
        hl_report_suite(&job->answer, &board, output, tally.planned, tally.recorded, tally.worked);
    return ok && hl_job_write(job, false, err);
}

bool hl_bench_suite(hl_bench_arguments *given, hl_error *err)
{
    hl_job *job = &given->job;
    const char *output = job->output ? job->output : "launches.jsonl";
    job->output = NULL;
    HL_AUTO(hl_suite) suite = {0};
    hl_suite_tally tally = {0};
    const char *path = hl_path_anchored(&job->arena, output);
    bool ok = check_usage(given, output, err) && hl_suite_read(given->suite, &suite, err) &&
              hl_executor_prepare(&given->executor, output, job, err);
    if (ok)
        override(given, &suite);
    ok = ok && hl_suite_run(&suite, &given->executor, output, job->request.observer, &tally, err);
    hl_console_settle(job->console);
    if (ok && tally.planned && !tally.worked)
        ok = hl_fail(err, HL_ERR_CHILD, "every launch failed; %s has the reasons", output);
    return ok && report(job, output, path, tally, err);
}
