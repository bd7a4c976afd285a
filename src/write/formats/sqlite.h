/* sqlite.h: the SQL tables as a database file. */
#ifndef HL_SQLITE_H
#define HL_SQLITE_H

#include "analyze/sql/model.h"
#include "io/sink.h"

/* SQLite needs a file that it can seek in, so the database is built under $TMPDIR and copied. */
bool hl_write_sqlite(hl_sql_model *model, const hl_observer *observer, hl_sink *sink,
                     hl_error *err);

#endif
