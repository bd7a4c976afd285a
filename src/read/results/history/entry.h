/* entry.h: one line of a history file. */
#ifndef HL_HISTORY_ENTRY_H
#define HL_HISTORY_ENTRY_H

#include "model/runs/history.h"

typedef enum { HL_ENTRY_SOUND, HL_ENTRY_UNREADABLE, HL_ENTRY_TOO_NEW } hl_entry_state;

/* The entry's texts lie in `line` or in `arena`. */
hl_entry_state hl_history_parse_entry(hl_str line, hl_arena *arena, hl_history_entry *out);

bool hl_history_refuse_version(hl_error *err);

#endif
