#include "pgo/trial.h"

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
            const char *label = hl_cstr_printf(project->arena, "%s (%s)", workloads[i].name,
                                               side ? "after" : "before");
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

static void conclude(const hl_bench_result *result, hl_texts commands, hl_arena *arena,
                     hl_trial *out)
{
    hl_gauge gauge = result->question.metric;
    hl_match *matches = HL_ARENA_NEW(arena, hl_match, commands.len);
    *out = (hl_trial){HL_ARENA_NEW(arena, hl_trial_row, commands.len), commands.len,
                      result->runs_of->len};
    for (size_t i = 0; i < commands.len; i++) {
        matches[i] = hl_bench_compare(result, 2 * i + 1, gauge, arena);
        out->rows[i] = (hl_trial_row){commands.at[i], hl_bench_spread(result, 2 * i, gauge).median,
                                      hl_bench_spread(result, 2 * i + 1, gauge).median,
                                      matches[i].outcome.change, matches[i].verdict};
    }
    out->change = hl_compare_round_means(matches, commands.len, result->error_rate);
    out->verdict = hl_verdict_of(out->change, result->question.margin, false);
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
    HL_AUTO(hl_bench_result) result = {0};
    hl_interrupts_catch();
    bool ok = hl_bench_run(&plan, &result, err);
    hl_interrupts_release();
    if (hl_interrupted())
        ok = hl_fail(err, HL_ERR_CHILD, "interrupted");
    else if (!ok)
        hl_project_explain(project, base, err);
    if (ok)
        conclude(&result, commands, project->arena, out);
    result.omits_flags = true;
    if (ok && rules->warns)
        hl_bench_warn(&result, project->observer);
    return ok;
}
