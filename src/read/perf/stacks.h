/* stacks.h: a sample's stack, from the kernel's call chain and the copy of the user's stack. */
#ifndef HL_PERF_STACKS_H
#define HL_PERF_STACKS_H

#include "model/tree.h"
#include "read/perf/code.h"

typedef struct {
    hl_tree tree; /* Of sites. */
    uint64_t unwound, cut_short; /* How many were unwound, and went on beyond the copy. */
    hl_ids path;
    hl_calls calls;
} hl_perf_stacks;

/* The sample's node in the tree. */
uint32_t hl_perf_stack_of(hl_perf_stacks *stacks, hl_perf_code *code,
                          const hl_perf_process *process, const hl_perf_record *record);
void hl_perf_stacks_free(hl_perf_stacks *stacks);

#endif
