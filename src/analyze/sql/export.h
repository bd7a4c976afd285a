/* export.h: stores the SQL tables of a model in a database. */
#ifndef HL_SQL_EXPORT_H
#define HL_SQL_EXPORT_H

#include <sqlite3.h>

#include "analyze/sql/model.h"

/* The database is empty. On failure, the reason is the handle's. */
bool hl_sql_export(sqlite3 *handle, hl_sql_model *model, const hl_observer *observer);

/* The step of hl_sql_export that adds the table of model/export_details.h, for hotlap itself. */
bool hl_sql_export_details(sqlite3 *handle, const hl_sql_model *model);

#endif
