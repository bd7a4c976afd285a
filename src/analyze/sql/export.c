#include "analyze/sql/export.h"

#include "analyze/sql/schema.h"

/* Rises only when a table or column goes or changes its meaning. */
enum { FORMAT_VERSION = 1 };

static bool execute(sqlite3 *handle, hl_buf *statements)
{
    bool ok = sqlite3_exec(handle, hl_buf_cstr(statements), NULL, NULL, NULL) == SQLITE_OK;
    statements->len = 0;
    return ok;
}

static int bind(sqlite3_stmt *insert, int place, hl_sql_cell cell)
{
    if (cell.type == HL_SQL_INTEGER)
        return sqlite3_bind_int64(insert, place, cell.integer);
    if (cell.type == HL_SQL_REAL)
        return sqlite3_bind_double(insert, place, cell.real);
    if (cell.type == HL_SQL_NULL)
        return sqlite3_bind_null(insert, place);
    return sqlite3_bind_text64(insert, place, cell.text.ptr, cell.text.len,
                               SQLITE_TRANSIENT, /* NOLINT(performance-no-int-to-ptr) */
                               SQLITE_UTF8);
}

static bool insert_row(sqlite3_stmt *insert, const hl_sql_table *table, hl_sql_row *row)
{
    for (int i = 0; table->columns[i].name; i++)
        if (bind(insert, i + 1, table->cell(row, table->columns[i].field)) != SQLITE_OK)
            return false;
    return sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
}

static bool fill_table(sqlite3 *handle, const hl_sql_table *table, hl_sql_model *model,
                       const hl_observer *observer)
{
    enum { ITEMS_BETWEEN_REPORTS = 1 << 16 };
    hl_buf text = {0};
    hl_buf_printf(&text, "INSERT INTO %s VALUES (", table->name);
    for (const hl_sql_column *column = table->columns; column->name; column++)
        hl_buf_add_text(&text, column[1].name ? "?, " : "?)");
    sqlite3_stmt *insert = NULL;
    bool ok = sqlite3_prepare_v2(handle, hl_buf_cstr(&text), -1, &insert, NULL) == SQLITE_OK;
    hl_sql_row row = {model};
    for (size_t item = 0, items = table->items(model); ok && item < items; item++) {
        if (item % ITEMS_BETWEEN_REPORTS == 0)
            hl_progress(observer, "writing the tables", 0, 0);
        for (size_t parts = hl_sql_load(table, &row, item); ok && row.part < parts; row.part++)
            ok = insert_row(insert, table, &row);
    }
    hl_sql_row_free(&row);
    sqlite3_finalize(insert);
    hl_buf_free(&text);
    return ok;
}

static void declare_indexes(const hl_sql_table *table, hl_buf *out)
{
    for (const hl_sql_column *column = table->columns; column->name; column++)
        if (column->sharing != HL_SQL_MANY && !hl_sql_is_key(column))
            hl_buf_printf(out, "CREATE INDEX %s_by_%s ON %s (%s);", table->name, column->name,
                          table->name, column->name);
}

bool hl_sql_export(sqlite3 *handle, hl_sql_model *model, const hl_observer *observer)
{
    model->nets = false; /* A stored weight is never negative. */
    hl_buf text = {0};
    hl_buf_printf(&text,
                  "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
                  "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                  HL_SQLITE_APPLICATION_ID, FORMAT_VERSION);
    bool ok = execute(handle, &text);
    unsigned kind = hl_sql_kind_of(model->capture);
    const hl_sql_table *table;
    for (size_t i = 0; ok && (table = hl_sql_table_at(kind, i)); i++) {
        hl_sql_declare(table, true, &text);
        ok = execute(handle, &text) && fill_table(handle, table, model, observer);
        declare_indexes(table, &text);
        ok = ok && execute(handle, &text);
    }
    hl_buf_add_text(&text, "COMMIT");
    ok = ok && hl_sql_export_details(handle, model) && execute(handle, &text);
    hl_buf_free(&text);
    return ok;
}
