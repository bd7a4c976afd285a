#include "read/nsys_db.h"

static void note_failure(hl_nsys_db *db)
{
    if (!db->failed)
        hl_error_set(&db->failure, HL_ERR_INPUT,
                     "SQLite cannot read it (%s); export it again with `nsys export --type sqlite`",
                     sqlite3_errmsg(db->handle));
    db->failed = true;
}

/* With a null `column`, whether the table is there. A view, which could run any query, is not. */
static bool has_column(hl_nsys_db *db, const char *table, const char *column)
{
    int status = sqlite3_table_column_metadata(db->handle, NULL, table, column, NULL, NULL, NULL,
                                               NULL, NULL);
    if (status != SQLITE_OK && status != SQLITE_ERROR)
        note_failure(db);
    return status == SQLITE_OK;
}

sqlite3_stmt *hl_nsys_select(hl_nsys_db *db, const char *table, const char *columns,
                             const char *clauses)
{
    if (db->failed || !has_column(db, table, NULL))
        return NULL;
    hl_buf sql = {0};
    hl_buf name = {0};
    hl_str rest = hl_str_of(columns);
    hl_str column;
    while (hl_str_split(&rest, ',', &column)) {
        bool optional = hl_str_take_end(&column, HL_S("?"));
        name.len = 0;
        hl_buf_add(&name, hl_str_trim(column));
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
    hl_buf_free(&sql);
    hl_buf_free(&name);
    return query;
}

bool hl_nsys_next(hl_nsys_db *db, sqlite3_stmt **query)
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

bool hl_nsys_check(const hl_nsys_db *db, hl_error *err)
{
    if (db->failed)
        *err = db->failure;
    return !db->failed;
}

bool hl_nsys_has_rows(hl_nsys_db *db, const char *table)
{
    sqlite3_stmt *query = hl_nsys_select(db, table, "id?", "LIMIT 1");
    bool any = hl_nsys_next(db, &query);
    sqlite3_finalize(query);
    return any;
}

hl_str hl_nsys_text(sqlite3_stmt *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query, column);
    return (hl_str){text, (size_t)sqlite3_column_bytes(query, column)};
}

static hl_str look_up(const hl_nsys_db *db, const hl_map *ids, int64_t key)
{
    uint32_t id = hl_map_get(ids, (uint64_t)key, 0);
    return hl_strings_get(&db->texts, id == HL_NONE ? 0 : id);
}

hl_str hl_nsys_string(const hl_nsys_db *db, sqlite3_stmt *query, int column)
{
    if (sqlite3_column_type(query, column) == SQLITE_NULL)
        return HL_S("");
    return look_up(db, &db->text_ids, sqlite3_column_int64(query, column));
}

hl_str hl_nsys_thread_name(const hl_nsys_db *db, int64_t global)
{
    return look_up(db, &db->thread_names, global);
}

hl_str hl_nsys_process_name(const hl_nsys_db *db, int64_t global)
{
    return look_up(db, &db->process_names, global - hl_nsys_tid(global));
}

/* The first column is a key, the second a name: as text, or `keyed` into StringIds. */
static void load_names(hl_nsys_db *db, hl_map *ids, sqlite3_stmt *query, bool keyed)
{
    while (hl_nsys_next(db, &query)) {
        hl_str name = keyed ? hl_nsys_string(db, query, 1) : hl_nsys_text(query, 1);
        hl_map_intern(ids, (uint64_t)sqlite3_column_int64(query, 0), 0,
                      hl_strings_intern(&db->texts, name));
    }
}

bool hl_nsys_open(hl_nsys_db *db, const char *path, hl_error *err)
{
    *db = (hl_nsys_db){0};
    /* "./" keeps a file called "file:x" or ":memory:" from meaning something else. */
    hl_buf plain = {0};
    hl_buf_printf(&plain, "%s%s", path[0] == '/' ? "" : "./", path);
    if (sqlite3_open_v2(plain.ptr, &db->handle, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK)
        note_failure(db);
    hl_buf_free(&plain);
    if (!db->failed && !has_column(db, "StringIds", NULL) && !db->failed)
        return hl_fail(err, HL_ERR_INPUT,
                       "this SQLite database has no StringIds table, so it is no Nsight Systems "
                       "export; make one with `nsys export --type sqlite REPORT`");
    load_names(db, &db->text_ids, hl_nsys_select(db, "StringIds", "id, value", ""), false);
    load_names(db, &db->thread_names, hl_nsys_select(db, "ThreadNames", "globalTid?, nameId?", ""),
               true);
    load_names(db, &db->process_names, hl_nsys_select(db, "PROCESSES", "globalPid?, name?", ""),
               false);
    return hl_nsys_check(db, err);
}

void hl_nsys_close(hl_nsys_db *db)
{
    sqlite3_close(db->handle);
    hl_strings_free(&db->texts);
    hl_map_free(&db->text_ids);
    hl_map_free(&db->thread_names);
    hl_map_free(&db->process_names);
}
