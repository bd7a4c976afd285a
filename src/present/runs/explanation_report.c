#include "present/runs/bench_report.h"

#include <math.h>

#include "present/diff_report.h"

enum { MOST_ROWS = 10, ROWS_WITHOUT_FINDING = 3 };
/* A wait is several frames of the C library below the function that asked for it. */
enum { PATH_FRAMES = 6 };

static double for_one_run(const hl_explanation *explanation, double weight)
{
    return weight / explanation->runs;
}

static double gap_of(const hl_diff *diff)
{
    return diff->totals[HL_NEW_SIDE] - diff->totals[HL_BASE];
}

static hl_value rows_for_programs(hl_document *document, const hl_explanation *explanation,
                                  const hl_diff *diff)
{
    hl_table *table = hl_table_new(document);
    for (size_t i = 0; i < diff->rows.len; i++) {
        const hl_diff_row *row = &diff->rows.at[i];
        if (i >= MOST_ROWS && !row->significant)
            continue;
        HL_ADD_ROW(table, {"name", hl_text(row->name)},
                   {"base", hl_real(for_one_run(explanation, row->sides[HL_BASE].value))},
                   {"new", hl_real(for_one_run(explanation, row->sides[HL_NEW_SIDE].value))},
                   {"delta", hl_real(for_one_run(explanation, hl_diff_delta(row)))},
                   {"significant", hl_bool(row->significant)});
    }
    return hl_nested(HL_VALUE_ROWS, table);
}

static hl_str describe(hl_document *document, const hl_explanation *explanation, double weight,
                       bool with_sign)
{
    return hl_describe_diff_weight(&document->arena, &explanation->diff,
                                   for_one_run(explanation, weight), with_sign);
}

/* The significant rows, or failing that the largest. */
static void add_rows_for_people(hl_document *document, const hl_explanation *explanation,
                                const hl_diff *diff)
{
    bool has_gap = !explanation->benchmark.len || explanation->is_per_iteration;
    size_t findings = hl_count_significant(&diff->rows, 0);
    size_t most = findings ? MOST_ROWS : ROWS_WITHOUT_FINDING;
    hl_table *table = hl_add_table(document, NULL);
    for (size_t i = 0; i < diff->rows.len && hl_table_rows(table) < most; i++) {
        const hl_diff_row *row = &diff->rows.at[i];
        if (findings && !row->significant)
            continue;
        HL_ADD_ROW(
            table,
            {NULL, hl_text(describe(document, explanation, row->sides[HL_BASE].value, false)),
             "base", HL_AS_NUMBER},
            {NULL, hl_text(describe(document, explanation, row->sides[HL_NEW_SIDE].value, false)),
             "new", HL_AS_NUMBER},
            {NULL, hl_text(describe(document, explanation, hl_diff_delta(row), true)), "delta",
             HL_AS_NUMBER},
            {NULL, hl_real(has_gap ? hl_diff_delta(row) / gap_of(diff) : NAN), "of the difference",
             HL_AS_PERCENT},
            {NULL, hl_text(row->name), diff == &explanation->lines ? "line" : "function"});
    }
    if (findings > most)
        hl_say(document, "%zu more changed; --json lists them.", findings - most);
}

static void say_counts(hl_document *document, const hl_bench_result *result,
                       const hl_explanation *explanation)
{
    const hl_diff *totals = &explanation->diff;
    hl_say(document, "%s instructions, against %s in the base%s. %s",
           describe(document, explanation, totals->totals[HL_NEW_SIDE], false).ptr,
           describe(document, explanation, totals->totals[HL_BASE], false).ptr,
           result->shell.of[HL_INSTRUCTIONS] > 0 ? ", each with its shell" : "",
           hl_bench_is_exact(result) ? "The differences are exact:"
                                     : "That is the last run of each, and others may differ:");
    add_rows_for_people(document, explanation, totals);
    if (explanation->lines.rows.len)
        add_rows_for_people(document, explanation, &explanation->lines);
}

static const char *introduce_rows(const hl_diff *diff)
{
    return hl_count_significant(&diff->rows, 0)
               ? "These functions changed significantly:"
               : "No one function stands out from the noise; these moved most:";
}

static void say_benchmark(hl_document *document, const hl_explanation *explanation)
{
    hl_say_heading(document, "Why %s is %s", explanation->benchmark.ptr,
                   explanation->is_slower ? "slower" : "faster");
    hl_say(document, "CPU time sampled %s%s, in %s. %s",
           explanation->function.len ? "under " : "in the whole harness", explanation->function.ptr,
           hl_explanation_basis(explanation), introduce_rows(&explanation->diff));
    add_rows_for_people(document, explanation, &explanation->diff);
}

static void say_explanation(hl_document *document, const hl_bench_result *result,
                            const hl_explanation *explanation)
{
    const hl_diff *diff = &explanation->diff;
    hl_verdict verdict =
        hl_bench_compare(result, explanation->subject, result->question.metric, NULL).verdict;
    const char *label = result->subjects[explanation->subject].label;
    if (diff->is_of_heap_recordings)
        hl_say_heading(document, "Why %s takes %s memory", label,
                       verdict == HL_SLOWER ? "more" : "less");
    else
        hl_say_heading(document, "Why %s is %s", label, hl_verdict_name(verdict));
    if (explanation->is_counted) {
        say_counts(document, result, explanation);
        return;
    }
    hl_say(document, "%s in one run: %s, against %s in the base (%zu profiles a side). %s",
           explanation->waiting ? "Computing does not account for it. Time spent waiting"
                                : hl_cstr_printf(&document->arena, "Sampled %s", diff->metric.ptr),
           describe(document, explanation, diff->totals[HL_NEW_SIDE], false).ptr,
           describe(document, explanation, diff->totals[HL_BASE], false).ptr,
           diff->captures[HL_BASE], introduce_rows(diff));
    add_rows_for_people(document, explanation, diff);
    if ((gap_of(diff) > 0) != (verdict == HL_SLOWER))
        hl_say(
            document,
            "These profiles are of further runs, and do not show the difference that was timed.");
    for (size_t i = 0; diff->is_of_heap_recordings && i < diff->doubts.list.len; i++)
        hl_say_item(document, "Note that %s; %s.", diff->doubts.list.at[i].doubt.problem.ptr,
                    diff->doubts.list.at[i].doubt.cure.ptr);
    for (size_t i = 0; i < diff->paths.len; i++)
        hl_say_item(document, "%s in %s",
                    describe(document, explanation, hl_diff_delta(&diff->paths.at[i]), true).ptr,
                    hl_shorten_path(&document->arena, diff->paths.at[i].name, PATH_FRAMES).ptr);
}

void hl_report_explanations(hl_document *document, const hl_bench_result *result,
                            const hl_explanations *explanations)
{
    hl_table *table = hl_add_table(document, "explanations");
    HL_EACH (const hl_explanation, explanation, *explanations) {
        const hl_subject_spec *spec = &result->subjects[explanation->subject];
        HL_ADD_ROW(table, {"command", hl_text(hl_str_of(spec->label))},
                   {"base", hl_text(hl_str_of(result->subjects[spec->base].label))},
                   {"metric", hl_text(explanation->diff.metric)},
                   {"unit", hl_text(explanation->diff.unit)},
                   {"rows", rows_for_programs(document, explanation, &explanation->diff)},
                   {"lines", rows_for_programs(document, explanation, &explanation->lines)},
                   {"benchmark", hl_text_or_null(explanation->benchmark)},
                   {"per_iteration", hl_bool(explanation->is_per_iteration)});
        if (explanation->benchmark.len)
            say_benchmark(document, explanation);
        else
            say_explanation(document, result, explanation);
    }
}
