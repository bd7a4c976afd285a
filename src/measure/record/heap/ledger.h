/* ledger.h: the accounts of a heap recording. It follows each block that the agent reports from its
 * allocation to its end, and keeps only sums for each stack and the blocks that are still live. */
#ifndef HL_HEAP_LEDGER_H
#define HL_HEAP_LEDGER_H

#include "agent/protocol.h"
#include "measure/record/heap/blocks.h"
#include "measure/record/heap/levels.h"
#include "measure/record/heap/mirrors.h"
#include "measure/record/heap/variance.h"
#include "model/profile/heap_metrics.h"
#include "read/stacks/perf/replay.h"

/* A stack of the replay, in one thread, and with one allocator. */
typedef struct {
    uint32_t stack, labels;
    hl_heap_event_kind allocator;
    uint64_t samples;
    double sums[HL_HEAP_RECORDED], variances[HL_HEAP_RECORDED];
} hl_heap_account;

typedef struct {
    uint32_t pid;
    int64_t gone_ns; /* When it was found to have ended; 0 before that. */
    hl_heap_blocks blocks;
    hl_heap_mirrors mirrors;
} hl_heap_process;

typedef struct {
    int64_t ns;
    uint64_t bytes;
} hl_resident_size;

typedef struct {
    hl_perf_listener listener; /* For the replay. */
    hl_perf_replay *replay;
    HL_VEC(hl_heap_account) accounts;
    hl_map account_ids;
    hl_heap_series series;
    double intervals;        /* The sum of those that the samples were drawn with. */
    unsigned unseen;         /* A bit for each HL_HEAP_HAS_ event that came. */
    uint32_t unseen_in;      /* The name of the first thread that sent one. */
    hl_heap_history history; /* Of the first run. A change's `row` is an account. */

    /* Of one run. */
    hl_heap_pace *pace;
    hl_heap_levels levels;
    HL_VEC(hl_heap_process) processes; /* Those that are running. */
    size_t live_blocks;
    int64_t now_ns;       /* Since the run's start. */
    int64_t next_gone_ns; /* The earliest `gone_ns`, or 0. */
    HL_VEC(hl_resident_size) resident;
    int64_t polled_ns, between_polls_ns;
} hl_heap_ledger;

/* The ledger must not move after this. */
void hl_heap_ledger_init(hl_heap_ledger *ledger, hl_perf_replay *replay);
/* Call these before and after the replay gets the records of each run. */
void hl_heap_ledger_start_run(hl_heap_ledger *ledger, hl_agent_channel *channel);
/* Polls miss brief peaks of the resident size, so this takes the kernel's figure too. */
void hl_heap_ledger_end_run(hl_heap_ledger *ledger, int64_t duration_ns,
                            uint64_t peak_resident_bytes);
void hl_heap_ledger_free(hl_heap_ledger *ledger);

#endif
