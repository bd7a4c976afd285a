/* database.h: queries on an SQLite file, in which any table or column may be missing. */
#ifndef HL_DATABASE_H
#define HL_DATABASE_H

#include <sqlite3.h>

#include "base/base.h"

typedef struct {
    sqlite3 *handle;
    const char *cure; /* For a file that SQLite cannot read. */
    bool failed;
    hl_error failure;
} hl_database;

/* Read-only. A failure shows in hl_database_check. Close `db` whatever happens. */
void hl_database_open(hl_database *db, const char *path, const char *cure);
void hl_database_close(hl_database *db);

bool hl_database_has_table(hl_database *db, const char *table);
/* Whether hl_database_select gives any row. */
bool hl_database_has_rows(hl_database *db, const char *table, const char *columns,
                          const char *clauses);

/* Selects `columns` (names with commas between) and appends `clauses`. A name that ends in '?' is
 * optional and reads as NULL when missing. Gives null, which has no rows, for a missing table. */
sqlite3_stmt *hl_database_select(hl_database *db, const char *table, const char *columns,
                                 const char *clauses);

/* Steps to the next row. At the end, releases the query and sets it to null. */
bool hl_database_next(hl_database *db, sqlite3_stmt **query);

/* Fails if any query has. Queries go quiet after a failure, so one check at the end is enough. */
bool hl_database_check(const hl_database *db, hl_error *err);

/* A text column, valid until the next row. */
hl_str hl_database_text(sqlite3_stmt *query, int column);

static inline bool hl_database_is_null(sqlite3_stmt *query, int column)
{
    return sqlite3_column_type(query, column) == SQLITE_NULL;
}

#endif
