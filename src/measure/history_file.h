/* history_file.h: adding to a history. The file is locked, copied with the new lines and renamed,
 * so a kill, a full disk or a second writer cannot lose or double a line. */
#ifndef HL_HISTORY_FILE_H
#define HL_HISTORY_FILE_H

#include "base/observer.h"
#include "model/runs/history.h"

typedef struct {
    const char *path;
    HL_VEC(hl_history_entry) entries; /* The caller frees them. */
    bool refuses_strangers;           /* Fail if the file has lines, and none is a history's. */
    const hl_observer *observer;
} hl_history_update;

/* Appends the entries that differ, dates aside, from the last line with their key. */
bool hl_history_append(const hl_history_update *update, hl_error *err);

/* The local time as a history has it: 2026-01-31 23:59. */
hl_str hl_history_date_now(hl_arena *arena);

#endif
