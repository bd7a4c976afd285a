/* What an Nsight Systems export says about itself. */
#include <inttypes.h>

#include "model/trace/trace.h"
#include "read/traces/nsys/db.h"

/* Lesser numbers mark additions, and changes to tables that few use. */
enum { KNOWN_MAJOR_SCHEMA = 3 };

/* The first row's one column as a number, or 0. */
static int64_t number_of(hl_nsys_db *db, const char *table, const char *column, const char *clauses)
{
    sqlite3_stmt *query = hl_database_select(&db->file, table, column, clauses);
    int64_t number = 0;
    if (hl_database_next(&db->file, &query))
        number = hl_str_eq(hl_database_text(query, 0), HL_S("true"))
                     ? 1
                     : sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    return HL_MAX(HL_MIN(number, HL_TIME_LIMIT), -HL_TIME_LIMIT);
}

#define SETTING(db, name) number_of(db, "META_DATA_EXPORT", "value?", "WHERE name = '" name "'")

int64_t hl_nsys_session_start(hl_nsys_db *db)
{
    int64_t start = SETTING(db, "EXPORT_PARAM_TIME_SHIFT");
    if (SETTING(db, "EXPORT_PARAM_TIME_NORMALIZE"))
        start += number_of(db, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs?", "");
    return HL_MIN(start, HL_TIME_LIMIT);
}

static bool tells_of_loss(hl_str text)
{
    return hl_str_starts(text, HL_S("Not all ")) || hl_str_contains(text, HL_S(" lost")) ||
           hl_str_contains(text, HL_S(" dropped")) || hl_str_contains(text, HL_S("throttl"));
}

void hl_nsys_report_doubts(hl_nsys_db *db, const char *file, const hl_observer *observer)
{
    enum { WARNING = 2, ERROR, MOST_TOLD = 4, LONGEST = 200 };
    int64_t major = SETTING(db, "EXPORT_SCHEMA_VERSION_MAJOR");
    if (major > KNOWN_MAJOR_SCHEMA)
        hl_notify(observer, HL_NOTICE_DOUBT,
                  "%s: its export schema is version %" PRId64 ", and hotlap knows those up to %d; "
                  "what has changed since may be misread",
                  file, major, KNOWN_MAJOR_SCHEMA);
    hl_strings told = {0}; /* Each process repeats them. */
    sqlite3_stmt *row = hl_database_select(&db->file, "DIAGNOSTIC_EVENT", "severity?, text?", "");
    while (hl_database_next(&db->file, &row)) {
        int severity = sqlite3_column_int(row, 0);
        hl_str text = hl_database_text(row, 1);
        size_t fresh = hl_strings_count(&told);
        if ((severity == WARNING || severity == ERROR) && tells_of_loss(text) &&
            fresh <= MOST_TOLD && hl_strings_intern(&told, text) == fresh)
            hl_notify(observer, HL_NOTICE_DOUBT, "%s: nsys warned: \"%.*s\"", file,
                      (int)HL_MIN(text.len, LONGEST), text.ptr);
    }
    hl_strings_free(&told);
}

/* These repeat the CUDA calls, or describe the recording. The samples are the other model. */
static bool adds_nothing(hl_str table)
{
    return hl_str_is_in(table, "CUPTI_ACTIVITY_KIND_CUDA_EVENT "
                               "CUDA_GRAPH_EVENTS CUDA_GRAPH_NODE_EVENTS DIAGNOSTIC_EVENT "
                               "PROFILER_OVERHEAD MPI_COMMUNICATORS COMPOSITE_EVENTS");
}

static bool has_events(hl_nsys_db *db, const char *table)
{
    sqlite3_stmt *row = hl_database_select(&db->file, table, "start?, timestamp?", "LIMIT 1");
    bool any = hl_database_next(&db->file, &row) &&
               (!hl_database_is_null(row, 0) || !hl_database_is_null(row, 1));
    sqlite3_finalize(row);
    return any;
}

void hl_nsys_report_unread(hl_nsys_db *db, bool (*is_read)(hl_str table), const char *file,
                           const hl_observer *observer)
{
    hl_buf list = {0};
    sqlite3_stmt *tables = hl_database_select(
        &db->file, "sqlite_master", "name",
        "WHERE type = 'table' AND name GLOB '[A-Z]*' AND name NOT GLOB '*[^A-Z0-9_]*' ORDER BY 1");
    while (hl_database_next(&db->file, &tables)) {
        hl_str name = hl_database_text(tables, 0);
        if (!is_read(name) && !adds_nothing(name) && has_events(db, name.ptr))
            hl_buf_printf(&list, "%s%s", list.len ? ", " : "", name.ptr);
    }
    if (list.len)
        hl_notify(observer, HL_NOTICE_CHOICE, "%s: left out the events in these tables: %s", file,
                  hl_buf_cstr(&list));
    hl_buf_free(&list);
}
