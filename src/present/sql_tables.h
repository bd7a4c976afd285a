/* sql_tables.h: a query's result, and the list of SQL tables, as documents. */
#ifndef HL_SQL_TABLES_H
#define HL_SQL_TABLES_H

#include "analyze/sql/query.h"
#include "write/document/document.h"

/* Runs the query to its end. Columns of one name become `name`, `name:1` and so on. */
bool hl_add_query_result(hl_document *document, hl_sql_query *query, hl_error *err);

/* The tables of the `kinds`, with their columns. */
void hl_add_sql_schema(hl_document *document, unsigned kinds);

#endif
