#include "read/traces/nsys/db.h"

static hl_str look_up(const hl_nsys_db *db, const hl_map *ids, int64_t key)
{
    uint32_t id = hl_map_get(ids, (uint64_t)key, 0);
    return hl_strings_get(&db->texts, id == HL_NONE ? 0 : id);
}

hl_str hl_nsys_string(const hl_nsys_db *db, sqlite3_stmt *query, int column)
{
    if (hl_database_is_null(query, column))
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
    while (hl_database_next(&db->file, &query)) {
        hl_str name = keyed ? hl_nsys_string(db, query, 1) : hl_database_text(query, 1);
        hl_map_intern(ids, (uint64_t)sqlite3_column_int64(query, 0), 0,
                      hl_strings_intern(&db->texts, name));
    }
}

bool hl_nsys_open(hl_nsys_db *db, const char *path, hl_error *err)
{
    *db = (hl_nsys_db){0};
    hl_database_open(&db->file, path, "export it again with `nsys export --type sqlite`");
    if (!hl_database_has_table(&db->file, "StringIds") && !db->file.failed)
        return hl_fail(err, HL_ERR_INPUT,
                       "this SQLite database has no StringIds table, so it is no Nsight Systems "
                       "export; make one with `nsys export --type sqlite REPORT`");
    load_names(db, &db->text_ids, hl_database_select(&db->file, "StringIds", "id, value", ""),
               false);
    load_names(db, &db->thread_names,
               hl_database_select(&db->file, "ThreadNames", "globalTid?, nameId?", ""), true);
    load_names(db, &db->process_names,
               hl_database_select(&db->file, "PROCESSES", "globalPid?, name?", ""), false);
    return hl_database_check(&db->file, err);
}

void hl_nsys_close(hl_nsys_db *db)
{
    hl_database_close(&db->file);
    hl_strings_free(&db->texts);
    hl_map_free(&db->text_ids);
    hl_map_free(&db->thread_names);
    hl_map_free(&db->process_names);
}
