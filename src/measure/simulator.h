/* simulator.h: counting a command's instructions under Valgrind, which needs no hardware counter.
 */
#ifndef HL_SIMULATOR_H
#define HL_SIMULATOR_H

#include "io/temp.h"
#include "measure/bench.h"

/* Whether the plan's metric is instructions, and it asks for this or the machine cannot count. */
bool hl_plan_simulates(const hl_bench_plan *plan);

/* All zero is closed. */
typedef struct {
    hl_arena arena;
    const char *program;
    hl_temp *folder;
    size_t runs;
    /* Callgrind counts threads apart, which shows that there are some. But before a fork or an exec
     * it then writes out only the calling thread, so that the others count twice or not at all. A
     * run that meets that case sets this, for all later ones, and must itself be repeated. */
    bool merges_threads;
} hl_simulator;

/* The caller closes it whatever happens. */
bool hl_simulator_open(hl_simulator *simulator, hl_error *err);
void hl_simulator_close(hl_simulator *simulator);

/* As hl_launch, with the count of the program and its descendants in `out`, and NaN for the other
 * gauges, which the simulation distorts. If `profile` is given, the functions and lines replace
 * what it holds. */
bool hl_simulate(hl_simulator *simulator, hl_launcher *launcher, hl_launch_request request,
                 hl_timing *out, hl_capture *profile, hl_error *err);

#endif
