/* database.h: an SQLite connection with the tables and functions. Used by query.c. */
#ifndef HL_SQL_DATABASE_H
#define HL_SQL_DATABASE_H

#include <sqlite3.h>

#include "analyze/sql/schema.h"

typedef struct {
    sqlite3 *handle;
    /* Null until a capture is read. Statements can be prepared before then, but not run. */
    hl_sql_model *model;
    unsigned kinds, uses; /* What the statements prepared so far touch. */
    bool weighs, names_metric;
    hl_sql_row scratch; /* For the functions. */
} hl_sql_database;

/* Both return an SQLite status. */
int hl_sql_add_tables(hl_sql_database *database, unsigned kinds);
int hl_sql_add_functions(hl_sql_database *database);

void hl_sql_result(sqlite3_context *context, hl_sql_cell cell);
/* A blob comes as text. Valid as long as the value. */
hl_sql_cell hl_sql_cell_of(sqlite3_value *value);

#endif
