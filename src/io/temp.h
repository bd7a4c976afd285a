/* temp.h: temporary files and folders that are removed on every way out short of SIGKILL. */
#ifndef HL_TEMP_H
#define HL_TEMP_H

#include "base/base.h"

typedef struct hl_temp hl_temp;

/* A private folder under $TMPDIR. */
bool hl_temp_folder(hl_temp **out, hl_error *err);

/* A file with no name, open for reading and appending on `fd`, which the caller closes. */
bool hl_temp_nameless(int *fd, hl_error *err);

/* Notes that data had to stay in memory because $TMPDIR is full or cannot be written. The second
 * says whether that has happened, for the message when memory then runs out. */
void hl_temp_note_no_room(void);
bool hl_temp_had_no_room(void);

/* A file in the folder of `path`, open for writing on `fd`, which the caller closes. Sets errno
 * and returns null on failure. */
hl_temp *hl_temp_beside(const char *path, int *fd);

const char *hl_temp_path(const hl_temp *temp);

/* Renames the file to `path`. On failure sets errno and removes it. Releases `temp`. */
bool hl_temp_rename(hl_temp *temp, const char *path);

/* Removes the file, or the folder with all that it holds. Releases `temp`, which may be null. */
void hl_temp_remove(hl_temp *temp);

/* For HL_AUTO. */
static inline void hl_temp_free(hl_temp **temp)
{
    hl_temp_remove(*temp);
}

#endif
