/* `hotlap bench --harness`: its usage, and its report, which is `diff`'s. */
#include "cli/commands/bench.h"
#include "present/diff_report.h"
#include "present/gate_report.h"
#include "present/page/page.h"
#include "present/runs/bench_report.h"
#include "present/summary.h"

bool hl_bench_harness_check_usage(const hl_bench_arguments *given, size_t commands, hl_error *err)
{
    if (commands > (given->revisions.len ? 1U : 2U))
        return hl_fail(err, HL_ERR_USAGE,
                       "--harness compares two sides: give two commands, or one with --git");
    bool exports = false;
    for (hl_export i = 0; i < HL_EXPORTS; i++)
        exports |= i != HL_SAVE && given->exports[i];
    const hl_bench_plan *plan = &given->plan;
    if (exports || plan->check_output || plan->counters || plan->output == HL_OUTPUT_FILE)
        return hl_fail(err, HL_ERR_USAGE,
                       "--export-*, --check-output, --counters and --output FILE do not go with "
                       "--harness; --save FILE keeps its figures");
    return true;
}

static bool write_one_side(hl_bench_arguments *given, const hl_bench_result *result,
                           hl_document *document, hl_error *err)
{
    const hl_harness_rounds *rounds = given->plan.harness;
    hl_subject subject = {rounds->sides, hl_str_of(result->subjects->label)};
    if (!hl_summarise_runs(document, &subject, &rounds->view, err))
        return false;
    hl_report_harness_rounds(document, result, NULL);
    if (hl_job_syntax(&given->job) == HL_SYNTAX_HTML)
        hl_bench_begin_page(given, result);
    return hl_job_write(&given->job, true, err);
}

static void write_page(hl_bench_arguments *given, const hl_bench_result *result,
                       const hl_diff *diff, const hl_document *method)
{
    hl_job *job = &given->job;
    const hl_harness_rounds *rounds = given->plan.harness;
    hl_diff_input inputs[] = {{&rounds->sides[0], result->subjects[0].label},
                              {&rounds->sides[1], result->subjects[1].label}};
    hl_bench_begin_page(given, result);
    hl_html_add_diff(job->sink, diff, &given->gate, SIZE_MAX);
    hl_html_add_document(job->sink, "bench", method);
    hl_html_add_runs(job->sink, inputs, HL_SIDES, &rounds->view);
}

static bool write_comparison(hl_bench_arguments *given, const hl_bench_result *result,
                             const hl_revisions *revisions, hl_document *document, hl_error *err)
{
    HL_AUTO(hl_diff) diff = {0};
    bool ok = hl_harness_compare(given->plan.harness, result, &given->gate, &diff, err);
    bool is_page = hl_job_syntax(&given->job) == HL_SYNTAX_HTML;
    if (ok && !is_page) {
        hl_report_gate(document, &given->gate);
        hl_report_diff(document, &diff, &given->gate, SIZE_MAX);
    }
    if (ok) {
        hl_report_harness_rounds(document, result, &diff);
        hl_bench_report_trees(document, revisions);
        if (given->explain)
            hl_report_explanations(document, result, given->plan.explanations);
    }
    if (ok && is_page)
        write_page(given, result, &diff, document);
    else if (ok)
        ok = hl_job_write(&given->job, false, err);
    return ok;
}

bool hl_bench_harness_write(hl_bench_arguments *given, const hl_bench_result *result,
                            const hl_revisions *revisions, hl_sink *save, hl_error *err)
{
    if (save) {
        /* The revisions run one command, so their names are enough if they differ. */
        const hl_timed_tree *trees = revisions->trees;
        bool by_tree = revisions->names[0] && strcmp(trees[0].name, trees[1].name) != 0;
        const char *labels[HL_SIDES] = {0};
        for (size_t side = 0; side < result->count; side++)
            labels[side] = by_tree ? trees[side].name : result->subjects[side].label;
        HL_AUTO(hl_document) saved = {0};
        hl_report_harness_figures(&saved, result, given->plan.harness->sides, labels);
        hl_bench_report_trees(&saved, revisions);
        hl_write_json(&saved, save);
    }
    hl_document *answer = &given->job.answer;
    return result->count == 1 ? write_one_side(given, result, answer, err)
                              : write_comparison(given, result, revisions, answer, err);
}
