/* remarks.h: what an Nsight Systems export says about itself. */
#ifndef HL_NSYS_REMARKS_H
#define HL_NSYS_REMARKS_H

#include "base/observer.h"
#include "read/traces/nsys/db.h"

/* The timestamp at which the session started: 0, unless the export had --ts-normalize or
 * --ts-shift. */
int64_t hl_nsys_session_start(hl_nsys_db *db);

/* Warns of a newer schema, and passes on nsys's own warnings that it lost events. */
void hl_nsys_report_doubts(hl_nsys_db *db, const char *file, const hl_observer *observer);

/* Names the tables that hold timed events, and that `is_read` does not claim. */
void hl_nsys_report_unread(hl_nsys_db *db, bool (*is_read)(hl_str table), const char *file,
                           const hl_observer *observer);

#endif
