/* timeline.h: the GPU work, calls and NVTX ranges of an Nsight Systems export. */
#ifndef HL_NSYS_TIMELINE_H
#define HL_NSYS_TIMELINE_H

#include "read/read.h"
#include "read/traces/nsys/db.h"

bool hl_nsys_has_timeline(hl_nsys_db *db);

/* Opens an input of `out->trace` and fills it. */
bool hl_nsys_read_timeline(hl_nsys_db *db, const char *name, const hl_read_request *request,
                           hl_capture *out, hl_error *err);

#endif
