/* stacks.h: a sample's stack, from the kernel's call chain and the copy of the user's stack. */
#ifndef HL_PERF_STACKS_H
#define HL_PERF_STACKS_H

#include "read/stacks/perf/python.h"
#include "read/stacks/perf/rows.h"

/* A thread's next stack mostly shares its outer frames with the last, which need no look-up. */
typedef struct {
    uint32_t version;    /* Of the process's mappings. */
    hl_perf_steps steps; /* Outermost first. */
} hl_perf_last_stack;

typedef struct {
    size_t chain_limit; /* The most addresses that the kernel puts in a chain; 0 if unknown. */
    /* How many lack their outer callers, by cause. A foreign one is of an unknown processor. */
    uint64_t beyond_copy, at_chain_limit, dead_ends, in_goroutines, foreign;
    hl_perf_last_stack last[HL_PERF_PATH_SLOTS]; /* By thread id. */
    hl_perf_steps steps;                         /* Innermost first. */
    hl_ids sites;
    hl_calls calls;
    hl_perf_python python;
} hl_perf_stacks;

/* The sample's stack, valid until the next. Every path must then be given to the rows, in order. */
hl_perf_path hl_perf_path_of(hl_perf_stacks *stacks, hl_perf_code *code,
                             const hl_perf_process *process, const hl_perf_record *record);
void hl_perf_stacks_free(hl_perf_stacks *stacks);

#endif
