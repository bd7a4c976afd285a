#include "measure/runner.h"

#include <math.h>

#include "base/threads.h"
#include "exec/process.h"
#include "exec/words.h"
#include "measure/harness.h"
#include "stats/series.h"

enum { FIRST_SPECIAL_STATUS = 126 }; /* From here on: it could not start, or was killed. */

#define PADDING_VARIABLE "HOTLAP_PADDING="
enum { PADDING_LIMIT = 4096 };

bool hl_runner_open(hl_runner *runner, const hl_bench_plan *plan, hl_error *err)
{
    *runner = (hl_runner){.plan = plan};
    runner->commands = HL_ARENA_NEW(&runner->arena, hl_launch_request, plan->count);
    char *variable = HL_ARENA_NEW(&runner->arena, char, sizeof PADDING_VARIABLE + PADDING_LIMIT);
    runner->padding = stpcpy(variable, PADDING_VARIABLE);
    for (size_t i = 0; i < plan->count; i++) {
        const hl_subject_spec *spec = &plan->subjects[i];
        runner->commands[i] = (hl_launch_request){
            .environment = hl_environment_from(&runner->arena, spec->environment,
                                               (const char *[]){variable, NULL}),
            .folder = spec->folder,
            .confinement = spec->confinement,
            .input = plan->input,
            .output = plan->output,
            .output_path = plan->output_path,
            .timeout_ns = plan->timeout_ns,
            .may_fail = plan->may_fail,
            .tolerated = plan->tolerated,
        };
    }
    runner->simulates = hl_plan_simulates(plan);
    if (runner->simulates && plan->explanations)
        runner->profiles = HL_ARENA_NEW(&runner->arena, hl_capture, plan->count);
    /* A counter that is missing should be told of before a long setup. */
    return hl_launcher_open(&runner->timed, err) && hl_launcher_open(&runner->hooks, err) &&
           (runner->simulates ? hl_simulator_open(&runner->simulator, err)
                              : hl_runner_count(runner, err));
}

static void close_counters(hl_runner *runner)
{
    for (hl_gauge gauge = HL_FIRST_COUNTER; gauge < HL_GAUGES; gauge++)
        if (runner->counting & 1U << gauge)
            hl_counter_close(&runner->counters[gauge]);
    runner->counting = 0;
}

void hl_runner_close(hl_runner *runner)
{
    close_counters(runner);
    hl_launcher_close(runner->timed);
    hl_launcher_close(runner->hooks);
    for (hl_side side = 0; side < HL_SIDES; side++)
        hl_runs_free(runner->figures[side]);
    hl_strings_free(&runner->warnings);
    for (size_t i = 0; runner->profiles && i < runner->plan->count; i++)
        hl_capture_free(&runner->profiles[i]);
    hl_simulator_close(&runner->simulator);
    hl_arena_free(&runner->arena);
}

bool hl_runner_count(hl_runner *runner, hl_error *err)
{
    if (runner->simulates)
        return true;
    close_counters(runner);
    unsigned needed = runner->plan->counters | 1U << runner->plan->question.metric;
    for (hl_gauge gauge = HL_FIRST_COUNTER; gauge < HL_GAUGES; gauge++) {
        unsigned bit = 1U << gauge;
        if (!((needed | runner->plan->nice_to_have) & bit))
            continue;
        if (hl_counter_open(hl_gauges[gauge].name, &runner->counters[gauge],
                            needed & bit ? err : HL_UNREPORTED))
            runner->counting |= bit;
        else if (needed & bit)
            return false;
    }
    return true;
}

void hl_runner_drop(hl_runner *runner, size_t subject)
{
    memmove(&runner->commands[subject], &runner->commands[subject + 1],
            (runner->plan->count - subject) * sizeof *runner->commands);
    if (!runner->profiles)
        return;
    hl_capture_free(&runner->profiles[subject]);
    memmove(&runner->profiles[subject], &runner->profiles[subject + 1],
            (runner->plan->count - subject) * sizeof *runner->profiles);
}

void hl_runner_next_round(hl_runner *runner, uint64_t lot)
{
    size_t length = runner->simulates ? 0 : lot % PADDING_LIMIT;
    memset(runner->padding, 'X', length);
    runner->padding[length] = '\0';
    runner->round++;
}

static bool run_hook(hl_runner *runner, const hl_subject_spec *spec, const char *role,
                     const char *line, bool shielded, hl_error *err)
{
    if (!line)
        return true;
    const hl_bench_plan *plan = runner->plan;
    hl_launch_request request = {
        .environment = spec->environment,
        .folder = spec->folder,
        .confinement = spec->confinement,
        .output = plan->output == HL_OUTPUT_INHERIT ? HL_OUTPUT_INHERIT : HL_OUTPUT_KEPT,
        .shielded = shielded,
    };
    HL_AUTO(hl_arena) arena = {0};
    hl_launch_result result;
    return hl_argv_of(plan->shell ? plan->shell : "/bin/sh", line, &arena, &request.argv, err) &&
           (hl_launch(runner->hooks, &request, &result, err) ||
            hl_fail_within(err, "the %s command `%s`", role, line));
}

bool hl_runner_setup(hl_runner *runner, const hl_subject_spec *spec, hl_error *err)
{
    return run_hook(runner, spec, "setup", spec->setup, false, err);
}

bool hl_runner_cleanup(hl_runner *runner, const hl_subject_spec *spec, hl_error *err)
{
    return run_hook(runner, spec, "cleanup", spec->cleanup, true, err);
}

bool hl_runner_prepare(hl_runner *runner, size_t subject, hl_error *err)
{
    const hl_subject_spec *spec = &runner->plan->subjects[subject];
    return run_hook(runner, spec, "prepare", spec->prepare, false, err);
}

bool hl_runner_conclude(hl_runner *runner, size_t subject, hl_error *err)
{
    const hl_subject_spec *spec = &runner->plan->subjects[subject];
    return run_hook(runner, spec, "conclude", spec->conclude, true, err);
}

static void take_counts(hl_runner *runner, hl_timing *out)
{
    for (hl_gauge gauge = HL_FIRST_COUNTER; gauge < HL_GAUGES; gauge++)
        out->of[gauge] =
            runner->counting & 1U << gauge ? hl_counter_take(&runner->counters[gauge]) : NAN;
}

static bool measure(hl_runner *runner, const hl_launch_request *request, hl_timing *out,
                    hl_capture *profile, hl_error *err)
{
    if (runner->simulates)
        return hl_simulate(&runner->simulator, runner->timed, *request, out, profile, err);
    hl_launch_result result;
    take_counts(runner, out);
    bool ok = hl_launch(runner->timed, request, &result, err);
    take_counts(runner, out);
    out->of[HL_WALL] = result.wall_s;
    out->of[HL_CPU] = result.user_s + result.system_s;
    out->of[HL_USER] = result.user_s;
    out->of[HL_SYSTEM] = result.system_s;
    out->of[HL_MEMORY] = result.peak_bytes;
    out->exit_code = result.exit_code;
    out->timed_out = result.timed_out;
    return ok;
}

static void warn_once(void *context, hl_notice_kind kind, const char *message)
{
    hl_runner *runner = context;
    if (hl_strings_add(&runner->warnings, hl_str_of(message)))
        hl_notify(runner->plan->observer, kind, "%s", message);
}

static bool take_figures(hl_runner *runner, size_t subject, hl_timing *out, hl_error *err)
{
    for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++)
        out->of[gauge] = NAN;
    hl_runs_free(runner->figures[subject]);
    runner->figures[subject] = HL_NEW(hl_runs, 1);
    hl_harness_request request = {runner->commands[subject], runner->plan->subjects[subject].line,
                                  runner->plan->results, .round = runner->round,
                                  .observer = &(hl_observer){warn_once, .context = runner}};
    return hl_harness_run(runner->timed, &request, runner->figures[subject], err);
}

static bool time_once(hl_runner *runner, size_t subject, const char *capture, hl_timing *out,
                      hl_error *err)
{
    const hl_subject_spec *spec = &runner->plan->subjects[subject];
    *out = (hl_timing){0};
    if (!hl_runner_prepare(runner, subject, err))
        return false;
    /* Looked up this late because a hook may be what installs the program. */
    hl_launch_request *command = &runner->commands[subject];
    if (!command->argv && !hl_argv_in(spec->environment, runner->plan->shell, spec->line,
                                      &runner->arena, &command->argv, err))
        return false;
    hl_launch_request request = *command;
    hl_capture *profile = runner->profiles ? &runner->profiles[subject] : NULL;
    if (capture) {
        request.output = HL_OUTPUT_FILE;
        request.output_path = capture;
    }
    if (runner->plan->harness ? take_figures(runner, subject, out, err)
                              : measure(runner, &request, out, profile, err))
        return hl_runner_conclude(runner, subject, err);
    hl_error fault;
    if (!hl_runner_conclude(runner, subject, &fault))
        hl_notify(runner->plan->observer, HL_NOTICE_DAMAGE, "%s", fault.message);
    bool is_mute = !runner->plan->omits_flags && out->exit_code > 0 &&
                   out->exit_code < FIRST_SPECIAL_STATUS && request.output != HL_OUTPUT_INHERIT &&
                   !hl_launcher_printed(runner->timed).len;
    return hl_fail(err, err->kind, "`%s`: %s%s", spec->label, err->message,
                   is_mute ? "; --show-output shows its output, and -i counts such runs" : "");
}

bool hl_runner_time(hl_runner *runner, size_t subject, const char *capture, hl_timing *out,
                    hl_error *err)
{
    bool merged_threads = runner->simulator.merges_threads;
    return time_once(runner, subject, capture, out, err) &&
           (runner->simulator.merges_threads == merged_threads ||
            time_once(runner, subject, capture, out, err));
}

bool hl_runner_time_shell(hl_runner *runner, int64_t budget_ms, hl_timing *out, hl_error *err)
{
    enum { FEWEST = 3, MOST = 50 };
    /* Entering a confinement is part of that cost, and so is taken off the subjects' times too. */
    const hl_subject_spec *first = runner->plan->subjects;
    hl_launch_request request = {.folder = first->confinement ? first->folder : NULL,
                                 .confinement = first->confinement};
    if (!hl_argv_of(runner->plan->shell, "", &runner->arena, &request.argv, err))
        return false;
    double values[HL_GAUGES][MOST];
    size_t count = 0;
    for (int64_t end = hl_clock_ms() + budget_ms;
         runner->simulates ? count == 0 : count < FEWEST || (count < MOST && hl_clock_ms() < end);
         count++) {
        hl_timing one;
        if (!measure(runner, &request, &one, NULL, err))
            return hl_fail_within(err, "the shell `%s`", runner->plan->shell);
        for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++)
            values[gauge][count] = isnan(one.of[gauge]) ? 0 : one.of[gauge];
    }
    for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++)
        out->of[gauge] = gauge == HL_MEMORY ? 0 : hl_median(values[gauge], count);
    return true;
}
