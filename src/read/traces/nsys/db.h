/* db.h: what the parts of the Nsight Systems reader share. An export's tables are made lazily and
 * its columns vary by version, so any of either may be missing. */
#ifndef HL_NSYS_DB_H
#define HL_NSYS_DB_H

#include "base/intern.h"
#include "read/database.h"
#include "read/read.h"

typedef struct {
    hl_database file;
    hl_strings texts;
    hl_map text_ids, thread_names, process_names; /* To ids in `texts`. */
} hl_nsys_db;

/* Opens read-only and loads the names. Close `db` even if this fails. */
bool hl_nsys_open(hl_nsys_db *db, const char *path, hl_error *err);
void hl_nsys_close(hl_nsys_db *db);

/* The text that a column's key has in StringIds; empty if none. */
hl_str hl_nsys_string(const hl_nsys_db *db, sqlite3_stmt *query, int column);

/* The parts of a globalTid or globalPid, and their names (empty if unknown). */
static inline int64_t hl_nsys_pid(int64_t global)
{
    return global >> 24 & 0xffffff;
}

static inline int64_t hl_nsys_tid(int64_t global)
{
    return global & 0xffffff;
}

hl_str hl_nsys_thread_name(const hl_nsys_db *db, int64_t global);
hl_str hl_nsys_process_name(const hl_nsys_db *db, int64_t global);

/* remarks.c. The timestamp at which the session started: 0, unless the export had --ts-normalize or
 * --ts-shift. */
int64_t hl_nsys_session_start(hl_nsys_db *db);

/* Warns of a newer schema, and passes on nsys's own warnings that it lost events. */
void hl_nsys_report_doubts(hl_nsys_db *db, const char *file, const hl_observer *observer);

/* Names the tables that hold timed events, and that `is_read` does not claim. */
void hl_nsys_report_unread(hl_nsys_db *db, bool (*is_read)(hl_str table), const char *file,
                           const hl_observer *observer);

/* samples.c. Sets `out->profile`. */
bool hl_nsys_read_samples(hl_nsys_db *db, const char *name, const hl_read_request *request,
                          hl_capture *out, hl_error *err);

/* timeline.c. The second opens an input of `out->trace` and fills it. */
bool hl_nsys_has_timeline(hl_nsys_db *db);
bool hl_nsys_read_timeline(hl_nsys_db *db, const char *name, const hl_read_request *request,
                           hl_capture *out, hl_error *err);

#endif
