#include <math.h>

#include "cli/command.h"
#include "pgo/auto_report.h"

typedef struct {
    hl_job job; /* For the report alone. */
    hl_auto_plan plan;
    hl_words training, proof, linked, writable;
    bool ignores_output;
} arguments;

#define FIELD(name) offsetof(arguments, name)

static const hl_flag project_flags[] = {
    {"--build", "CMD", hl_flag_text, FIELD(plan.build),
     "Builds the project. It runs in copies of the current folder."},
    {"--binary", "PATH", hl_flag_text, FIELD(plan.binary),
     "The program that it makes. {} in a workload stands for it."},
    {"--train", "CMD...", hl_flag_words, FIELD(training), "The workloads to train on.",
     .more_words = true},
    {"--prove", "CMD...", hl_flag_words, FIELD(proof), "Other workloads, which give the verdict.",
     .more_words = true},
    {"--cc", "COMPILER", hl_flag_text, FIELD(plan.compiler),
     "The clang or gcc for every build, whichever the project asks for."},
    {"--link", "PATH", hl_flag_words, FIELD(linked),
     "Do not copy this file or folder of data, but link to it. It is read-only."},
    {"--writable", "PATH", hl_flag_words, FIELD(writable),
     "Let the builds and workloads change this real file or folder."},
    {"--unconfined", NULL, hl_flag_switch, FIELD(plan.is_unconfined),
     "Let them write anywhere. Needed on a system without mount namespaces or Landlock."},
    {"--profile", "PROFILE", hl_flag_text, FIELD(plan.profile),
     "Check and prove this profile, and train no new one."},
    {0},
};

static const hl_flag stage_flags[] = {
    {"--lto", NULL, hl_flag_switch, FIELD(plan.stages[HL_STAGE_LTO]), "Link-time optimisation."},
    {"--cs, --context-sensitive", NULL, hl_flag_switch, FIELD(plan.stages[HL_STAGE_CONTEXT]),
     "A second round of training, after inlining (clang)."},
    {"--bolt", NULL, hl_flag_switch, FIELD(plan.stages[HL_STAGE_BOLT]),
     "A new layout of the linked program, by BOLT."},
    {0},
};

static const hl_flag run_flags[] = {
    {"--max-time", "SECONDS", hl_flag_seconds, FIELD(plan.rules.max_time_ns),
     "For each comparison (default: 10 for each workload, and at least 10 rounds)."},
    {"-r, --runs", "N", hl_flag_count, FIELD(plan.rules.runs),
     "Give each comparison exactly this many rounds.", 1},
    {"--metric", "wall|cpu", hl_flag_choice, FIELD(plan.rules.question.metric),
     "The time that verdicts are on (default: wall).", HL_WALL},
    {"--min-change", "PCT", hl_flag_percent, FIELD(plan.rules.question.margin),
     "The least change that counts (default: 1)."},
    {"--ignore-output", NULL, hl_flag_switch, FIELD(ignores_output),
     "Do not check that the builds print the same."},
    {"--timeout", "SECONDS", hl_flag_seconds, FIELD(plan.rules.timeout_ns),
     "Fail if one run of a workload takes longer."},
    {"-j, --jobs", "N", hl_flag_count, FIELD(plan.jobs),
     "Train on this many workloads at once (default: 1).", 1},
    {"--retries", "N", hl_flag_count, FIELD(plan.retries),
     "Further tries of a training workload that fails (default: 2)."},
    {0},
};

static const hl_flag output_flags[] = {
    {"-o, --output, --out", "DIR", hl_flag_text, FIELD(plan.output),
     "The folder for the programs and the profile (default: ../NAME.pgo, beside the project)."},
    {"--show-output", NULL, hl_flag_switch, FIELD(plan.shows_output),
     "Show what the builds and the training print."},
    {"-q, --quiet", NULL, hl_flag_switch, FIELD(job.quiet), "Print no warnings or progress."},
    {0},
};

static bool check(const hl_auto_plan *plan, const hl_operands *operands, hl_error *err)
{
    bool has_stages =
        plan->stages[HL_STAGE_LTO] || plan->stages[HL_STAGE_CONTEXT] || plan->stages[HL_STAGE_BOLT];
    if (operands->len)
        return hl_fail(err, HL_ERR_USAGE, "'%s' follows no flag; put each command in quotes",
                       operands->at[0]);
    if (!plan->build || !plan->binary)
        return hl_fail(
            err, HL_ERR_USAGE,
            "say how to build the project with --build, and what that makes with --binary");
    if (!plan->training.len && (!plan->profile || has_stages))
        return hl_fail(err, HL_ERR_USAGE, "name the workloads to train on with --train");
    return plan->proof.len ||
           hl_fail(
               err, HL_ERR_USAGE,
               "name other workloads than the training ones with --prove, to measure the gain on");
}

static bool run(void *context, hl_error *err)
{
    arguments *given = context;
    hl_auto_plan *plan = &given->plan;
    hl_console *console = given->job.console;
    console->interactive &= !plan->shows_output;
    plan->observer = &console->observer;
    plan->training = (hl_texts){given->training.at, given->training.len};
    plan->proof = (hl_texts){given->proof.at, given->proof.len};
    plan->linked = (hl_texts){given->linked.at, given->linked.len};
    plan->writable = (hl_texts){given->writable.at, given->writable.len};
    plan->rules.checks_output = !given->ignores_output;
    hl_auto_result result = {0};
    bool ok = check(plan, &given->job.operands, err) && hl_auto_run(plan, &result, err);
    hl_console_settle(console);
    if (ok)
        hl_report_auto(&given->job.answer, plan, &result);
    ok = ok && hl_job_write(&given->job, true, err);
    hl_arena_free(&result.arena);
    return ok;
}

const hl_command hl_command_pgo_auto = {
    .name = "pgo auto",
    .usage = "--build CMD --binary PATH --train CMD... --prove CMD... [FLAGS]",
    .summary = "Instrument, train and rebuild a project as it is, and prove the gain",
    .description =
        "Run it at the top of a project that clang, gcc, Cargo or Go builds; that folder is left "
        "as it was.\n"
        "Builds and workloads can write only to their copy of it, temporary folders and toolchain "
        "caches.\n"
        "It ends with a verdict, the optimised program, the profile, and the flags to adopt.",
    .examples = "  hotlap pgo auto --build make --binary app --train '{} small.txt' --prove '{} "
                "large.txt'\n"
                "  hotlap pgo auto --build make --binary app --train '{} small.txt' --prove '{} "
                "large.txt' --lto\n",
    .groups =
        (const hl_flag_group[]){
            {"Project", project_flags},
            {"Further stages, each kept unless it hurts on the training workloads", stage_flags},
            {"Runs", run_flags},
            {"Output", output_flags},
            {NULL, hl_syntax_flags},
            {0}},
    .size = sizeof(arguments),
    .defaults = &(const arguments){.plan = {.retries = 2, .rules.question = {HL_WALL, 0.01, NAN}}},
    .run = run,
};
