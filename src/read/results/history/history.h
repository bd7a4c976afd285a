/* history.h: reads a history file, or series in CSV or JSON. */
#ifndef HL_READ_HISTORY_H
#define HL_READ_HISTORY_H

#include "base/observer.h"
#include "model/runs/history.h"

/* The caller releases `out` whatever happens. */
bool hl_history_read(const char *path, const hl_observer *observer, hl_history *out, hl_error *err);

#endif
