#include "measure/runner.h"

#include <math.h>

#include "base/threads.h"
#include "exec/words.h"
#include "stats/series.h"

enum { FIRST_SPECIAL_STATUS = 126 }; /* From here on: it could not start, or was killed. */

static bool describe_hook(hl_runner *runner, size_t subject, const char *line,
                          hl_launch_request *out, hl_error *err)
{
    const hl_bench_plan *plan = runner->plan;
    *out = (hl_launch_request){
        .environment = plan->subjects[subject].environment,
        .folder = plan->subjects[subject].folder,
        .confinement = plan->subjects[subject].confinement,
        .output = plan->output == HL_OUTPUT_INHERIT ? HL_OUTPUT_INHERIT : HL_OUTPUT_KEPT,
    };
    return !line ||
           hl_argv_of(plan->shell ? plan->shell : "/bin/sh", line, &runner->arena, &out->argv, err);
}

bool hl_runner_open(hl_runner *runner, const hl_bench_plan *plan, hl_error *err)
{
    *runner = (hl_runner){.plan = plan};
    runner->commands = HL_ARENA_NEW(&runner->arena, hl_launch_request, plan->count);
    runner->prepares = HL_ARENA_NEW(&runner->arena, hl_launch_request, plan->count);
    for (size_t i = 0; i < plan->count; i++) {
        const hl_subject_spec *spec = &plan->subjects[i];
        runner->commands[i] = (hl_launch_request){
            .environment = spec->environment,
            .folder = spec->folder,
            .confinement = spec->confinement,
            .input = plan->input,
            .output = plan->output,
            .output_path = plan->output_path,
            .timeout_ns = plan->timeout_ns,
            .may_fail = plan->may_fail,
        };
        if (!describe_hook(runner, i, spec->prepare, &runner->prepares[i], err))
            return false;
    }
    /* A counter that is missing should be told of before a long setup. */
    return hl_launcher_open(&runner->timed, err) && hl_launcher_open(&runner->hooks, err) &&
           hl_runner_count(runner, err);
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
    hl_arena_free(&runner->arena);
}

bool hl_runner_count(hl_runner *runner, hl_error *err)
{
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

static bool run_hook(hl_runner *runner, const hl_launch_request *request, const char *role,
                     const char *line, hl_error *err)
{
    hl_launch_result result;
    return !line || hl_launch(runner->hooks, request, &result, err) ||
           hl_fail_within(err, "the %s command `%s`", role, line);
}

bool hl_runner_setup(hl_runner *runner, size_t subject, hl_error *err)
{
    const char *line = runner->plan->subjects[subject].setup;
    hl_launch_request request;
    return describe_hook(runner, subject, line, &request, err) &&
           run_hook(runner, &request, "setup", line, err);
}

bool hl_runner_cleanup(hl_runner *runner, size_t subject, hl_error *err)
{
    const char *line = runner->plan->subjects[subject].cleanup;
    hl_launch_request request;
    if (!describe_hook(runner, subject, line, &request, err))
        return false;
    request.shielded = true;
    return run_hook(runner, &request, "cleanup", line, err);
}

bool hl_runner_prepare(hl_runner *runner, size_t subject, hl_error *err)
{
    return run_hook(runner, &runner->prepares[subject], "prepare",
                    runner->plan->subjects[subject].prepare, err);
}

static void take_counts(hl_runner *runner, hl_timing *out)
{
    for (hl_gauge gauge = HL_FIRST_COUNTER; gauge < HL_GAUGES; gauge++)
        out->of[gauge] =
            runner->counting & 1U << gauge ? hl_counter_take(&runner->counters[gauge]) : NAN;
}

static bool measure(hl_runner *runner, const hl_launch_request *request, hl_timing *out,
                    hl_error *err)
{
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
    return ok;
}

bool hl_runner_time(hl_runner *runner, size_t subject, const char *capture, hl_timing *out,
                    hl_error *err)
{
    const hl_subject_spec *spec = &runner->plan->subjects[subject];
    if (!hl_runner_prepare(runner, subject, err))
        return false;
    /* Looked up this late because a hook may be what installs the program. */
    hl_launch_request *command = &runner->commands[subject];
    if (!command->argv && !hl_argv_in(spec->environment, runner->plan->shell, spec->line,
                                      &runner->arena, &command->argv, err))
        return false;
    hl_launch_request request = *command;
    if (capture) {
        request.output = HL_OUTPUT_FILE;
        request.output_path = capture;
    }
    if (measure(runner, &request, out, err))
        return true;
    bool is_mute = !runner->plan->omits_flags && out->exit_code > 0 &&
                   out->exit_code < FIRST_SPECIAL_STATUS && request.output != HL_OUTPUT_INHERIT &&
                   !hl_launcher_printed(runner->timed).len;
    return hl_fail(err, err->kind, "`%s`: %s%s", spec->label, err->message,
                   is_mute ? "; --show-output shows its output, and -i counts such runs" : "");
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
         count < FEWEST || (count < MOST && hl_clock_ms() < end); count++) {
        hl_timing one;
        if (!measure(runner, &request, &one, err))
            return hl_fail_within(err, "the shell `%s`", runner->plan->shell);
        for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++)
            values[gauge][count] = isnan(one.of[gauge]) ? 0 : one.of[gauge];
    }
    for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++)
        out->of[gauge] = gauge == HL_MEMORY ? 0 : hl_median(values[gauge], count);
    return true;
}
