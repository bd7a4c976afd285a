/* wait_tables.h: the parts of a summary that describe a recording's waits. */
#ifndef HL_WAIT_TABLES_H
#define HL_WAIT_TABLES_H

#include "analyze/profile/view.h"
#include "write/document/document.h"

/* Adds the fields `wait_kinds` and `waits`, and their tables for people. `view` is of the metric
 * HL_WAIT_METRIC, under `options`. If anything waited, it sets `leader` to the first function. */
bool hl_add_waits(hl_document *document, const hl_view *view, const hl_view_options *options,
                  hl_str *leader, hl_error *err);

#endif
