/* What `bench --harness --save` writes: every round's figures, for read/results/hotlap_bench.c. */
#include "present/runs/bench_report.h"

static hl_value values_of(hl_document *document, const hl_runs *runs, const hl_measurement *one)
{
    hl_table *table = hl_table_new(document);
    for (uint32_t i = 0; i < one->value_count; i++) {
        hl_run_value value = runs->values.at[one->first_value + i];
        const hl_run_metric *metric = &runs->metrics.at[value.metric];
        HL_ADD_ROW(table, {"metric", hl_text(hl_runs_text(runs, metric->name))},
                   {"unit", hl_text(hl_runs_text(runs, metric->unit))},
                   {"more_is_better", hl_bool(metric->more_is_better)},
                   {"exact", hl_bool(metric->is_exact)},
                   {"value", hl_real(hl_run_value_of(runs, value))});
    }
    return hl_nested(HL_VALUE_ROWS, table);
}

void hl_report_harness_figures(hl_document *document, const hl_bench_result *result,
                               const hl_capture *sides, const char *const *labels)
{
    hl_report_bench_format(document);
    hl_document_field(document, "error_rate", hl_real(result->error_rate));
    hl_table *commands = hl_add_table(document, "commands");
    /* Before the figures, so that a file that is cut short still has them. */
    hl_table *failures = hl_add_table(document, "failures");
    hl_table *figures = hl_add_table(document, "figures");
    for (size_t side = 0; side < result->count; side++) {
        const hl_runs *runs = sides[side].runs;
        HL_ADD_ROW(commands, {"label", hl_text_of(labels[side])});
        HL_EACH (const hl_run_failure, one, runs->failures)
            HL_ADD_ROW(failures, {"index", hl_count(side)},
                       {"benchmark", hl_text(hl_runs_text(runs, one->run.benchmark))},
                       {"timed", hl_bool(one->timed)});
        HL_EACH (const hl_measurement, one, runs->measurements) {
            hl_str round = hl_measurement_label(runs, one, HL_S(HL_ROUND_LABEL));
            HL_ADD_ROW(figures, {"index", hl_count(side)},
                       {"benchmark", hl_text(hl_runs_text(runs, one->benchmark))},
                       {"scope", hl_text(hl_runs_text(runs, one->scope))},
                       {"round", hl_count(strtoull(round.ptr, NULL, 10))},
                       {"values", values_of(document, runs, one)});
        }
    }
}
