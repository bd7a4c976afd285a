#include "read/export/export.h"

#include <inttypes.h>

enum { VERSION_AT = 60, APPLICATION_ID_AT = 68, NEWEST_VERSION = 1 };

sqlite3_stmt *hl_export_details(hl_export_reader *reader, const char *key)
{
    sqlite3_stmt *query = hl_database_select(&reader->db, HL_DETAILS_TABLE, "number, value",
                                             "WHERE key = ? ORDER BY rowid");
    if (query)
        sqlite3_bind_text(query, 1, key, -1, SQLITE_STATIC);
    return query;
}

int64_t hl_export_number(hl_export_reader *reader, const char *key)
{
    sqlite3_stmt *query = hl_export_details(reader, key);
    int64_t number = hl_database_next(&reader->db, &query) ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return number;
}

static void restore_doubts(hl_export_reader *reader)
{
    sqlite3_stmt *query = hl_export_details(reader, HL_DETAIL_DOUBT);
    while (hl_database_next(&reader->db, &query))
        hl_doubt_restore(reader->request->observer, reader->file, hl_database_text(query, 1));
}

static void find_origin(hl_export_reader *reader)
{
    sqlite3_stmt *query = hl_export_details(reader, HL_DETAIL_ORIGIN);
    while (hl_database_next(&reader->db, &query)) {
        const char *name = hl_database_text(query, 1).ptr;
        const hl_format *origin = name ? hl_format_named(name) : NULL;
        reader->out->origin = origin ? origin->name : NULL;
        reader->out->traits = origin ? origin->traits : NULL;
    }
}

static bool read_model(hl_export_reader *reader, hl_error *err)
{
    if (hl_database_has_table(&reader->db, "spans")) {
        hl_export_read_trace(reader);
        return true;
    }
    if (hl_database_has_table(&reader->db, "samples"))
        return hl_export_read_profile(reader, err);
    if (hl_database_has_table(&reader->db, "runs"))
        return hl_export_read_runs(reader, err);
    return hl_fail(err, HL_ERR_INPUT, "this export has no table spans, samples or runs");
}

static bool detect(hl_str head)
{
    return hl_str_starts(head, HL_S("SQLite format 3\0")) && head.len > APPLICATION_ID_AT &&
           hl_str_starts(hl_str_from(head, APPLICATION_ID_AT), HL_S(HL_SQLITE_MARK));
}

static bool read_export(hl_source *source, const hl_read_request *request, hl_capture *out,
                        hl_error *err)
{
    hl_str head = hl_source_peeked(source);
    if (!detect(head))
        return hl_fail(err, HL_ERR_INPUT, "it is no SQLite database that hotlap exported");
    if (memcmp(head.ptr + VERSION_AT, (char[]){0, 0, 0, NEWEST_VERSION}, 4) > 0)
        return hl_fail(err, HL_ERR_INPUT, "a newer hotlap exported it; read it with that one");
    const char *path;
    if (!hl_source_as_file(source, "export.sqlite", &path, err))
        return false;
    hl_export_reader reader = {.file = hl_source_name(source), .request = request, .out = out};
    hl_database_open(&reader.db, path, "copy or export it again");
    bool ok = read_model(&reader, err);
    if (ok) {
        if (!out->trace)
            restore_doubts(&reader);
        out->lost_events += (uint32_t)hl_export_number(&reader, HL_DETAIL_LOST);
        uint64_t damaged = (uint32_t)hl_export_number(&reader, HL_DETAIL_DAMAGED);
        out->damaged += reader.skipped + damaged - HL_MIN(damaged, reader.counted_again);
        find_origin(&reader);
    }
    ok = hl_database_check(&reader.db, err) && ok;
    if (ok && reader.skipped)
        hl_notify(request->observer, HL_NOTICE_DAMAGE,
                  "%s: skipped rows that refer to no other row, or are out of range: %" PRIu64,
                  reader.file, reader.skipped);
    hl_database_close(&reader.db);
    return ok;
}

const hl_format hl_format_export = {"hotlap-sqlite", detect, read_export};
