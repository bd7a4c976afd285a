/* harvest.h: from what one run of a workload wrote to one validated profile. */
#ifndef HL_PGO_HARVEST_H
#define HL_PGO_HARVEST_H

#include <time.h>

#include "io/files.h"
#include "pgo/train.h"

/* The paths are absolute. */
typedef struct {
    const char *name;    /* Of the workload, for warnings. */
    const char *raw;     /* The folder that it wrote to. */
    const char *profile; /* To be made: a file, or for gcc a folder. */

    /* To tell why nothing was written, and which tools match. All optional. */
    const hl_paths *programs; /* Those that the command names, in order. */
    const char *folder;       /* Where it ran. */
    time_t started;

    const hl_observer *observer;
} hl_harvest_request;

/* An HL_ERR_CHILD is a failure that another run of the workload may not repeat. */
bool hl_harvest(const hl_training_plan *plan, const hl_harvest_request *request, hl_error *err);

#endif
