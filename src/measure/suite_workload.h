/* suite_workload.h: the launches of one workload of a suite, under each variant in turn. */
#ifndef HL_SUITE_WORKLOAD_H
#define HL_SUITE_WORKLOAD_H

#include "base/observer.h"
#include "measure/launch_log.h"
#include "measure/program_state.h"

typedef struct {
    const char *name;
    hl_suite_section settings;
    const char *recipe; /* All that its launches depend on, and the same on every machine. */
} hl_suite_entrant;

typedef struct {
    const char *name;
    hl_suite_entrant *entrants;
    size_t count;
} hl_suite_workload;

/* It lives in the suite's arena. */
hl_suite_workload hl_suite_workload_at(hl_suite *suite, size_t index);

uint64_t hl_launch_recipe(const hl_suite_entrant *entrant, int64_t run);

typedef struct {
    size_t planned, recorded, worked;
} hl_suite_tally;

hl_suite_tally hl_suite_workload_tally(const hl_suite_workload *workload, const hl_launch_log *log);

/* Whether all of its launches in `log` that worked ran the program as it is now. A merge gives
 * the time at which they were saved, for hl_program_state_outdates; otherwise that is 0. */
bool hl_suite_workload_is_current(const hl_suite_workload *workload, const hl_launch_log *log,
                                  hl_program_surveyor *surveyor, int64_t saved_ns);

typedef struct {
    const hl_launch_log *earlier;   /* Those of this program that worked are not made again. */
    const char *result;             /* Gets all of the workload's launches. */
    const hl_launch_keeper *output; /* Gets each new one as it ends; may be null. */
    const char *host, *suite_id;    /* For the records. */
    hl_program_surveyor *surveyor;
    const hl_observer *observer;
} hl_suite_destination;

/* A launch that fails is recorded, and is no failure of this call. */
bool hl_suite_workload_run(const hl_suite_workload *workload, const hl_suite_destination *to,
                           hl_error *err);

#endif
