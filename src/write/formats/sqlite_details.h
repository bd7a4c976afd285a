/* sqlite_details.h: the export's table for hotlap itself; see model/export_details.h. */
#ifndef HL_SQLITE_DETAILS_H
#define HL_SQLITE_DETAILS_H

#include <sqlite3.h>

#include "analyze/sql/model.h"

/* On failure the reason is the handle's. */
bool hl_sqlite_add_details(sqlite3 *handle, const hl_sql_model *model);

#endif
