/* bench.h: timing commands in rounds of random order, until the answer is settled. */
#ifndef HL_BENCH_H
#define HL_BENCH_H

#include "analyze/runs/bench_result.h"
#include "analyze/runs/explanation.h"
#include "analyze/runs/harness_rounds.h"
#include "exec/launch.h"

typedef struct {
    const hl_subject_spec *subjects; /* They must outlive the timings. */
    size_t count;
    hl_question question;

    size_t warmups;
    size_t min_rounds;       /* These are run whatever the time. */
    size_t max_rounds;       /* 0 for no limit. */
    size_t min_exact_rounds; /* In place of `min_rounds`, if a rerun would give the same count. */
    int64_t max_time_ns;     /* For all but the setups and clean-ups. */

    const char *shell; /* Null to run the commands without one; their hooks then get sh. */
    const char *input; /* These six are as in hl_launch_request, for the timed commands. */
    hl_output output;
    const char *output_path;
    int64_t timeout_ns;
    bool may_fail;
    const bool *tolerated;

    /* If given, the subjects are one or two benchmark harnesses, whose figures go there. The result
     * then counts the rounds, and has no values. */
    hl_harness_rounds *harness;
    const char *results; /* As in hl_harness_request. */

    bool check_output; /* Refuse a subject that prints or exits otherwise than its base. */
    /* Setups that differ may undo each other, so without this their subjects run one by one. */
    bool always_interleave;
    unsigned counters;     /* A bit for each hl_gauge that must be counted. */
    unsigned nice_to_have; /* And for each to count if the machine can. */
    bool simulate;         /* Count instructions as simulator.h does, even if the machine could. */
    hl_explanations *explanations; /* If given, subjects that differ are profiled into it. */
    const hl_observer *observer;
    bool omits_flags; /* Errors name no flag of `bench`, since another command prints them. */
} hl_bench_plan;

/* After hl_interrupts_catch, an interrupt ends the run with the rounds that are complete, and is a
 * failure only if there are none. A subject that times out is dropped, which is a failure only if
 * it is the last, or a harness. The caller releases `out` whatever happens. */
bool hl_bench_run(const hl_bench_plan *plan, hl_bench_result *out, hl_error *err);

#endif
