/* query.h: one read-only SQL query over a capture. A wrong query is an HL_ERR_USAGE. */
#ifndef HL_SQL_QUERY_H
#define HL_SQL_QUERY_H

#include "analyze/sql/schema.h"

/* What a query can touch. */
typedef struct {
    unsigned kinds, uses;
} hl_sql_reach;

/* Checks the query against the tables of every kind, before anything is read. */
bool hl_sql_inspect(const char *text, hl_sql_reach *out, hl_error *err);

typedef struct hl_sql_query hl_sql_query;

/* Borrows the model. */
bool hl_sql_start(const char *text, hl_sql_model *model, const hl_observer *observer,
                  hl_sql_query **out, hl_error *err);
void hl_sql_end(hl_sql_query *query);

size_t hl_sql_column_count(const hl_sql_query *query);
const char *hl_sql_column_name(const hl_sql_query *query, size_t column);

/* Sets `cells` to the next row, valid until the next call, or to null after the last. A blob comes
 * as hexadecimal text. */
bool hl_sql_next(hl_sql_query *query, const hl_sql_cell **cells, hl_error *err);

#endif
