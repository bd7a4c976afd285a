/* The flags of `hotlap bench`. Those that hyperfine has keep its names and meanings. */
#include <math.h>

#include "base/number.h"
#include "cli/commands/bench.h"
#include "measure/simulator.h"

#define FIELD(name) offsetof(hl_bench_arguments, name)

static hl_gauge gauge_named(hl_str name)
{
    hl_gauge gauge = 0;
    while (gauge < HL_GAUGES && !hl_str_eq(name, hl_str_of(hl_gauges[gauge].name)))
        gauge++;
    return gauge;
}

#define COUNTERS "instructions, cycles, branch-misses, cache-misses, page-faults"

static bool name_metric(hl_bench_arguments *given, hl_error *err)
{
    if (given->plan.harness)
        given->plan.harness->view.metric = given->metric;
    if (given->plan.harness || !given->metric)
        return true;
    hl_gauge gauge = given->plan.question.metric = gauge_named(hl_str_of(given->metric));
    /* The kernel splits CPU time between these two by sampling, and often gives one of them 0. */
    return (gauge != HL_GAUGES && gauge != HL_USER && gauge != HL_SYSTEM) ||
           hl_fail(err, HL_ERR_USAGE, "--metric: '%s' is not one of wall, cpu, memory, " COUNTERS,
                   given->metric);
}

bool hl_bench_choose_metric(hl_bench_arguments *given, hl_error *err)
{
    hl_bench_plan *plan = &given->plan;
    if (!name_metric(given, err))
        return false;
    bool simulates = hl_plan_simulates(plan);
    if (isnan(plan->question.margin))
        plan->question.margin = simulates ? HL_COUNT_TOLERANCE : HL_DEFAULT_MARGIN;
    if (!simulates)
        return !plan->simulate ||
               hl_fail(err, HL_ERR_USAGE,
                       "--simulate needs --metric instructions, and no --harness");
    bool wants_more = plan->counters & ~(1U << HL_INSTRUCTIONS);
    for (hl_export i = 0; i < HL_EXPORTS; i++)
        wants_more |= i != HL_SAVE && given->exports[i];
    return !wants_more ||
           hl_fail(err, HL_ERR_USAGE,
                   "instructions are counted under Valgrind here, which gives no times or other "
                   "counters; leave out --counters, and use --save or -o in place of --export-*");
}

static bool parse_counters(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    hl_bench_plan *plan = target;
    plan->nice_to_have = 0;
    hl_str name;
    for (hl_str rest = hl_str_of(text);
         strcmp(text, "none") != 0 && hl_str_split(&rest, ',', &name);) {
        hl_gauge gauge = gauge_named(name);
        if (gauge < HL_FIRST_COUNTER || gauge == HL_GAUGES)
            return hl_fail(err, HL_ERR_USAGE, "'%.*s' is not one of " COUNTERS, HL_STR_ARG(name));
        plan->counters |= 1U << gauge;
    }
    return true;
}

static bool parse_shell(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    if (!text || strcmp(text, "none") == 0)
        return hl_flag_text(flag, NULL, target, err);
    return hl_flag_text(flag, strcmp(text, "default") == 0 ? "/bin/sh" : text, target, err);
}

static bool parse_output(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    hl_bench_plan *plan = target;
    if (!text || strcmp(text, "inherit") == 0)
        plan->output = HL_OUTPUT_INHERIT;
    else if (strcmp(text, "null") == 0)
        plan->output = HL_OUTPUT_NULL;
    else if (strcmp(text, "pipe") == 0)
        plan->output = HL_OUTPUT_PIPE;
    else if (strchr(text, '/'))
        plan->output = HL_OUTPUT_FILE;
    else
        return hl_fail(
            err, HL_ERR_USAGE,
            "'%s' is not null, pipe, inherit or a path such as ./%s; for the report, use -o", text,
            text);
    return hl_flag_text(flag, text, (void *)&plan->output_path, err);
}

static bool parse_input(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    return hl_flag_text(flag, strcmp(text, "null") == 0 ? NULL : text, target, err);
}

static bool parse_failures(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    hl_bench_arguments *given = target;
    given->plan.may_fail = true;
    if (!text || !text[0] || strcmp(text, "all-non-zero") == 0)
        return true;
    given->plan.tolerated = given->tolerated;
    hl_str word;
    for (hl_str rest = hl_str_of(text); hl_str_split(&rest, ',', &word);) {
        uint64_t code;
        if (!hl_parse_u64(hl_str_trim(word), &code) || code >= HL_EXIT_CODES)
            return hl_fail(err, HL_ERR_USAGE, "'%.*s' is no exit status from 0 to 255",
                           HL_STR_ARG(word));
        given->tolerated[code] = true;
    }
    return true;
}

const hl_flag hl_metric_flags[] = {
    {"--metric", "NAME", hl_flag_text, FIELD(metric),
     "What the verdict is on: wall (the default), cpu, memory, or a counter; with --harness, one "
     "of its figures."},
    {"--harness", NULL, hl_flag_switch, FIELD(harness),
     "Compare the benchmark results that the commands print, or write to a file that they name, "
     "and not their own times."},
    {"--results", "PATH", hl_flag_text, FIELD(plan.results),
     "Like --harness, with the results that each run writes to this file or folder."},
    {"--min-change", "PCT", hl_flag_percent, FIELD(plan.question.margin),
     "The least change that counts (default: 1, or 0.1 for simulated instructions)."},
    {"--simulate", NULL, hl_flag_switch, FIELD(plan.simulate),
     "With --metric instructions, count under Valgrind even if the machine has a counter."},
    {0},
};

static const hl_flag verdict_flags[] = {
    {"--explain", NULL, hl_flag_switch, FIELD(explain),
     "Then profile the commands that differ, and name the functions behind the difference."},
    {"--check-output", NULL, hl_flag_switch, FIELD(plan.check_output),
     "First run each command once, and refuse to compare them if their output differs."},
    {"--counters", "LIST", parse_counters, FIELD(plan),
     "Events to count, or none: " COUNTERS
     " (default: the first two, where the machine has them)."},
    {0},
};

static const hl_flag length_flags[] = {
    {"--max-time", "SECONDS", hl_flag_seconds, FIELD(plan.max_time_ns),
     "Stop by then, settled or not (default: 3 for each command or 30 for each harness, and at "
     "least 10 rounds)."},
    {"-r, --runs", "N", hl_flag_count, FIELD(runs), "Run each command exactly this often.", 1},
    {"-m, --min-runs", "N", hl_flag_count, FIELD(plan.min_rounds), "At least this often.", 1},
    {"-M, --max-runs", "N", hl_flag_count, FIELD(plan.max_rounds), "At most this often.", 1},
    {"-w, --warmup", "N", hl_flag_count, FIELD(plan.warmups),
     "First run each this often, untimed."},
    {"--timeout", "SECONDS", hl_flag_seconds, FIELD(plan.timeout_ns),
     "Drop a command if one run takes longer, report the others, and then fail."},
    {0},
};

static const hl_flag command_flags[] = {
    {"-n, --command-name", "NAME", hl_flag_words, FIELD(names), "Name the commands, in order."},
    {"--reference", "CMD", hl_flag_text, FIELD(reference),
     "Compare the commands with this one, which takes no parameters."},
    {"--reference-name", "NAME", hl_flag_text, FIELD(reference_name), "Name that command."},
    {"-L, --parameter-list", "VAR VALUES", hl_flag_words, FIELD(lists),
     "Replace {VAR} with each of the comma-separated values. Several lists give every "
     "combination.",
     .more_values = 1},
    {"-P, --parameter-scan", "VAR MIN MAX", hl_flag_words, FIELD(scan),
     "Replace {VAR} with each number from MIN to MAX.", .more_values = 2},
    {"-D, --parameter-step-size", "STEP", hl_flag_text, FIELD(step),
     "The scan's step (default: 1)."},
    {"--git", "REV1 REV2", hl_flag_words, FIELD(revisions),
     "Run each command in temporary worktrees of two revisions, and compare those. "
     "The revision . is the working tree, with its uncommitted changes.",
     .more_values = 1},
    {"--build", "CMD", hl_flag_text, FIELD(build), "With --git, first run this in each worktree."},
    {"-s, --setup", "CMD", hl_flag_words, FIELD(setups), "Run this once, before a command's runs."},
    {"-p, --prepare", "CMD", hl_flag_words, FIELD(prepares),
     "Run this before every run. Give it once, or once for each command."},
    {"-C, --conclude", "CMD", hl_flag_words, FIELD(concludes),
     "Run this after every run. Give it once, or once for each command."},
    {"-c, --cleanup", "CMD", hl_flag_words, FIELD(cleanups),
     "Run this once, after a command's runs, even after a failure."},
    {"--interleave", NULL, hl_flag_switch, FIELD(plan.always_interleave),
     "Let commands take turns although their setups differ."},
    {"-i, --ignore-failure", NULL, parse_failures, 0,
     "Count runs that fail too; with --ignore-failure=1,2 only those with these exit statuses.",
     .may_have_value = true},
    {"--output", "WHERE", parse_output, FIELD(plan),
     "Where its standard output goes: null (the default), pipe, inherit or ./FILE."},
    {0},
};

const hl_flag hl_launch_flags[] = {
    {"-S, --shell", "SHELL", parse_shell, FIELD(plan.shell),
     "The shell, whose start-up is subtracted (default: /bin/sh), or none."},
    {"-N", NULL, parse_shell, FIELD(plan.shell), "The same as --shell none."},
    {"--input", "FILE", parse_input, FIELD(plan.input), "The standard input of every run."},
    {"--show-output", NULL, parse_output, FIELD(plan), "Let the commands print to the terminal."},
    {0},
};

static const hl_flag report_flags[] = {
    {"-o, --out", "FILE", hl_flag_text, FIELD(job.output),
     "Write the report here, not to standard output."},
    {"--save", "FILE", hl_flag_text, FIELD(exports[HL_SAVE]),
     "Also write the report's JSON here, for `hotlap diff` and `hotlap show`."},
    {"--export-json", "FILE", hl_flag_text, FIELD(exports[HL_EXPORT_JSON]),
     "Also write hyperfine's JSON."},
    {"--export-csv", "FILE", hl_flag_text, FIELD(exports[HL_EXPORT_CSV]),
     "Also write hyperfine's CSV."},
    {"--export-markdown", "FILE", hl_flag_text, FIELD(exports[HL_EXPORT_MARKDOWN]),
     "Also write hyperfine's Markdown table."},
    {"-u, --time-unit", "microsecond|millisecond|second", hl_flag_choice, FIELD(unit),
     "The unit of that table.", HL_UNIT_MICROSECOND},
    {"--style", "auto|basic|full|nocolor|color|none", hl_flag_choice, FIELD(style),
     "Has no effect: colour and progress follow the terminal, NO_COLOR and -q."},
    {"-q, --quiet", NULL, hl_flag_switch, FIELD(job.quiet), "Print no warnings or progress."},
    {0},
};

static const hl_flag suite_flags[] = {
    {"--suite", "FILE", hl_flag_text, FIELD(suite),
     "Launch this file's workloads under its variants, and append the records to -o (default: "
     "launches.jsonl). --runs and --timeout override the file."},
    {0},
};

const hl_flag_group hl_bench_flags[] = {
    {"Verdict", hl_metric_flags},
    {NULL, verdict_flags},
    {"Gate", hl_gate_flags, FIELD(gate.options)},
    {"How long", length_flags},
    {"Commands", command_flags},
    {NULL, hl_launch_flags},
    {"Output", report_flags},
    {NULL, hl_table_flags},
    {"Suites", suite_flags},
    {NULL, hl_executor_flags, FIELD(executor)},
    {"Suites on Slurm", hl_slurm_flags, FIELD(executor)},
    {0},
};
