/* What `show` says of benchmark results. */
#include "present/summary.h"

#include "analyze/runs/series.h"
#include "present/doubt_list.h"

/* A benchmark that varies by more than this cannot show the changes that people look for. */
#define NOISY 0.1

typedef struct {
    size_t lone, noisy;
} doubts;

/* The heading for the medians, which some harnesses do not save. */
static const char *statistic_of(const hl_run_table *table)
{
    hl_str shared = HL_S("");
    for (size_t i = 0; i < table->all.len; i++) {
        const hl_run_series *series = &table->all.at[i];
        hl_str own =
            hl_measurement_label(table->runs, series->measurements[0], HL_S(HL_STATISTIC_LABEL));
        own = own.len && series->count == 1 ? own : HL_S("median");
        shared = i == 0 || hl_str_eq(shared, own) ? own : HL_S("estimate");
    }
    return shared.len ? shared.ptr : "median";
}

static doubts add_benchmarks(hl_document *document, const hl_run_table *runs)
{
    hl_style style = hl_style_of_unit(runs->unit);
    bool in_seconds = style == HL_AS_SECONDS;
    const hl_column columns[] = {
        {"name", "benchmark"},
        {NULL, "in"},
        {"scope"},
        {"variant"},
        {"n", "measurements", HL_AS_NUMBER},
        {in_seconds ? "median_s" : "median", statistic_of(runs), style},
        {in_seconds ? "mean_s" : "mean", NULL, style},
        {in_seconds ? "min_s" : "min", "min", style},
        {in_seconds ? "max_s" : "max", "max", style},
        {"variation", "varies by", HL_AS_PERCENT},
    };
    hl_table *table = hl_document_table(document, "benchmarks", columns, HL_COUNT(columns));
    doubts found = {0};
    HL_EACH (const hl_run_series, series, runs->all) {
        hl_series_spread spread = hl_series_spread_of(series);
        hl_table_add_row(table, (hl_value[]){
                                    hl_text(series->name),
                                    series->name_recurs ? hl_text(series->scope) : HL_NULL,
                                    hl_text_or_null(series->scope),
                                    hl_text_or_null(series->variant),
                                    hl_count(spread.observations),
                                    hl_real(spread.median),
                                    hl_real(spread.mean),
                                    hl_real(spread.min),
                                    hl_real(spread.max),
                                    hl_real(spread.variation),
                                });
        found.lone += spread.observations == 1 && !hl_series_metric(series)->is_exact;
        found.noisy += spread.variation > NOISY;
    }
    return found;
}

static void say_other_metrics(hl_document *document, const hl_run_table *table)
{
    HL_AUTO(hl_buf) names = {0};
    for (size_t i = 0; i < table->runs->metrics.len; i++) {
        hl_str name = hl_runs_text(table->runs, table->runs->metrics.at[i].name);
        if (!hl_str_eq(name, table->metric))
            hl_buf_printf(&names, "%s%s", names.len ? ", " : "", name.ptr);
    }
    if (names.len)
        hl_say(document, "--metric also takes: %s.", names.ptr);
}

static void add_failures(hl_document *document, const hl_run_table *runs)
{
    if (runs->failed.len)
        hl_say_heading(document, "Runs that failed");
    hl_table *table = hl_add_table(document, "failures");
    for (size_t i = 0; i < runs->failed.len; i++) {
        hl_failed_runs one = runs->failed.at[i];
        HL_ADD_ROW(table, {"name", hl_text_or_null(one.name)},
                   {NULL, hl_text(one.name.len ? one.name : HL_S("(not named)")), "benchmark"},
                   {"runs", hl_count(one.count), "failed runs", HL_AS_NUMBER},
                   {"timed", hl_bool(one.timed)},
                   {NULL, hl_text_of(one.timed ? "counted" : "left out"), "their times are"});
    }
}

static void summarise(hl_document *document, const hl_subject *subject, const hl_run_table *table)
{
    size_t count = table->all.len;
    hl_document_field(document, "format", hl_text(hl_str_of(subject->capture->format)));
    hl_document_field(document, "kind", hl_text(HL_S("runs")));
    hl_document_field(document, "metric", hl_text(table->metric));
    hl_document_field(document, "unit", hl_text(table->unit));
    hl_say_heading(document, "%s: %s results, %s of %zu benchmark%s", subject->title.ptr,
                   subject->capture->format, table->metric.ptr, count, hl_plural(count));
    doubts found = add_benchmarks(document, table);
    say_other_metrics(document, table);
    add_failures(document, table);
    if (found.lone || found.noisy)
        hl_say_heading(document, "Take care");
    if (found.lone)
        hl_say_item(document, "%zu of %zu ran only once, which says nothing of noise. Repeat them.",
                    found.lone, count);
    if (found.noisy)
        hl_say_item(document,
                    "%zu of %zu varied by more than %.0f%%, which hides small changes. Give them "
                    "longer runs, or a quieter machine.",
                    found.noisy, count, 100 * NOISY);
    hl_add_doubts(document, subject->capture, NULL);
    if (!subject->files.len)
        return;
    hl_say_heading(document, "Next");
    hl_say_command(document, "hotlap diff %s --vs NEW", subject->files.ptr);
}

bool hl_summarise_runs(hl_document *document, const hl_subject *subject,
                       const hl_view_options *options, hl_error *err)
{
    HL_AUTO(hl_run_table) table = {0};
    bool ok = hl_run_table_build(subject->capture->runs, options, &table, err);
    if (ok)
        summarise(document, subject, &table);
    return ok;
}
