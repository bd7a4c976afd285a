/* What `bench --harness --save` writes: every round's figures, for read/results/hotlap_bench.c. */
#include "present/runs/bench_report.h"

static hl_value values_of(hl_document *document, const hl_runs *runs, const hl_measurement *one)
{
    static const hl_column columns[] = {
        {"metric"}, {"unit"}, {"more_is_better"}, {"exact"}, {"value"}};
    hl_table *table = hl_table_new(document, columns, HL_COUNT(columns));
    for (uint32_t i = 0; i < one->value_count; i++) {
        hl_run_value value = runs->values.at[one->first_value + i];
        const hl_run_metric *metric = &runs->metrics.at[value.metric];
        hl_table_add_row(table,
                         (hl_value[]){hl_text(hl_runs_text(runs, metric->name)),
                                      hl_text(hl_runs_text(runs, metric->unit)),
                                      hl_bool(metric->more_is_better), hl_bool(metric->is_exact),
                                      hl_real(hl_run_value_of(runs, value))});
    }
    return hl_nested(HL_VALUE_ROWS, table);
}

void hl_report_harness_figures(hl_document *document, const hl_bench_result *result,
                               const hl_capture *sides, const char *const *labels)
{
    static const hl_column of_commands[] = {{"label"}};
    static const hl_column of_figures[] = {
        {"index"}, {"benchmark"}, {"scope"}, {"round"}, {"values"}};
    static const hl_column of_failures[] = {{"index"}, {"benchmark"}, {"timed"}};
    hl_report_bench_format(document);
    hl_document_field(document, "error_rate", hl_real(result->error_rate));
    hl_table *commands =
        hl_document_table(document, "commands", of_commands, HL_COUNT(of_commands));
    /* Before the figures, so that a file that is cut short still has them. */
    hl_table *failures =
        hl_document_table(document, "failures", of_failures, HL_COUNT(of_failures));
    hl_table *figures = hl_document_table(document, "figures", of_figures, HL_COUNT(of_figures));
    for (size_t side = 0; side < result->count; side++) {
        const hl_runs *runs = sides[side].runs;
        hl_table_add_row(commands, (hl_value[]){hl_text_of(labels[side])});
        HL_EACH (const hl_run_failure, one, runs->failures)
            hl_table_add_row(failures, (hl_value[]){hl_count(side),
                                                    hl_text(hl_runs_text(runs, one->run.benchmark)),
                                                    hl_bool(one->timed)});
        HL_EACH (const hl_measurement, one, runs->measurements) {
            hl_str round = hl_measurement_label(runs, one, HL_S(HL_ROUND_LABEL));
            hl_table_add_row(figures, (hl_value[]){hl_count(side),
                                                   hl_text(hl_runs_text(runs, one->benchmark)),
                                                   hl_text(hl_runs_text(runs, one->scope)),
                                                   hl_count(strtoull(round.ptr, NULL, 10)),
                                                   values_of(document, runs, one)});
        }
    }
}
