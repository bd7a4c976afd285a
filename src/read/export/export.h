/* export.h: reading hotlap's own SQLite export back. docs/reference/sql.md has its tables. */
#ifndef HL_READ_EXPORT_H
#define HL_READ_EXPORT_H

#include "model/export_details.h"
#include "read/database.h"
#include "read/format.h"

typedef struct {
    hl_database db;
    const char *file;
    const hl_read_request *request;
    hl_capture *out;
    uint64_t counted_again; /* Of the first file's damage, by closing the trace. */
    uint64_t skipped;       /* Rows that refer to nothing or are out of range, as after an edit. */
} hl_export_reader;

/* The rows of one key of the details, with the columns `number` and `value`. */
sqlite3_stmt *hl_export_details(hl_export_reader *reader, const char *key);
/* The `number` of that key's first row, or 0. */
int64_t hl_export_number(hl_export_reader *reader, const char *key);

/* The entry of `ids` for an id column; HL_NONE if there is none. */
static inline uint32_t hl_export_id(const hl_map *ids, sqlite3_stmt *query, int column)
{
    return hl_database_is_null(query, column)
               ? HL_NONE
               : hl_map_get(ids, (uint64_t)sqlite3_column_int64(query, column), 0);
}

void hl_export_read_trace(hl_export_reader *reader);
bool hl_export_read_profile(hl_export_reader *reader, hl_error *err);
bool hl_export_read_runs(hl_export_reader *reader, hl_error *err);

/* The trace's facts, as a list of arguments with its end mark. */
void hl_export_read_metadata(hl_export_reader *reader, hl_buf *list);
/* Appends a column as one argument. */
void hl_export_put_cell(hl_buf *out, hl_key key, sqlite3_stmt *query, int column);

#endif
