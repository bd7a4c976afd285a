/* harness.h: running a project's own benchmark harness once, and taking the figures that it gives.
 * They may be in any format of benchmark results that hotlap reads. */
#ifndef HL_HARNESS_H
#define HL_HARNESS_H

#include "base/observer.h"
#include "exec/launch.h"
#include "model/runs/runs.h"

typedef struct {
    /* Its `folder` is the tree. With HL_OUTPUT_INHERIT, its standard output is copied to hotlap's
     * standard error afterwards; any other `output` is ignored. */
    hl_launch_request launch;
    const char *line; /* The command as it was typed. */
    /* The file or folder that it writes, from launch.folder. If null, the figures are those that it
     * prints, or else those in the files that `line` names and that the run wrote. */
    const char *results;
    const char *variant;
    size_t round;                /* From 1. */
    const hl_observer *observer; /* Gets the reader's warnings. */
} hl_harness_request;

/* Adds one measurement for each benchmark to `into`, with the request's variant and HL_ROUND_LABEL.
 * Its values are the medians of the harness's own repeats, which share a process and so are not
 * independent. A benchmark that the harness reports as failed is added as a failure, and so is a
 * run whose results are damaged. Results that an earlier run left behind are never taken. On
 * failure nothing is added, and the error does not name the command. */
bool hl_harness_run(hl_launcher *launcher, const hl_harness_request *request, hl_runs *into,
                    hl_error *err);

#endif
