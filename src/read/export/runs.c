/* The tables of benchmark results. All are read in the order of the runs' ids. */
#include <math.h>

#include "read/export/export.h"
#include "read/results/results.h"

/* A query whose first column is a run's id. It stands at its first row that was not yet taken. */
typedef struct {
    sqlite3_stmt *query;
    bool is_taken;
} cursor;

/* Moves to the next row of the run `id`, if there is one. */
static bool next_of(hl_database *db, cursor *rows, int64_t id)
{
    while (rows->query && (rows->is_taken || sqlite3_column_int64(rows->query, 0) < id)) {
        hl_database_next(db, &rows->query);
        rows->is_taken = false;
    }
    rows->is_taken = rows->query && sqlite3_column_int64(rows->query, 0) == id;
    return rows->is_taken;
}

static uint32_t metric_at(hl_runs *runs, sqlite3_stmt *query, int column)
{
    hl_str name = hl_database_text(query, column);
    hl_str unit = hl_database_text(query, column + 1);
    return hl_runs_metric(runs, name, unit, hl_results_is_rate(name, unit));
}

static void read_details(hl_export_reader *reader, hl_runs *runs)
{
    sqlite3_stmt *query = hl_export_details(reader, HL_DETAIL_RUN_METRIC);
    while (hl_database_next(&reader->db, &query)) {
        hl_str unit = hl_database_text(query, 1);
        hl_str name = hl_str_take_until(&unit, HL_S("\t"));
        int bits = sqlite3_column_int(query, 0);
        uint32_t metric = hl_runs_metric(runs, name, unit, bits & HL_DETAIL_MORE_IS_BETTER);
        runs->metrics.at[metric].is_exact = bits & HL_DETAIL_IS_EXACT;
    }
    query = hl_export_details(reader, HL_DETAIL_FAILURE);
    while (hl_database_next(&reader->db, &query))
        hl_runs_add_failure(runs, hl_database_text(query, 1), HL_S(""),
                            sqlite3_column_int(query, 0));
}

bool hl_export_read_runs(hl_export_reader *reader, hl_error *err)
{
    enum { ID, BENCHMARK, VARIANT, SCOPE, OBSERVATIONS, METRIC };
    const char *in_order = "ORDER BY 1, rowid";
    hl_database *db = &reader->db;
    hl_runs *runs = reader->out->runs = HL_NEW(hl_runs, 1);
    read_details(reader, runs);
    cursor values = {hl_database_select(db, "run_values", "run_id, value, metric, unit", in_order),
                     true};
    cursor labels = {hl_database_select(db, "run_labels", "run_id, key, value", in_order), true};
    cursor variations = {hl_export_details(reader, HL_DETAIL_VARIATION), true};
    sqlite3_stmt *query = hl_database_select(
        db, "runs", "id, benchmark, variant, scope, observations, metric, unit", "ORDER BY 1");
    while (hl_database_next(db, &query)) {
        int64_t id = sqlite3_column_int64(query, ID);
        metric_at(runs, query, METRIC); /* Without details, this is the default. */
        hl_runs_add(runs, hl_database_text(query, BENCHMARK), hl_database_text(query, VARIANT));
        hl_runs_set_scope(runs, hl_database_text(query, SCOPE));
        hl_runs_set_summary(
            runs, sqlite3_column_double(query, OBSERVATIONS),
            next_of(db, &variations, id) ? sqlite3_column_double(variations.query, 1) : NAN);
        while (next_of(db, &values, id))
            if (!hl_database_is_null(values.query, 1))
                hl_runs_add_value(runs, metric_at(runs, values.query, 2),
                                  sqlite3_column_double(values.query, 1));
        while (next_of(db, &labels, id))
            hl_runs_add_label(runs, hl_database_text(labels.query, 1),
                              hl_database_text(labels.query, 2));
    }
    sqlite3_finalize(values.query);
    sqlite3_finalize(labels.query);
    sqlite3_finalize(variations.query);
    return runs->measurements.len || hl_fail(err, HL_ERR_INPUT, "its table runs is empty");
}
