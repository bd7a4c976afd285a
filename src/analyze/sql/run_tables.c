/* The tables of benchmark results. An item of each is a measurement. */
#include <math.h>

#include "analyze/sql/schema.h"

enum { ID, BENCHMARK, VARIANT, SCOPE, OBSERVATIONS, METRIC, UNIT, VALUE, KEY };

static size_t count_runs(const hl_sql_model *model)
{
    return model->runs->measurements.len;
}

static const hl_measurement *run_of(const hl_sql_row *row)
{
    return &row->model->runs->measurements.at[row->item];
}

static size_t load_run(hl_sql_row *row)
{
    return row->model->wanted_runs[row->item];
}

static size_t load_values(hl_sql_row *row)
{
    return load_run(row) ? run_of(row)->value_count : 0;
}

static size_t load_labels(hl_sql_row *row)
{
    return load_run(row) ? run_of(row)->label_count : 0;
}

static hl_sql_cell text_of(const hl_sql_row *row, uint32_t id)
{
    return hl_sql_text_or_null(hl_runs_text(row->model->runs, id));
}

static hl_sql_cell cell_of(const hl_sql_row *row, int field, uint32_t metric_id, double value)
{
    const hl_measurement *run = run_of(row);
    const hl_run_metric *metric = &row->model->runs->metrics.at[metric_id];
    switch (field) {
    case ID:
        return hl_sql_integer((int64_t)row->item);
    case BENCHMARK:
        return text_of(row, run->benchmark);
    case VARIANT:
        return text_of(row, run->variant);
    case SCOPE:
        return text_of(row, run->scope);
    case OBSERVATIONS:
        return hl_sql_integer(HL_MAX(run->stands_for, 1));
    case METRIC:
        return text_of(row, metric->name);
    case UNIT:
        return text_of(row, metric->unit);
    default:
        return isnan(value) ? HL_SQL_NOTHING : hl_sql_real(value);
    }
}

static hl_sql_cell run_cell(hl_sql_row *row, int field)
{
    uint32_t metric = row->model->metric;
    return cell_of(row, field, metric, hl_measurement_value(row->model->runs, run_of(row), metric));
}

static hl_sql_cell value_cell(hl_sql_row *row, int field)
{
    hl_run_value value = row->model->runs->values.at[run_of(row)->first_value + row->part];
    return cell_of(row, field, value.metric, hl_run_value_of(row->model->runs, value));
}

static hl_sql_cell label_cell(hl_sql_row *row, int field)
{
    hl_run_label label = row->model->runs->labels.at[run_of(row)->first_label + row->part];
    return field == ID ? hl_sql_integer((int64_t)row->item)
                       : text_of(row, field == KEY ? label.key : label.text);
}

static const hl_sql_column run_columns[] = {
    {"id", HL_SQL_INTEGER, ID, "unique, in the order of the input", HL_SQL_ITEM},
    {"benchmark", HL_SQL_TEXT, BENCHMARK, "its name, or the command"},
    {"variant", HL_SQL_TEXT, VARIANT, "the configuration, if the file has several"},
    {"scope", HL_SQL_TEXT, SCOPE, "Go's package or JMH's mode"},
    {"metric", HL_SQL_TEXT, METRIC, "time, unless --metric names another"},
    {"value", HL_SQL_REAL, VALUE, "of that metric, for one run or operation"},
    {"unit", HL_SQL_TEXT, UNIT, "s for times"},
    {"observations", HL_SQL_INTEGER, OBSERVATIONS, "1, or how many a summary's median stands for"},
    {0},
};

static const hl_sql_column value_columns[] = {
    {"run_id", HL_SQL_INTEGER, ID, "runs.id", HL_SQL_ITEM},
    {"benchmark", HL_SQL_TEXT, BENCHMARK, "that run's"},
    {"metric", HL_SQL_TEXT, METRIC, "such as time, cpu or B/op"},
    {"value", HL_SQL_REAL, VALUE, "for one run or operation"},
    {"unit", HL_SQL_TEXT, UNIT, "s for times"},
    {0},
};

static const hl_sql_column label_columns[] = {
    {"run_id", HL_SQL_INTEGER, ID, "runs.id", HL_SQL_ITEM},
    {"key", HL_SQL_TEXT, KEY, "such as round or fork"},
    {"value", HL_SQL_TEXT, VALUE, "as text"},
    {0},
};

const hl_sql_table hl_sql_run_tables[] = {
    {"runs", HL_SQL_OF_RUNS, "one measurement of a benchmark", run_columns, count_runs, load_run,
     run_cell},
    {"run_values", HL_SQL_OF_RUNS, "one metric of a measurement", value_columns, count_runs,
     load_values, value_cell},
    {"run_labels", HL_SQL_OF_RUNS, "one fact about a measurement", label_columns, count_runs,
     load_labels, label_cell},
    {0},
};
