/* nsys_db.h: queries on an Nsight Systems export. Its tables are made lazily and its columns vary
 * by version, so any of either may be missing. */
#ifndef HL_NSYS_DB_H
#define HL_NSYS_DB_H

#include <sqlite3.h>

#include "base/base.h"
#include "base/intern.h"

typedef struct {
    sqlite3 *handle;
    hl_strings texts;
    hl_map text_ids, thread_names, process_names; /* To ids in `texts`. */
    bool failed;
    hl_error failure;
} hl_nsys_db;

/* Opens read-only and loads the names. Close `db` even if this fails. */
bool hl_nsys_open(hl_nsys_db *db, const char *path, hl_error *err);
void hl_nsys_close(hl_nsys_db *db);

bool hl_nsys_has_rows(hl_nsys_db *db, const char *table);

/* Selects `columns` (names with commas between) and appends `clauses`. A name that ends in '?' is
 * optional and reads as NULL when missing. Gives null, which has no rows, for a missing table. */
sqlite3_stmt *hl_nsys_select(hl_nsys_db *db, const char *table, const char *columns,
                             const char *clauses);

/* Steps to the next row. At the end, releases the query and sets it to null. */
bool hl_nsys_next(hl_nsys_db *db, sqlite3_stmt **query);

/* Fails if any query has. Queries go quiet after a failure, so one check at the end is enough. */
bool hl_nsys_check(const hl_nsys_db *db, hl_error *err);

/* A text column, valid until the next row. */
hl_str hl_nsys_text(sqlite3_stmt *query, int column);
/* The text that a column's key has in StringIds; empty if none. */
hl_str hl_nsys_string(const hl_nsys_db *db, sqlite3_stmt *query, int column);

/* The parts of a globalTid or globalPid, and their names (empty if unknown). */
static inline int64_t hl_nsys_pid(int64_t global)
{
    return global >> 24 & 0xffffff;
}

static inline int64_t hl_nsys_tid(int64_t global)
{
    return global & 0xffffff;
}

hl_str hl_nsys_thread_name(const hl_nsys_db *db, int64_t global);
hl_str hl_nsys_process_name(const hl_nsys_db *db, int64_t global);

#endif
