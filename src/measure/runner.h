/* runner.h: running one subject of a plan once, or one of its hooks. */
#ifndef HL_RUNNER_H
#define HL_RUNNER_H

#include "exec/machine.h"
#include "measure/simulator.h"

/* All zero is closed. */
typedef struct {
    const hl_bench_plan *plan;
    hl_arena arena;
    /* Apart, so that a server from a setup is still there for the clean-up after a time limit. */
    hl_launcher *timed, *hooks;
    hl_launch_request *commands; /* For each subject. */
    char *padding;               /* The value of a variable in their environments. */
    size_t round;                /* From 1; 0 until the first. */
    hl_runs *figures[HL_SIDES];  /* Of each subject's latest run, if they are harnesses. */
    hl_strings warnings;         /* About those figures, which are given only once. */
    hl_counter counters[HL_GAUGES];
    unsigned counting; /* A bit for each that is open. */
    bool simulates;
    hl_simulator simulator;
    hl_capture *profiles; /* Of each subject's latest simulated run, if the plan explains. */
} hl_runner;

/* The caller closes it whatever happens. */
bool hl_runner_open(hl_runner *runner, const hl_bench_plan *plan, hl_error *err);
void hl_runner_close(hl_runner *runner);

/* Call it when the plan has lost a subject, and later ones have moved down. */
void hl_runner_drop(hl_runner *runner, size_t subject);

/* The environment's size moves the stack, whose alignment can change a program's speed. So each
 * round gets another size, drawn from `lot`, and no command keeps a lucky one. */
void hl_runner_next_round(hl_runner *runner, uint64_t lot);

bool hl_runner_setup(hl_runner *runner, const hl_subject_spec *spec, hl_error *err);
bool hl_runner_cleanup(hl_runner *runner, const hl_subject_spec *spec, hl_error *err);

/* Starts the counters afresh, so that they leave out what a setup left running. */
bool hl_runner_count(hl_runner *runner, hl_error *err);

bool hl_runner_prepare(hl_runner *runner, size_t subject, hl_error *err);
bool hl_runner_conclude(hl_runner *runner, size_t subject, hl_error *err);

/* Prepares, times and concludes a subject. With a `capture` path, its standard output goes there.
 */
bool hl_runner_time(hl_runner *runner, size_t subject, const char *capture, hl_timing *out,
                    hl_error *err);

/* The median cost of the plan's shell with nothing to do, from about `budget_ms` of runs. */
bool hl_runner_time_shell(hl_runner *runner, int64_t budget_ms, hl_timing *out, hl_error *err);

#endif
