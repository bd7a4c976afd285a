/* samples.h: the CPU samples of an Nsight Systems export. */
#ifndef HL_NSYS_SAMPLES_H
#define HL_NSYS_SAMPLES_H

#include "read/read.h"
#include "read/traces/nsys/db.h"

/* Sets `out->profile`, or leaves it null if the export has no samples. */
bool hl_nsys_read_samples(hl_nsys_db *db, const char *name, const hl_read_request *request,
                          hl_capture *out, hl_error *err);

#endif
