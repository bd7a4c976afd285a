/* history_order.h: puts the rows of a table in order of time, by their dates. */
#ifndef HL_HISTORY_ORDER_H
#define HL_HISTORY_ORDER_H

#include "analyze/runs/history_table.h"

/* Leaves each series' points oldest first, with their gaps, and sets its `commits_since` to the
 * commits that have no row for it. Fails if the order depends on whether 01/02 is in January. */
bool hl_history_order_rows(hl_history_table *history, const char *file, const hl_observer *observer,
                           hl_error *err);

#endif
