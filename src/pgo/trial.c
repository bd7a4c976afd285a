#include "pgo/trial.h"

#include <math.h>

#include "exec/process.h"
#include "io/signals.h"
#include "measure/bench.h"

enum { USUAL_MIN_ROUNDS = 10, FEWEST_ROUNDS = 3, USUAL_SECONDS_EACH = 5 };

/* Each workload is two subjects: under the base, then under the new build. */
static hl_subject_spec *subjects_of(const hl_project *project, const hl_build *const builds[2],
                                    hl_texts commands)
{
    hl_subject_spec *subjects = HL_ARENA_NEW(project->arena, hl_subject_spec, 2 * commands.len);
    for (size_t side = 0; side < 2; side++) {
        const hl_workload *workloads = hl_project_workloads(project, builds[side], commands);
        const char *const *environment =
            hl_environment_with(project->arena, workloads->environment);
        for (size_t i = 0; i < commands.len; i++) {
            const char *label = hl_str_printf(project->arena, "%s (%s)", workloads[i].name,
                                              side ? "after" : "before")
                                    .ptr;
            subjects[2 * i + side] = (hl_subject_spec){workloads[i].command,
                                                       label,
                                                       label,
                                                       .folder = workloads[i].folder,
                                                       .environment = environment,
                                                       .confinement = workloads[i].confinement,
                                                       .base = 2 * i};
        }
    }
    return subjects;
}

/* A round's pair is the geometric mean of each side's runs, so no workload outweighs another. */
static hl_change overall_change(const hl_timings *timings, const bool *with_shell, size_t rounds)
{
    double *means = HL_NEW(double, 2 * rounds);
    hl_gauge gauge = timings->question.metric;
    for (size_t i = 0; i < timings->count; i++) {
        for (size_t round = 0; round < rounds; round++) {
            double value = with_shell[i / 2] ? timings->subjects[i].runs.at[round].of[gauge]
                                             : hl_timings_value(timings, i, round, gauge);
            means[i % 2 * rounds + round] += log(value) * 2 / (double)timings->count;
        }
    }
    for (size_t i = 0; i < 2 * rounds; i++)
        means[i] = exp(means[i]);
    hl_change change = hl_change_paired(means, means + rounds, rounds, timings->error_rate);
    free(means);
    return change;
}

static void conclude(const hl_timings *timings, hl_texts commands, hl_arena *arena, hl_trial *out)
{
    hl_gauge gauge = timings->question.metric;
    bool *with_shell = HL_ARENA_NEW(arena, bool, commands.len);
    *out = (hl_trial){HL_ARENA_NEW(arena, hl_trial_row, commands.len), commands.len,
                      timings->subjects->runs.len};
    for (size_t i = 0; i < commands.len; i++) {
        hl_contrast contrast = hl_timings_compare(timings, 2 * i + 1, gauge);
        with_shell[i] = contrast.with_shell;
        out->rows[i] =
            (hl_trial_row){commands.at[i], hl_timings_summary(timings, 2 * i, gauge).median,
                           hl_timings_summary(timings, 2 * i + 1, gauge).median, contrast.change,
                           contrast.verdict};
    }
    out->change = overall_change(timings, with_shell, out->rounds);
    out->verdict = hl_verdict_of(out->change, timings->question.margin, false);
}

bool hl_trial_run(const hl_project *project, const hl_build *base, const hl_build *new,
                  hl_texts commands, const hl_trial_rules *rules, hl_trial *out, hl_error *err)
{
    hl_bench_plan plan = {
        subjects_of(project, (const hl_build *[]){base, new}, commands),
        2 * commands.len,
        rules->question,
        .warmups = !rules->checks_output,
        .min_rounds = rules->runs          ? rules->runs
                      : rules->max_time_ns ? FEWEST_ROUNDS
                                           : USUAL_MIN_ROUNDS,
        .max_rounds = rules->runs,
        .max_time_ns = rules->max_time_ns
                           ? rules->max_time_ns
                           : (int64_t)commands.len * 2 * USUAL_SECONDS_EACH * 1000000000,
        .shell = "/bin/sh",
        .timeout_ns = rules->timeout_ns,
        .check_output = rules->checks_output,
        .observer = project->observer,
        .omits_flags = true,
    };
    hl_timings timings = {0};
    hl_interrupts_catch();
    bool ok = hl_bench_run(&plan, &timings, err);
    hl_interrupts_release();
    if (hl_interrupted())
        ok = hl_fail(err, HL_ERR_CHILD, "interrupted");
    else if (!ok)
        hl_project_explain(project, base, err);
    if (ok)
        conclude(&timings, commands, project->arena, out);
    timings.omits_flags = true;
    if (ok && rules->warns)
        hl_timings_warn(&timings, project->observer);
    hl_timings_free(&timings);
    return ok;
}
