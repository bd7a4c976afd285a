#include "base/number.h"
#include "cli/command.h"
#include "cli/executor_flags.h"
#include "exec/process.h"
#include "pgo/profile_report.h"
#include "pgo/tools.h"

typedef struct {
    hl_job job; /* For the report alone. */
    hl_training_plan plan;
    hl_words commands, names, weights, additions;
    const char *suite, *variant;
    int64_t timeout_ns;
} arguments;

#define FIELD(name) offsetof(arguments, name)

static const hl_flag workload_flags[] = {
    {"--train", "CMD", hl_flag_words, FIELD(commands), "A workload, the same as an operand."},
    {"--suite", "FILE", hl_flag_text, FIELD(suite),
     "Take workloads, with their weights, from a suite file."},
    {"--variant", "NAME", hl_flag_text, FIELD(variant),
     "The suite's variant that is instrumented."},
    {"--binary", "PATH", hl_flag_text, FIELD(plan.binary),
     "The instrumented program. It is checked first, and {} in a workload stands for it."},
    {"-n, --name", "NAME", hl_flag_words, FIELD(names), "Name the commands, in order."},
    {"--weight", "N", hl_flag_words, FIELD(weights),
     "Multiply a command's counts. Give it once for each command, in order."},
    {"--timeout", "SECONDS", hl_flag_seconds, FIELD(timeout_ns),
     "Stop a command that takes longer, and try it again."},
    {"--show-output", NULL, hl_flag_switch, FIELD(plan.shows_output),
     "Show what the workloads print."},
    {0},
};

static const hl_flag profile_flags[] = {
    {"-o, --output, --out", "PROFILE", hl_flag_text, FIELD(plan.output),
     "The merged profile, which for gcc is a folder (default: default.profdata)."},
    {"--add", "PROFILE", hl_flag_words, FIELD(additions),
     "Merge this in too, such as the first round of context-sensitive PGO."},
    {"--order-file", "FILE", hl_flag_text, FIELD(plan.order_file),
     "Also write a linker's order file, from a build with temporal instrumentation."},
    {"--temporal-trace-length", "N", hl_flag_count, FIELD(plan.trace_length),
     "Keep this many entries of each temporal trace."},
    {"--cc", "COMPILER", hl_flag_text, FIELD(plan.compiler),
     "The compiler that built the program, if the program does not say."},
    {"--profdata", "TOOL", hl_flag_text, FIELD(plan.tool),
     "The llvm-profdata or gcov-tool to use (default: the compiler's own)."},
    {"--pattern", "NAME", hl_flag_text, FIELD(plan.pattern),
     "The name of LLVM's raw profiles (default: %p.profraw). %4m.profraw saves disk space."},
    {"--keep-temps", NULL, hl_flag_switch, FIELD(plan.keeps_work),
     "Keep the work folder, with each workload's raw and merged profiles."},
    {"-q, --quiet", NULL, hl_flag_switch, FIELD(job.quiet), "Print no warnings or progress."},
    {0},
};

/* The words after "--" are one command, as for `record`. */
static size_t words_after_dashes(char *const *argv)
{
    while (*argv && strcmp(*argv, "--") != 0)
        argv++;
    size_t count = 0;
    while (*argv && argv[count + 1])
        count++;
    return count;
}

static void add_commands(const arguments *given, hl_arena *arena, hl_workloads *out)
{
    const hl_operands *operands = &given->job.operands;
    size_t loose = words_after_dashes(given->job.console->argv);
    for (size_t i = 0; i < given->commands.len; i++)
        HL_PUSH(*out, (hl_workload){given->commands.at[i], given->commands.at[i]});
    hl_paths words = {0};
    for (size_t i = 0; i < operands->len; i++) {
        const char *word = operands->at[i];
        if (loose < 2 || i + loose < operands->len)
            HL_PUSH(*out, (hl_workload){word, word});
        else
            hl_paths_add(arena, &words, word);
    }
    const char *line = words.len ? hl_shell_line(arena, words.at) : NULL;
    if (line)
        HL_PUSH(*out, (hl_workload){line, line});
}

static bool name_and_weigh(const arguments *given, hl_workloads *commands, hl_error *err)
{
    if (given->names.len > commands->len ||
        (given->weights.len && given->weights.len != commands->len))
        return hl_fail(err, HL_ERR_USAGE,
                       "give --name and --weight once for each command, of which there are %zu",
                       commands->len);
    for (size_t i = 0; i < commands->len; i++) {
        hl_workload *command = &commands->at[i];
        if (i < given->names.len)
            command->name = given->names.at[i];
        if (given->weights.len &&
            !(hl_parse_real(hl_str_of(given->weights.at[i]), &command->weight) &&
              command->weight > 0))
            return hl_fail(err, HL_ERR_USAGE, "--weight: '%s' is not a number above 0",
                           given->weights.at[i]);
    }
    return true;
}

static bool add_suite(const arguments *given, hl_suite *suite, hl_workloads *out, hl_error *err)
{
    if (!given->suite)
        return !given->variant || hl_fail(err, HL_ERR_USAGE, "--variant needs --suite");
    if (hl_path_replaces(given->plan.output, given->suite))
        return hl_fail(err, HL_ERR_SYSTEM, "cannot write %s: it is an input; choose another name",
                       given->suite);
    return hl_suite_read(given->suite, suite, err) &&
           hl_workloads_of_suite(suite, given->variant, given->plan.binary, given->plan.observer,
                                 out, err);
}

static bool complete(arguments *given, hl_arena *arena, hl_workloads *workloads, hl_error *err)
{
    hl_training_plan *plan = &given->plan;
    if (!workloads->len)
        return hl_fail(
            err, HL_ERR_USAGE,
            "name the commands to train on, each in quotes, or a suite file with --suite");
    if (!plan->output[0] || hl_path_is_stdout(plan->output))
        return hl_fail(err, HL_ERR_USAGE, "-o needs the name of a file");
    const char *compiler;
    if (!hl_tool_require(arena, "program", plan->tool, &plan->tool, err) ||
        !hl_tool_require(arena, "compiler", plan->compiler, &compiler, err))
        return false;
    plan->additions = given->additions.at;
    plan->addition_count = given->additions.len;
    const char *binary = plan->binary ? hl_path_as_named(arena, plan->binary) : NULL;
    for (size_t i = 0; i < workloads->len; i++) {
        if (given->timeout_ns)
            workloads->at[i].timeout_ms = hl_limit_ms(given->timeout_ns);
        if (!hl_workload_bind(&workloads->at[i], binary, arena, err))
            return false;
    }
    return true;
}

static bool run(void *context, hl_error *err)
{
    arguments *given = context;
    hl_training_plan *plan = &given->plan;
    hl_job *job = &given->job;
    hl_console *console = job->console;
    console->interactive &= !plan->shows_output;
    plan->observer = &console->observer;
    HL_AUTO(hl_suite) suite = {0};
    HL_AUTOFREE hl_workloads workloads = {0};
    HL_AUTO(hl_training_result) result = {0};
    plan->keeps_earlier = !plan->output;
    hl_str output = hl_str_of(plan->output ? plan->output : "default.profdata");
    while (output.len > 1 && hl_str_take_end(&output, HL_S("/")))
        continue;
    plan->output = hl_str_copy(&job->arena, output).ptr;
    add_commands(given, &job->arena, &workloads);
    bool ok = name_and_weigh(given, &workloads, err) && add_suite(given, &suite, &workloads, err) &&
              complete(given, &job->arena, &workloads, err) &&
              hl_executor_prepare(&plan->executor, plan->output, job, err) &&
              hl_train(plan, workloads.at, workloads.len, &result, err);
    hl_console_settle(console);
    if (ok)
        hl_report_training(&job->answer, plan, &result);
    return ok && hl_job_write(job, true, err);
}

const hl_command hl_command_pgo_train = {
    .name = "pgo train",
    .usage = "[FLAGS] COMMAND...",
    .summary = "Run workloads on an instrumented program, and merge a validated profile",
    .description = "For programs built with -fprofile-generate by clang or gcc, or "
                   "-Cprofile-generate by rustc. Each\n"
                   "workload gets its own folder, and is tried again if it fails or its profile is "
                   "unsound. The same\n"
                   "command resumes a run that failed or was interrupted.",
    .examples =
        "  hotlap pgo train -o app.profdata './app small.txt' './app large.txt'\n"
        "  hotlap pgo train --binary app --weight 3 --weight 1 '{} small.txt' '{} large.txt'\n"
        "  hotlap pgo train --binary app --suite train.ini -j 4 --timeout 600\n",
    .groups = (const hl_flag_group[]){{"Workloads", workload_flags},
                                      {"Profile", profile_flags},
                                      {"Where they run", hl_executor_flags, FIELD(plan.executor)},
                                      {"Slurm", hl_slurm_flags, FIELD(plan.executor)},
                                      {"Report", hl_syntax_flags},
                                      {0}},
    .size = sizeof(arguments),
    .defaults = &(const arguments){.plan = {NULL, HL_EXECUTOR_DEFAULTS}},
    .run = run,
};
