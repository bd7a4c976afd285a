/* jit_steps.h: turns the steps of a stack that lie in logged code into places (jit/logs.h). */
#ifndef HL_PERF_JIT_STEPS_H
#define HL_PERF_JIT_STEPS_H

#include "read/stacks/perf/stacks.h"

/* The `mode` of a step whose address is a place. */
enum { HL_PERF_IN_LOGGED_CODE = 0x40 };

/* Changes the sample's `steps`, of which the last are its unwound `calls`. A log must cover
 * the process. */
void hl_perf_place_jit_steps(hl_perf_stacks *stacks, hl_perf_code *code,
                             const hl_perf_process *process, const hl_perf_record *record);

#endif
