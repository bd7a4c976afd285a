/* order.h: puts the rows of a table in order of time, by their dates. */
#ifndef HL_HISTORY_ORDER_H
#define HL_HISTORY_ORDER_H

#include "base/observer.h"
#include "model/runs/history.h"

/* Leaves each series' points oldest first, with their gaps, and sets its `commits_since` to the
 * commits that have no row for it. Fails if the order depends on whether 01/02 is in January. */
bool hl_history_order_rows(hl_history *history, const char *file, const hl_observer *observer,
                           hl_error *err);

#endif
