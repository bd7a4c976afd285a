/* scripts.h: for `bench --git`, the paths into the checkout that lie in scripts and links, and not
 * in a command itself. Those in a worktree are hotlap's copies, and are changed to lead to that
 * worktree. Those elsewhere are the user's, so they are refused. */
#ifndef HL_SCRIPTS_H
#define HL_SCRIPTS_H

#include "measure/own_paths.h"

/* Changes every link, shell script and Makefile of a worktree that was just checked out. */
bool hl_scripts_redirect(hl_own_paths *paths, size_t side, hl_error *err);

/* Copies each script of the checkout that `line` names into the worktrees that lack it, since a
 * script finds the project's other files from its own place. */
bool hl_scripts_adopt(hl_own_paths *paths, const char *line, hl_error *err);

/* What shell lines reach, themselves or through scripts. Set the first three. */
typedef struct {
    hl_own_paths *paths;
    size_t side;
    const char *folder; /* Where the lines run. */

    const char *const *environment;
    hl_strings seen;      /* The caller frees it. */
    hl_paths shared_code; /* The programs, scripts and libraries outside the worktree, as named. */
    const char
        *cargo_target; /* A folder outside the worktree, in which Cargo now builds nothing. */
} hl_script_walk;

/* That in which the side's lines run. `setting` is a further NAME=VALUE, or null. */
const char *const *hl_scripts_environment(hl_script_walk *walk, const char *setting);

/* Follows one line, as the user gave it, or null. Fails if both revisions would reach a file of the
 * checkout in which they differ. */
bool hl_scripts_follow(hl_script_walk *walk, const char *line, hl_error *err);

#endif
