/* history.h: reads a history file, or series in CSV or JSON, as runs with commits and dates. */
#ifndef HL_READ_HISTORY_H
#define HL_READ_HISTORY_H

#include "base/observer.h"
#include "model/runs/runs.h"

/* Fills `out`, which is empty. Sets `ends_damaged` if the last line is unreadable, as that of a
 * file that was cut off. */
bool hl_history_read(const char *path, const hl_observer *observer, hl_runs *out,
                     bool *ends_damaged, hl_error *err);

#endif
