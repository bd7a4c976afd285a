/* history_line.h: one line of a history file. */
#ifndef HL_HISTORY_LINE_H
#define HL_HISTORY_LINE_H

#include "model/runs/history.h"

void hl_write_history_line(hl_buf *out, const hl_history_entry *entry);

#endif
