/* count_files.h: keeps Valgrind from overwriting its own counts.
 *
 * Callgrind names the files of a process PID.1, PID.2 and so on, and counts from 1 again after an
 * exec. So each is renamed as soon as it is closed. The next program takes a tenth of a second to
 * start under Valgrind, which is ample; and a file that is lost all the same is noticed. */
#ifndef HL_COUNT_FILES_H
#define HL_COUNT_FILES_H

#include "measure/chore.h"

typedef struct {
    const char *folder;
    int events; /* An inotify descriptor. */
    hl_chore chore;
    size_t written, kept; /* Files written before a fork or an exec, and how many were renamed. */
} hl_count_files;

/* `out` must not move until the watch is ended. */
bool hl_count_files_watch(const char *folder, hl_count_files *out, hl_error *err);
/* Ends the watch. False if a file was lost. */
bool hl_count_files_end(hl_count_files *files);

#endif
