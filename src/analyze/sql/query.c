#include "analyze/sql/query.h"

#include "analyze/sql/database.h"

struct hl_sql_query {
    hl_sql_database database;
    sqlite3_stmt *statement;
    const hl_observer *observer;
    hl_sql_cell *cells;
    hl_arena blobs;
};

static const char only_reading[] = "the query may only read, with SELECT or WITH; "
                                   "`hotlap convert -o X.sqlite` makes a database to change";

/* Stops what acts while it is prepared, or counts as read-only though it reaches further. */
static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *view)
{
    (void)schema, (void)view;
    hl_sql_database *database = context;
    if (action == SQLITE_FUNCTION && sqlite3_stricmp(second, "arg") == 0) {
        database->kinds |= HL_SQL_OF_TRACE;
        database->uses |= HL_SQL_USES_ARGS;
    }
    if (action == SQLITE_PRAGMA)
        return sqlite3_stricmp(first, "table_info") == 0 ? SQLITE_OK : SQLITE_DENY;
    return action == SQLITE_ATTACH || action == SQLITE_DETACH ? SQLITE_DENY : SQLITE_OK;
}

static int report_progress(void *context)
{
    hl_progress(((hl_sql_query *)context)->observer, "running the query", 0, 0);
    return 0;
}

static bool open_database(hl_sql_query *query, unsigned kinds, hl_error *err)
{
    enum { STEPS_BETWEEN_REPORTS = 1 << 20 };
    hl_sql_database *database = &query->database;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(":memory:", &database->handle, flags, NULL) != SQLITE_OK ||
        hl_sql_add_tables(database, kinds) != SQLITE_OK ||
        hl_sql_add_functions(database) != SQLITE_OK)
        return hl_fail(err, HL_ERR_SYSTEM, "cannot start SQLite: %s",
                       sqlite3_errmsg(database->handle));
    /* Otherwise sum("durr") is a sum over a text, and quietly 0. */
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_set_authorizer(database->handle, authorize, database);
    sqlite3_progress_handler(database->handle, STEPS_BETWEEN_REPORTS, report_progress, query);
    return true;
}

static bool is_in_name(char c)
{
    return hl_is_alnum(c) || c == '_';
}

static bool mentions(const char *text, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = text; *at; at++)
        if ((at == text || !is_in_name(at[-1])) && sqlite3_strnicmp(at, name, (int)length) == 0 &&
            !is_in_name(at[length]))
            return true;
    return false;
}

static void list_tables(unsigned kinds, hl_buf *out)
{
    const hl_sql_table *table;
    for (size_t i = 0, kind = 0; (table = hl_sql_table_at(kinds, i)); kind = table->kind, i++) {
        if (table->kind != kind && table->kind == HL_SQL_OF_RUNS)
            hl_buf_add_text(out, "; benchmark results have ");
        else if (table->kind != kind)
            hl_buf_printf(out, "; a %s has ", hl_sql_kind_name(table->kind));
        hl_buf_printf(out, "%s%s", table->kind == kind ? ", " : "", table->name);
    }
}

static void list_columns(const char *text, unsigned kinds, hl_buf *out)
{
    const hl_sql_table *table;
    for (size_t i = 0; (table = hl_sql_table_at(kinds, i)); i++) {
        if (!mentions(text, table->name))
            continue;
        hl_buf_printf(out, "; %s has ", table->name);
        for (const hl_sql_column *column = table->columns; column->name; column++)
            hl_buf_printf(out, "%s%s", column->name, column[1].name ? ", " : "");
    }
}

static bool explain_failure(sqlite3 *handle, const char *text, unsigned kinds, hl_error *err)
{
    hl_str cause = hl_str_of(sqlite3_errmsg(handle));
    if (sqlite3_errcode(handle) == SQLITE_AUTH || hl_str_ends(cause, HL_S("may not be modified")))
        return hl_fail(err, HL_ERR_USAGE, only_reading);
    hl_buf help = {0};
    if (hl_str_starts(cause, HL_S("no such table"))) {
        list_tables(kinds, &help);
    } else if (hl_str_starts(cause, HL_S("no such column"))) {
        list_columns(text, kinds, &help);
        hl_buf_add_text(&help, strchr(text, '"') ? "; a text goes in 'single quotes'" : "");
    } else if (hl_str_starts(cause, HL_S("no such function"))) {
        hl_buf_add_text(&help, "; hotlap adds arg, median, percentile and short_name to SQLite's");
    }
    hl_error_set(err, HL_ERR_USAGE, "in the query: %.*s%s", (int)HL_MIN(cause.len, 300), cause.ptr,
                 hl_buf_cstr(&help));
    hl_buf_free(&help);
    return false;
}

static bool prepare(hl_sql_query *query, const char *text, unsigned kinds, hl_error *err)
{
    if (!open_database(query, kinds, err))
        return false;
    sqlite3 *handle = query->database.handle;
    const char *rest;
    if (sqlite3_prepare_v2(handle, text, -1, &query->statement, &rest) != SQLITE_OK)
        return explain_failure(handle, text, kinds, err);
    if (!query->statement)
        return hl_fail(err, HL_ERR_USAGE, "the query is empty");
    if (!sqlite3_stmt_readonly(query->statement) || sqlite3_column_count(query->statement) == 0)
        return hl_fail(err, HL_ERR_USAGE, only_reading);
    if (sqlite3_bind_parameter_count(query->statement))
        return hl_fail(err, HL_ERR_USAGE,
                       "the query has a parameter, such as ? or $name, which nothing fills; write "
                       "the value in its place");
    sqlite3_stmt *second = NULL;
    bool alone = sqlite3_prepare_v2(handle, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return alone || hl_fail(err, HL_ERR_USAGE, "give one statement; WITH can name its steps");
}

bool hl_sql_inspect(const char *text, hl_sql_reach *out, hl_error *err)
{
    hl_sql_query *query = HL_NEW(hl_sql_query, 1);
    bool ok = prepare(query, text, HL_SQL_OF_TRACE | HL_SQL_OF_PROFILE | HL_SQL_OF_RUNS, err);
    *out = (hl_sql_reach){query->database.kinds, query->database.uses};
    hl_sql_end(query);
    return ok;
}

bool hl_sql_start(const char *text, hl_sql_model *model, const hl_observer *observer,
                  hl_sql_query **out, hl_error *err)
{
    hl_sql_query *query = HL_NEW(hl_sql_query, 1);
    query->database.model = model;
    query->observer = observer;
    bool ok = prepare(query, text, hl_sql_kind_of(model->capture), err);
    if (ok && !model->trace && (query->database.kinds & HL_SQL_OF_TRACE))
        ok = hl_fail(err, HL_ERR_USAGE, "arg() is for the spans of a trace, and this is %s",
                     model->runs ? "a file of benchmark results" : "a profile");
    if (!ok) {
        hl_sql_end(query);
        return false;
    }
    if (query->database.weighs && !query->database.names_metric && model->metric == HL_NONE &&
        model->profile->metrics.len > 1)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "`samples` holds %zu metrics, whose weights do not add up; choose one with "
                  "--metric, or group by the column `metric`",
                  model->profile->metrics.len);
    query->cells = HL_NEW(hl_sql_cell, hl_sql_column_count(query));
    *out = query;
    return true;
}

void hl_sql_end(hl_sql_query *query)
{
    sqlite3_finalize(query->statement);
    sqlite3_close(query->database.handle);
    hl_sql_row_free(&query->database.scratch);
    hl_arena_free(&query->blobs);
    free(query->cells);
    free(query);
}

size_t hl_sql_column_count(const hl_sql_query *query)
{
    return (size_t)sqlite3_column_count(query->statement);
}

const char *hl_sql_column_name(const hl_sql_query *query, size_t column)
{
    const char *name = sqlite3_column_name(query->statement, (int)column);
    if (!name)
        hl_mem_exhausted();
    return name;
}

static hl_str hexadecimal(hl_arena *arena, hl_str bytes)
{
    char *digits = HL_ARENA_NEW(arena, char, 2 * bytes.len + 1);
    for (size_t i = 0; i < 2 * bytes.len; i++)
        digits[i] = "0123456789ABCDEF"[(unsigned char)bytes.ptr[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return (hl_str){digits, 2 * bytes.len};
}

bool hl_sql_next(hl_sql_query *query, const hl_sql_cell **cells, hl_error *err)
{
    int status = sqlite3_step(query->statement);
    *cells = status == SQLITE_ROW ? query->cells : NULL;
    if (status == SQLITE_NOMEM)
        hl_mem_exhausted();
    if (status != SQLITE_ROW)
        return status == SQLITE_DONE || hl_fail(err, HL_ERR_INPUT, "the query failed: %s",
                                                sqlite3_errmsg(query->database.handle));
    hl_arena_free(&query->blobs);
    for (size_t i = 0, count = hl_sql_column_count(query); i < count; i++) {
        sqlite3_value *value = sqlite3_column_value(query->statement, (int)i);
        bool is_blob = sqlite3_value_type(value) == SQLITE_BLOB;
        query->cells[i] = hl_sql_cell_of(value);
        if (is_blob)
            query->cells[i].text = hexadecimal(&query->blobs, query->cells[i].text);
    }
    return true;
}
