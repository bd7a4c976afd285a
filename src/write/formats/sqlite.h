/* sqlite.h: a database as a file. */
#ifndef HL_SQLITE_H
#define HL_SQLITE_H

#include <sqlite3.h>

#include "io/sink.h"

/* Adds the tables to an empty database. On failure, the reason is the handle's. */
typedef bool hl_database_filler(void *context, sqlite3 *handle);

/* SQLite needs a file that it can seek in, so the database is built under $TMPDIR and copied. */
bool hl_write_sqlite(hl_database_filler *fill, void *context, hl_sink *sink, hl_error *err);

#endif
