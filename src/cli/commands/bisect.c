#include <math.h>

#include "cli/commands/bench.h"
#include "exec/words.h"
#include "measure/bisect/lab.h"
#include "measure/simulator.h"
#include "present/runs/bisect_report.h"

enum { USUAL_SECONDS = 30, USUAL_ROUNDS = 30, FEWEST_ROUNDS = 2 };

typedef struct {
    hl_bench_arguments bench;
    const char *prepare;
    hl_harness_rounds harness; /* Only its choice of figures is used. */
    bool fresh, no_explain;
} arguments;

#define FIELD(name) offsetof(arguments, name)

static const hl_flag search_flags[] = {
    {"--build", "CMD", hl_flag_text, FIELD(bench.build),
     "First run this in each commit's worktree. A commit for which it fails is skipped."},
    {"--max-time", "SECONDS", hl_flag_seconds, FIELD(bench.plan.max_time_ns),
     "Give up a comparison that is still open by then (default: 30, and at least 30 rounds)."},
    {"--no-explain", NULL, hl_flag_switch, FIELD(no_explain), "Do not profile the culprits."},
    {"--fresh", NULL, hl_flag_switch, FIELD(fresh),
     "Discard the builds and runs of earlier searches."},
    {0},
};

static const hl_flag command_flags[] = {
    {"-p, --prepare", "CMD", hl_flag_text, FIELD(prepare), "Run this before every run."},
    {"-w, --warmup", "N", hl_flag_count, FIELD(bench.plan.warmups),
     "Run a commit this often, untimed, before comparing it (default: 1, or 0 for a harness or "
     "under Valgrind)."},
    {"--timeout", "SECONDS", hl_flag_seconds, FIELD(bench.plan.timeout_ns),
     "Skip a commit if one run takes longer."},
    {0},
};

static const hl_flag quiet_flags[] = {
    {"-q, --quiet", NULL, hl_flag_switch, FIELD(bench.job.quiet), "Print no warnings or progress."},
    {0},
};

static bool prepare(arguments *given, hl_error *err)
{
    hl_job *job = &given->bench.job;
    hl_bench_plan *plan = &given->bench.plan;
    if (job->operands.len != 3)
        return hl_fail(err, HL_ERR_USAGE,
                       "name the older commit, the newer one, and the command to time in quotes");
    if ((job->focus || job->ignore) && !plan->harness)
        return hl_fail(err, HL_ERR_USAGE, "--focus and --ignore need --harness");
    if (!hl_job_set_up(job, err))
        return false;
    if (plan->harness)
        plan->harness->view = job->view;
    job->console->interactive &= plan->output != HL_OUTPUT_INHERIT;
    plan->observer = &job->console->observer;
    plan->min_rounds = plan->max_time_ns ? FEWEST_ROUNDS : USUAL_ROUNDS;
    if (!plan->max_time_ns)
        plan->max_time_ns = USUAL_SECONDS * INT64_C(1000000000);
    if (!hl_bench_choose_metric(&given->bench, err))
        return false;
    if (plan->warmups == SIZE_MAX)
        plan->warmups = !plan->harness && !hl_plan_simulates(plan);
    return (!plan->input || hl_check_spares_input(job->output, plan->input, err)) &&
           hl_check_outputs_spare(job->operands.at[2], &job->output, 1, err) &&
           hl_job_open_output(job, err);
}

static bool search(arguments *given, hl_error *err)
{
    hl_job *job = &given->bench.job;
    const hl_bench_plan *plan = &given->bench.plan;
    const char *line = job->operands.at[2];
    hl_bisect_request request = {
        job->operands.at[0],
        job->operands.at[1],
        given->bench.build,
        {line, line, line, .prepare = given->prepare},
        *plan,
        hl_cstr_printf(&job->arena, "%.*s %.*s %.*s", HL_STR_ARG(hl_str_of(given->bench.metric)),
                       HL_STR_ARG(hl_str_of(job->focus)), HL_STR_ARG(hl_str_of(job->ignore))),
        given->fresh,
        !given->no_explain && (plan->harness || plan->question.metric != HL_MEMORY),
    };
    hl_bisect_findings findings;
    bool ok = hl_bisect_repository(&request, &findings, err);
    if (ok && findings.kept_in && findings.builds)
        hl_notify(plan->observer, HL_NOTICE_CHOICE,
                  "the builds are kept for further searches in %s, which you may delete",
                  findings.kept_in);
    hl_console_settle(job->console);
    if (ok)
        hl_report_bisection(&job->answer, &findings, (double)plan->max_time_ns / 1e9);
    hl_bisect_findings_free(&findings);
    return ok && hl_job_write(job, true, err);
}

static bool run(void *context, hl_error *err)
{
    arguments *given = context;
    given->bench.plan.harness =
        given->bench.harness || given->bench.plan.results ? &given->harness : NULL;
    return prepare(given, err) && search(given, err);
}

const hl_command hl_command_bisect = {
    .name = "bisect",
    .usage = "[FLAGS] GOOD BAD [--build CMD] COMMAND",
    .summary = "Find the commit that made a command slower, and the functions behind it",
    .description =
        "Proves that the two commits differ, halves the range while timing its middle in turns "
        "with "
        "its\n"
        "ends, and confirms each culprit against its parent. Your checkout is left alone. After "
        "Ctrl-C,\n"
        "the same command resumes the search.",
    .examples = "  hotlap bisect HEAD~2 HEAD --max-time 0.5 'sh work.sh'\n"
                "  hotlap bisect v1.0 main --build 'cp work.sh work' --metric memory --min-change "
                "20 'sh work'\n",
    .groups = (const hl_flag_group[]){{"Search", search_flags},
                                      {"Verdict", hl_metric_flags},
                                      {NULL, hl_series_flags},
                                      {"Command", command_flags},
                                      {NULL, hl_launch_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      {NULL, quiet_flags},
                                      {0}},
    .size = sizeof(arguments),
    .defaults = &(const arguments){.bench.plan = {.question = {HL_WALL, NAN, NAN},
                                                  .warmups = SIZE_MAX,
                                                  .shell = "/bin/sh",
                                                  .omits_flags = true}},
    .run = run,
};
