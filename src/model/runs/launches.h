/* launches.h: how launch records are held as runs. A launch is a measurement or a failure whose
 * benchmark is its workload. Its metrics are the figures of scoreboard.h, and its labels are named
 * after the keys of its record. */
#ifndef HL_LAUNCHES_H
#define HL_LAUNCHES_H

#include "model/runs/runs.h"
#include "model/runs/scoreboard.h"

/* Only the records of `bench --suite` state a version. */
#define HL_LAUNCH_VERSION 1
#define HL_LAUNCH_VERSION_KEY "hotlap_launch"

/* Beside its commit, host, mode and round, a launch can have these labels. */
#define HL_NAME_LABEL "label" /* Every launch has it. A rerun of the launch has the same. */
#define HL_RUN_LABEL "run"
#define HL_COMMERCIAL_LABEL "commercial" /* The revision of a second source tree. */
#define HL_UNIT_LABEL "unit"             /* What one operation is. */
#define HL_CHECK_LABEL "check"
#define HL_SETTLE_LABEL "settle"
#define HL_PLACE_LABEL "place"

/* Goes through measurements and failures together, in the order of the input:
 * for (hl_run_walk at = {runs}; hl_run_walk_next(&at);) */
typedef struct {
    const hl_runs *runs;
    const hl_measurement *run;
    const hl_run_failure *failure; /* Null unless `run` failed. */
    size_t measurements_seen, failures_seen;
} hl_run_walk;

bool hl_run_walk_next(hl_run_walk *walk);

/* True for runs that are empty, too. */
bool hl_runs_are_launches(const hl_runs *runs);

/* Orders variants so that baselines come first. It is -1 for one that is called "base", the
 * position from 1 of one that a suite made, and otherwise 0. */
double hl_variant_place(const hl_runs *runs, const hl_measurement *run);

/* Of the launches that share a workload, variant, name and host, keeps the last, in the place of
 * the first. Where several hosts made the same launch, each host's rounds become its own. */
void hl_launches_drop_repeats(hl_runs *runs);

/* A label of the run that came last in the input, even if that took an earlier one's place. */
hl_str hl_launches_last_label(const hl_runs *runs, hl_str key);

/* The host of the last run, or a list of all hosts if several made the same launch. It lives in
 * `runs` or `arena`. */
hl_str hl_launches_host(const hl_runs *runs, hl_arena *arena);

#endif
