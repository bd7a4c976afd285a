#include "cli/commands/bench.h"

#include <math.h>
#include <signal.h>

#include "analyze/gate/checks.h"
#include "io/signals.h"
#include "present/gate_report.h"
#include "present/page/page.h"
#include "present/runs/bench_report.h"

enum { USUAL_MIN_ROUNDS = 10, USUAL_SECONDS_EACH = 3, USUAL_SECONDS_EACH_HARNESS = 30 };
/* Whatever --max-time says: the first run of a harness often compiles it, and takes all the time.
 */
enum { FEWEST_HARNESS_ROUNDS = 3 };

static hl_texts texts_of(const hl_words *words)
{
    return (hl_texts){words->at, words->len};
}

static bool choose_subjects(hl_bench_arguments *given, hl_subjects *out, hl_error *err)
{
    const hl_operands *commands = &given->job.operands;
    if (commands->len == 0)
        return hl_fail(err, HL_ERR_USAGE, "name the commands to time, each in quotes");
    if (given->revisions.len > 2 || (given->build && !given->revisions.len))
        return hl_fail(err, HL_ERR_USAGE, "give --git once at most, and --build only with it");
    if (given->reference_name && !given->reference)
        return hl_fail(err, HL_ERR_USAGE, "--reference-name needs --reference");
    hl_subject_recipe recipe = {
        {commands->at, commands->len},
        texts_of(&given->names),
        texts_of(&given->setups),
        texts_of(&given->prepares),
        texts_of(&given->concludes),
        texts_of(&given->cleanups),
        texts_of(&given->lists),
        texts_of(&given->scan),
        given->step,
        given->reference,
        given->reference_name,
    };
    if (!hl_subjects_expand(&recipe, &given->job.arena, out, err) ||
        (given->plan.harness && !hl_bench_harness_check_usage(given, out->len, err)))
        return false;
    bool compares = !isnan(given->plan.question.gate) || given->plan.check_output || given->explain;
    return !compares || out->len > 1 || given->revisions.len ||
           hl_fail(err, HL_ERR_USAGE,
                   "--fail-above, --check-output and --explain need two commands, or --git");
}

static bool choose_rounds(hl_bench_arguments *given, hl_error *err)
{
    hl_bench_plan *plan = &given->plan;
    if (given->runs && (plan->min_rounds || plan->max_rounds))
        return hl_fail(err, HL_ERR_USAGE, "give --runs, or --min-runs and --max-runs, not both");
    if (given->runs)
        plan->max_rounds = plan->min_rounds = given->runs;
    if (plan->max_rounds && plan->min_rounds > plan->max_rounds)
        return hl_fail(err, HL_ERR_USAGE, "--min-runs is above --max-runs");
    plan->min_exact_rounds = plan->min_rounds;
    if (!plan->min_rounds && !plan->max_time_ns)
        plan->min_rounds = USUAL_MIN_ROUNDS;
    else if (!plan->min_rounds && plan->harness)
        plan->min_rounds = FEWEST_HARNESS_ROUNDS;
    return true;
}

/* Before the runs, so that a name that cannot be written costs no time. */
static bool open_outputs(hl_bench_arguments *given, hl_subjects subjects, hl_sink **exports,
                         hl_error *err)
{
    const char *paths[HL_EXPORTS + 2] = {given->job.output};
    if (given->plan.output == HL_OUTPUT_FILE)
        paths[1] = given->plan.output_path;
    for (hl_export i = 0; i < HL_EXPORTS; i++)
        paths[2 + i] = given->exports[i];
    for (size_t i = 0; i < HL_COUNT(paths); i++)
        if (given->plan.input && !hl_check_spares_input(paths[i], given->plan.input, err))
            return false;
    if (!hl_check_outputs_differ(paths, HL_COUNT(paths), err))
        return false;
    for (size_t i = 0; i < subjects.len; i++)
        if (!hl_check_outputs_spare(subjects.at[i].line, paths, HL_COUNT(paths), err))
            return false;
    for (hl_export i = 0; i < HL_EXPORTS; i++)
        if (given->exports[i] && !hl_sink_open(given->exports[i], &exports[i], err))
            return false;
    return hl_job_open_output(&given->job, err);
}

void hl_bench_begin_page(hl_bench_arguments *given, const hl_bench_result *result)
{
    hl_job *job = &given->job;
    const char *title = result->subjects[0].label;
    if (result->count == 2)
        title = hl_cstr_printf(&job->arena, "%s and %s", title, result->subjects[1].label);
    else if (result->count > 2)
        title = hl_cstr_printf(&job->arena, "%s and %zu more", title, result->count - 1);
    hl_job_begin_page(job, title);
    hl_gate_add_to_page(&given->gate, job);
}

static void write_page(hl_bench_arguments *given, const hl_bench_result *result)
{
    hl_job *job = &given->job;
    hl_bench_begin_page(given, result);
    hl_html_add_document(job->sink, "bench", &job->answer);
    hl_html_add_runs(job->sink, &(hl_diff_input){&(hl_capture){.runs = result->runs}}, 1,
                     &(hl_view_options){.metric = hl_gauges[result->question.metric].name});
    /* The terminal gets these only after the page is finished. */
    hl_console unheard;
    hl_console_init(&unheard);
    unheard.quiet = true;
    unheard.transcript = &job->notices;
    hl_bench_warn(result, &unheard.observer);
}

void hl_bench_report_trees(hl_document *document, const hl_revisions *revisions)
{
    if (!revisions->names[0])
        return;
    if (revisions->caveat) {
        hl_document_field(document, "caveat", hl_text(hl_str_of(revisions->caveat)));
        hl_say(document, "Note: %s", revisions->caveat);
    }
    hl_table *table = hl_add_table(document, "trees");
    const char *said[2];
    for (size_t side = 0; side < 2; side++) {
        hl_timed_tree tree = revisions->trees[side];
        HL_ADD_ROW(table, {"name", hl_text(hl_str_of(tree.name))},
                   {"commit", hl_text(hl_str_of(tree.commit))},
                   {"uncommitted", hl_bool(tree.has_changes)});
        said[side] = hl_cstr_printf(
            &document->arena, "%s (commit %.10s%s)", tree.name, tree.commit,
            tree.has_changes ? " with the uncommitted changes to tracked files" : "");
    }
    hl_say(document, "Timed %s and %s.", said[0], said[1]);
}

static hl_document report_of(const hl_bench_arguments *given, const hl_bench_result *result,
                             const hl_revisions *revisions, hl_bench_detail detail)
{
    hl_document document = {0};
    if (detail != HL_BENCH_TO_PUBLISH) /* A page has it in a block of its own. */
        hl_report_gate(&document, &given->gate);
    hl_bench_report_trees(&document, revisions);
    hl_report_bench(&document, result, detail);
    if (given->explain)
        hl_report_explanations(&document, result, given->plan.explanations);
    return document;
}

static void write_outputs(hl_bench_arguments *given, const hl_bench_result *result,
                          const hl_revisions *revisions, hl_sink **exports)
{
    hl_bench_add_checks(result, &given->gate);
    hl_gate_judge(&given->gate);
    bool is_page = hl_job_syntax(&given->job) == HL_SYNTAX_HTML;
    given->job.answer =
        report_of(given, result, revisions, is_page ? HL_BENCH_TO_PUBLISH : HL_BENCH_WHOLE);
    if (is_page)
        write_page(given, result);
    else
        hl_job_write(&given->job, true, HL_UNREPORTED); /* Its sink is open. */
    if (exports[HL_SAVE]) {
        HL_AUTO(hl_document) saved = report_of(given, result, revisions, HL_BENCH_TO_SAVE);
        hl_write_json(&saved, exports[HL_SAVE]);
    }
    const hl_command_times *times = hl_times_to_export(&given->job.answer, result);
    if (exports[HL_EXPORT_JSON])
        hl_write_hyperfine_json(times, result->count, exports[HL_EXPORT_JSON]);
    if (exports[HL_EXPORT_CSV])
        hl_write_hyperfine_csv(times, result->count, exports[HL_EXPORT_CSV]);
    if (exports[HL_EXPORT_MARKDOWN])
        hl_write_hyperfine_markdown(times, result->count, given->unit, exports[HL_EXPORT_MARKDOWN]);
}

/* One output that fails does not cost the others: the runs may have taken hours. */
static bool close_outputs(hl_bench_arguments *given, hl_sink **exports, bool written, hl_error *err)
{
    bool ok = written;
    for (hl_export i = 0; i < HL_EXPORTS; i++)
        ok &= hl_sink_end(&exports[i], written, err);
    return hl_job_finish(&given->job, written, err) && ok;
}

static bool measure(hl_bench_plan *plan, hl_subjects subjects, hl_revisions *revisions,
                    hl_bench_result *out, hl_error *err)
{
    if (revisions->names[0] && !hl_revisions_build(revisions, &subjects, err))
        return false;
    plan->subjects = subjects.at;
    plan->count = subjects.len;
    if (plan->harness && plan->count == 1 && !plan->max_rounds && !plan->max_time_ns)
        plan->max_rounds = plan->min_rounds; /* There is nothing to settle. */
    int64_t seconds_each = plan->harness ? USUAL_SECONDS_EACH_HARNESS : USUAL_SECONDS_EACH;
    if (!plan->max_time_ns)
        plan->max_time_ns = (int64_t)subjects.len * seconds_each * 1000000000;
    return hl_bench_run(plan, out, err);
}

static bool check_timeouts(const hl_bench_plan *plan, const hl_bench_result *result, hl_error *err)
{
    return !result->timed_out.len ||
           hl_fail(err, HL_ERR_CHILD, "`%s`: it timed out after %g s", result->timed_out.at[0],
                   (double)plan->timeout_ns / 1e9);
}

static bool run(void *context, hl_error *err)
{
    hl_bench_arguments *given = context;
    hl_bench_plan *plan = &given->plan;
    hl_console *console = given->job.console;
    plan->question.gate = given->gate.options.limit;
    hl_harness_rounds figures = {0};
    plan->harness = given->harness || plan->results ? &figures : NULL;
    if (!hl_gate_check_usage(&given->gate.options, err) || !hl_bench_choose_metric(given, err))
        return false;
    if (given->suite)
        return hl_bench_suite(given, err);
    const hl_executor *executor = &given->executor;
    if (executor->kind || executor->shard.count || executor->merge || executor->fresh ||
        executor->jobs || executor->folder || executor->time_limit_ns || executor->partition ||
        executor->constraint || executor->exclusive || executor->sbatch_flags || executor->worker)
        return hl_fail(err, HL_ERR_USAGE,
                       "--executor, --shard, --jobs and their like need --suite");
    console->interactive &= plan->output != HL_OUTPUT_INHERIT;
    plan->observer = &console->observer;
    hl_revisions revisions = {{given->revisions.at[0], given->revisions.at[1]},
                              given->build,
                              plan->shell ? plan->shell : "/bin/sh",
                              plan->output == HL_OUTPUT_INHERIT,
                              plan->observer};
    hl_subjects subjects = {0};
    hl_sink *exports[HL_EXPORTS] = {0};
    HL_AUTO(hl_bench_result) result = {0};
    HL_AUTO(hl_explanations) explanations = {0};
    plan->explanations = given->explain ? &explanations : NULL;

    bool ok = choose_subjects(given, &subjects, err) && choose_rounds(given, err) &&
              open_outputs(given, subjects, exports, err);
    hl_interrupts_catch();
    ok = ok && measure(plan, subjects, &revisions, &result, err);
    hl_revisions_remove(&revisions);
    hl_interrupts_release();
    hl_console_settle(console);
    if (ok && plan->harness)
        ok = hl_bench_harness_write(given, &result, &revisions, exports[HL_SAVE], err);
    else if (ok)
        write_outputs(given, &result, &revisions, exports);
    ok = close_outputs(given, exports, ok, err);
    if (ok && !plan->harness)
        hl_bench_warn(&result, plan->observer);
    ok = ok && hl_gate_conclude(&given->gate, console, err) && check_timeouts(plan, &result, err);

    hl_harness_rounds_free(&figures);
    hl_gate_free(&given->gate);
    hl_arena_free(&revisions.arena);
    return ok;
}

const hl_command hl_command_bench = {
    .name = "bench",
    .usage = "[FLAGS] COMMAND... | --suite FILE",
    .summary = "Time commands against the first, and say whether they really differ",
    .description = "Runs the commands in rounds of random order, until each is known to be slower "
                   "than the first,\n"
                   "faster or the same, or the time runs out. Every verdict has a 95% interval. "
                   "hyperfine's flags\n"
                   "work too. Ctrl-C reports what was measured.",
    .examples = "  hotlap bench 'sleep 0.01' 'sleep 0.02'\n"
                "  hotlap bench -N --max-time 1 -L level 1,9 'gzip -{level} -c profile.txt'\n"
                "  hotlap bench --runs 10 --check-output --save timed.json 'seq 9' 'seq 1 9'\n",
    .groups = hl_bench_flags,
    .size = sizeof(hl_bench_arguments),
    .defaults = &(const hl_bench_arguments){.executor = HL_EXECUTOR_DEFAULTS,
                                            .gate.options.limit = NAN,
                                            .plan = {.question = {HL_WALL, NAN, NAN},
                                                     .shell = "/bin/sh",
                                                     .nice_to_have =
                                                         1U << HL_INSTRUCTIONS | 1U << HL_CYCLES}},
    .run = run,
};
