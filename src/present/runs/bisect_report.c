#include "present/runs/bisect_report.h"

#include <math.h>

#include "analyze/bisect/touched.h"
#include "present/diff_report.h"
#include "present/runs/bench_report.h"

enum { MOST_FUNCTIONS = 10, FUNCTIONS_WITHOUT_FINDING = 3 };

static const char *const verdicts[] = {"inconclusive", "same", "found"};

static const char *spell(hl_document *document, hl_change change)
{
    return isinf(change.change)
               ? "up from 0"
               : hl_spell_change(document, change, fabs(change.change) < 0.01 ? 2 : 1);
}

/* The rows that moved the culprit's way by 1% of its difference, largest first: the significant
 * ones, or failing that a few. Returns how many. */
static size_t choose_functions(const hl_diff *diff, double change, const hl_diff_row **out)
{
    double least = fabs(diff->totals[HL_NEW_SIDE] - diff->totals[HL_BASE]) / 100;
    size_t count = 0;
    for (int pass = 0; pass < 2 && !count; pass++) {
        size_t most = pass ? FUNCTIONS_WITHOUT_FINDING : MOST_FUNCTIONS;
        HL_EACH (const hl_diff_row, row, diff->rows)
            if (count < most && hl_diff_delta(row) * copysign(1, change) > least &&
                (pass || row->significant))
                out[count++] = row;
    }
    return count;
}

static hl_value functions_for_programs(hl_document *document, const hl_range_details *details,
                                       double change)
{
    const hl_explanation *explanation = &details->explanation;
    const hl_diff_row *rows[MOST_FUNCTIONS];
    size_t count = choose_functions(&explanation->diff, change, rows);
    hl_table *table = hl_table_new(document);
    for (size_t i = 0; i < count; i++)
        HL_ADD_ROW(table, {"name", hl_text(rows[i]->name)},
                   {"delta", hl_real(hl_diff_delta(rows[i]) / explanation->runs)},
                   {"unit", hl_text(explanation->diff.unit)},
                   {"significant", hl_bool(rows[i]->significant)},
                   {"touched", hl_bool(hl_is_touched(&details->touched, rows[i]->name))});
    return hl_nested(HL_VALUE_ROWS, table);
}

static void say_functions(hl_document *document, const hl_range_details *details, double change)
{
    const hl_explanation *explanation = &details->explanation;
    const hl_diff_row *rows[MOST_FUNCTIONS];
    size_t count = choose_functions(&explanation->diff, change, rows);
    size_t touched = hl_strings_count(&details->touched);
    bool is_marked = HL_ANY(i, count, hl_is_touched(&details->touched, rows[i]->name));
    if (!is_marked && touched > 1)
        hl_say_item(document, "It edited %s%s.",
                    hl_strings_list(&details->touched, HL_MIN(touched, MOST_FUNCTIONS + 1),
                                    &document->arena)
                        .ptr,
                    touched > MOST_FUNCTIONS + 1 ? " and more" : "");
    if (!count)
        return;
    hl_say(document, "%s%s, in %s:",
           rows[0]->significant ? "These functions account for it"
                                : "No function stands out from the noise; these moved most",
           explanation->waiting ? ", by their waiting" : "", hl_explanation_basis(explanation));
    hl_table *table = hl_add_table(document, NULL);
    for (size_t i = 0; i < count; i++) {
        double delta = hl_diff_delta(rows[i]) / explanation->runs;
        HL_ADD_ROW(
            table,
            {NULL,
             hl_text(hl_describe_diff_weight(&document->arena, &explanation->diff, delta, true)),
             "change", HL_AS_NUMBER},
            {NULL, hl_text_of(hl_is_touched(&details->touched, rows[i]->name) ? "yes" : "no"),
             "edited by the commit"},
            {NULL, hl_text(rows[i]->name), "function"});
    }
}

static const char *spell_share(hl_document *document, hl_change share)
{
    if (share.low == share.high)
        return hl_cstr_printf(&document->arena, "%.0f%%", 100 * share.change);
    return hl_cstr_printf(&document->arena, "%.0f%% (%.0f%% to %.0f%%)", 100 * share.change,
                          100 * share.low, 100 * share.high);
}

static void say_culprit(hl_document *document, const hl_bisect_range *range,
                        const hl_range_details *details)
{
    hl_say_heading(document, "%.12s %s", details->to, details->subject);
    hl_say_item(document, "Against its parent %.12s, timed afresh: %s.", details->from,
                spell(document, range->change));
    hl_say_item(document, "That is %s of the whole change.", spell_share(document, range->share));
    if (details->is_merge)
        hl_say_item(document,
                    "It is a merge, and the change was not found in the merged branch alone.");
    say_functions(document, details, range->change.change);
}

static const char *describe_reason(hl_document *document, const hl_bisect_findings *findings,
                                   const hl_bisect_range *range, double trial_seconds)
{
    if (range->kind == HL_RANGE_UNFINISHED)
        return findings->kept_in ? "The search was interrupted; the same command resumes it."
                                 : "The search was interrupted.";
    if (range->kind == HL_RANGE_UNTESTABLE)
        return "The commits that could narrow it down do not build or run. Make --build and the "
               "command work for them, and search again.";
    if (range->kind == HL_RANGE_GRADUAL)
        return "The change is gradual, so no one commit is to blame. `hotlap bench --git FROM TO "
               "--explain` names the functions that changed over the range.";
    if (isnan(findings->search.whole.change))
        return "The two revisions have no benchmark in common with a figure of 0 or more. Check "
               "that the benchmarks kept their names.";
    return hl_cstr_printf(&document->arena,
                          "The runs were too noisy to tell more; --max-time %.0f may settle it.",
                          ceil(4 * trial_seconds));
}

static void say_range(hl_document *document, const hl_bisect_findings *findings, size_t index,
                      double trial_seconds)
{
    const hl_bisect_range *range = &findings->search.ranges.at[index];
    const hl_range_details *details = &findings->details[index];
    hl_say_heading(document, "Remaining: %.12s..%.12s, %zu commit%s", details->from, details->to,
                   range->commits, hl_plural(range->commits));
    if (range->commits < findings->commits)
        hl_say_item(document, "Over this range: %s. That is %s of the whole change.",
                    spell(document, range->change), spell_share(document, range->share));
    hl_say_item(document, "%s", describe_reason(document, findings, range, trial_seconds));
}

static void add_data(hl_document *document, const hl_bisect_findings *findings)
{
    static const char *const reasons[] = {[HL_RANGE_UNFINISHED] = "interrupted",
                                          [HL_RANGE_NOISY] = "noise",
                                          [HL_RANGE_UNTESTABLE] = "untestable",
                                          [HL_RANGE_GRADUAL] = "gradual"};
    static const hl_column of_culprits[] = {{"commit"},         {"parent"},   {"subject"},
                                            {"change"},         {"interval"}, {"share"},
                                            {"share_interval"}, {"functions"}};
    const hl_bisection *search = &findings->search;
    hl_document_field(document, "verdict", hl_text_of(verdicts[search->verdict]));
    hl_document_field(document, "good", hl_text_of(findings->good));
    hl_document_field(document, "bad", hl_text_of(findings->bad));
    hl_document_field(document, "metric", hl_text_of(findings->metric));
    hl_document_field(document, "simulated", hl_bool(findings->is_simulated));
    hl_document_field(document, "benchmark", hl_text_of(findings->benchmark));
    hl_document_field(document, "ends", hl_text_of(hl_verdict_name(search->ends)));
    hl_document_field(document, "change", hl_real(search->whole.change));
    hl_document_field(document, "interval",
                      hl_interval(document, search->whole.low, search->whole.high));
    hl_table *culprits =
        hl_document_table(document, "culprits", of_culprits, HL_COUNT(of_culprits));
    hl_table *remaining = hl_add_table(document, "remaining");
    for (size_t i = 0; i < search->ranges.len; i++) {
        const hl_bisect_range *range = &search->ranges.at[i];
        const hl_range_details *details = &findings->details[i];
        hl_value change = hl_real(range->change.change);
        hl_value interval = hl_interval(document, range->change.low, range->change.high);
        if (range->kind == HL_RANGE_CULPRIT)
            hl_table_add_row(
                culprits,
                (hl_value[]){hl_text_of(details->to), hl_text_of(details->from),
                             hl_text_of(details->subject), change, interval,
                             hl_real(range->share.change),
                             hl_interval(document, range->share.low, range->share.high),
                             functions_for_programs(document, details, range->change.change)});
        else
            HL_ADD_ROW(remaining, {"good", hl_text_of(details->from)},
                       {"bad", hl_text_of(details->to)}, {"commits", hl_count(range->commits)},
                       {"reason", hl_text_of(reasons[range->kind])}, {"change", change},
                       {"interval", interval});
    }
    hl_document_field(document, "builds", hl_count(findings->builds));
    hl_document_field(document, "runs", hl_count(findings->runs));
}

/* A harness's own figures keep their names. */
static const char *prose_of(const hl_bisect_findings *findings)
{
    for (hl_gauge gauge = 0; !findings->benchmark && gauge < HL_GAUGES; gauge++)
        if (strcmp(findings->metric, hl_gauges[gauge].name) == 0)
            return hl_gauges[gauge].prose;
    return findings->metric;
}

static void say_verdict(hl_document *document, const hl_bisect_findings *findings)
{
    const hl_bisection *search = &findings->search;
    hl_arena *arena = &document->arena;
    const char *subject = findings->benchmark ? findings->benchmark : "the command";
    const char *way = hl_verdict_name(search->ends);
    hl_buf culprits = {0};
    for (size_t i = 0; i < search->ranges.len; i++)
        if (search->ranges.at[i].kind == HL_RANGE_CULPRIT)
            hl_buf_printf(&culprits, "%s%.12s", culprits.len ? " and " : "",
                          findings->details[i].to);
    const char *names = hl_str_from_buf(arena, &culprits).ptr;
    if (search->verdict == HL_BISECT_FOUND)
        hl_say_heading(document, "found: %s made %s %s", names, subject, way);
    else if (search->verdict == HL_BISECT_SAME)
        hl_say_heading(document, "same: the two revisions do not differ");
    else if (search->ends == HL_INCONCLUSIVE)
        hl_say_heading(document, "inconclusive: the two revisions may not differ");
    else
        hl_say_heading(document, "inconclusive: %s got %s, but no commit is confirmed", subject,
                       way);
    if (!isnan(search->whole.change))
        hl_say_item(document, "%s%s%s%s: %s over the %zu commit%s of %.12s..%.12s",
                    prose_of(findings), findings->is_simulated ? " (simulated)" : "",
                    findings->benchmark ? " of " : "", findings->benchmark ? subject : "",
                    spell(document, search->whole), findings->commits, hl_plural(findings->commits),
                    findings->good, findings->bad);
    if (search->verdict == HL_BISECT_SAME)
        hl_say_item(document,
                    "Check that the command runs the code that changed, or lower --min-change.");
}

void hl_report_bisection(hl_document *document, const hl_bisect_findings *findings,
                         double trial_seconds)
{
    add_data(document, findings);
    say_verdict(document, findings);
    if (findings->is_simulated)
        hl_say_item(document,
                    "The count is blind to waits, to the kernel's work and to cache misses.");
    for (size_t i = 0; i < findings->search.ranges.len; i++) {
        if (findings->search.ranges.at[i].kind == HL_RANGE_CULPRIT)
            say_culprit(document, &findings->search.ranges.at[i], &findings->details[i]);
        else
            say_range(document, findings, i, trial_seconds);
    }
    hl_say(document,
           "This took %zu build%s and %zu run%s. The figures in brackets are 95%% intervals, "
           "which cover the noise between runs of these builds.",
           findings->builds, hl_plural(findings->builds), findings->runs,
           hl_plural(findings->runs));
}
