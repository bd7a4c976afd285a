/* stale_launches.h: moves the launches that no longer count out of a suite's output, to the file of
 * that name with ".old" added. A reader would mix them with the new ones. */
#ifndef HL_STALE_LAUNCHES_H
#define HL_STALE_LAUNCHES_H

#include "exec/executor.h"
#include "measure/suite_workload.h"

typedef struct {
    const char *path, *name; /* Of the output: to open, and as the user gave it. */
    hl_suite *suite;
    const hl_suite_workload *workloads; /* As many as the suite has. */
    const char *suite_id;
    const hl_executor *executor;
    hl_program_surveyor *surveyor;
    const hl_observer *observer;
    const char *host;
} hl_launch_review;

/* Before a run: the launches of another commit, of other settings, of what the suite no longer has,
 * and of the program before it changed. */
bool hl_set_aside_stale(const hl_launch_review *review, hl_error *err);

/* After it: the launches that were made again on another host, since readers count every host's.
 * With `failures_only`, those that worked stay, as measurements of their own machines. */
bool hl_set_aside_repeated(const hl_launch_review *review, bool failures_only, hl_error *err);

#endif
