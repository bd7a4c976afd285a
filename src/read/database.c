#include "read/database.h"

static void note_failure(hl_database *db)
{
    if (!db->failed)
        hl_error_set(&db->failure, HL_ERR_INPUT, "SQLite cannot read it (%s); %s",
                     sqlite3_errmsg(db->handle), db->cure);
    db->failed = true;
}

/* With a null `column`, whether the table is there. A view, which could run any query, is not. */
static bool has_column(hl_database *db, const char *table, const char *column)
{
    int status = sqlite3_table_column_metadata(db->handle, NULL, table, column, NULL, NULL, NULL,
                                               NULL, NULL);
    if (status != SQLITE_OK && status != SQLITE_ERROR)
        note_failure(db);
    return status == SQLITE_OK;
}

sqlite3_stmt *hl_database_select(hl_database *db, const char *table, const char *columns,
                                 const char *clauses)
{
    if (!hl_database_has_table(db, table))
        return NULL;
    HL_AUTO(hl_buf) sql = {0};
    HL_AUTO(hl_buf) name = {0};
    hl_str rest = hl_str_of(columns);
    hl_str column;
    while (hl_str_split(&rest, ',', &column)) {
        bool optional = hl_str_take_end(&column, HL_S("?"));
        hl_buf_set(&name, hl_str_trim(column));
        hl_buf_add_text(&sql, sql.len ? ", " : "SELECT ");
        if (optional && !has_column(db, table, hl_buf_cstr(&name)))
            hl_buf_add_text(&sql, "NULL");
        else
            hl_buf_printf(&sql, "[%s].[%s]", table, hl_buf_cstr(&name));
    }
    hl_buf_printf(&sql, " FROM [%s] %s", table, clauses);
    sqlite3_stmt *query = NULL;
    if (sqlite3_prepare_v2(db->handle, hl_buf_cstr(&sql), -1, &query, NULL) != SQLITE_OK)
        note_failure(db);
    return query;
}

bool hl_database_next(hl_database *db, sqlite3_stmt **query)
{
    int status = *query && !db->failed ? sqlite3_step(*query) : SQLITE_DONE;
    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        note_failure(db);
    sqlite3_finalize(*query);
    *query = NULL;
    return false;
}

bool hl_database_check(const hl_database *db, hl_error *err)
{
    if (db->failed)
        *err = db->failure;
    return !db->failed;
}

bool hl_database_has_rows(hl_database *db, const char *table, const char *columns,
                          const char *clauses)
{
    sqlite3_stmt *query = hl_database_select(db, table, columns, clauses);
    bool any = hl_database_next(db, &query);
    sqlite3_finalize(query);
    return any;
}

hl_str hl_database_text(sqlite3_stmt *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query, column);
    return (hl_str){text, (size_t)sqlite3_column_bytes(query, column)};
}

bool hl_database_has_table(hl_database *db, const char *table)
{
    return !db->failed && has_column(db, table, NULL);
}

void hl_database_open(hl_database *db, const char *path, const char *cure)
{
    *db = (hl_database){.cure = cure};
    /* "./" keeps a file called "file:x" or ":memory:" from meaning something else. */
    HL_AUTO(hl_buf) plain = {0};
    hl_buf_printf(&plain, "%s%s", path[0] == '/' ? "" : "./", path);
    if (sqlite3_open_v2(plain.ptr, &db->handle, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK)
        note_failure(db);
}

void hl_database_close(hl_database *db)
{
    sqlite3_close(db->handle);
}
