/* launch_log.h: the file to which a suite appends its launches, and from which it resumes. */
#ifndef HL_LAUNCH_LOG_H
#define HL_LAUNCH_LOG_H

#include "base/base.h"
#include "base/map.h"

/* A record's member that stands for all that the launch depends on: 16 hexadecimal digits. */
#define HL_RECIPE_KEY "recipe"

/* All zero is empty. */
typedef struct {
    hl_buf text;
    hl_map indexes;
    HL_VEC(hl_str) lines;
} hl_launch_log;

/* A file that is absent is empty, and one that holds something else is refused. With a `host`, only
 * its launches are found. */
bool hl_launch_log_load(const char *path, const char *host, hl_launch_log *log, hl_error *err);
void hl_launch_log_free(hl_launch_log *log);

/* The last whole line of that recipe, without its newline; empty if there is none. */
hl_str hl_launch_log_find(const hl_launch_log *log, uint64_t recipe);
bool hl_launch_line_worked(hl_str line);
/* False if it is no whole record of a suite's. */
bool hl_launch_line_recipe(hl_str line, uint64_t *recipe);

/* All of the lines reach the file, or none. Its folder is made if need be. Several processes may
 * append at once. */
bool hl_launch_log_append(const char *path, hl_str lines, hl_error *err);

/* Guards the file at `path` against workloads that clean its folder, as `git clean` does. A copy of
 * its lines lies in a file with no name, which forked tasks share. */
typedef struct {
    const char *path;
    int copy;
} hl_launch_keeper;

/* Close `copy` even after a failure. */
bool hl_launch_keeper_open(hl_launch_keeper *keeper, const char *path, hl_error *err);
/* As hl_launch_log_append. If the file has gone, it first gets all of its lines back. */
bool hl_launch_keeper_append(const hl_launch_keeper *keeper, hl_str lines, hl_error *err);

/* Moves the stale ones among a suite's lines to the end of the file `aside`, and counts them. */
typedef bool hl_staleness(void *context, hl_str line, uint64_t recipe);
bool hl_launch_log_set_aside(const char *path, const char *aside, hl_staleness *is_stale,
                             void *context, size_t *moved, hl_error *err);

/* Appends the lines of the file `from` that are not the last of their recipe already. */
bool hl_launch_log_merge(const hl_launch_keeper *into, const char *from, hl_error *err);

#endif
