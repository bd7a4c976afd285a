/* replay.h: builds a profile from the kernel's records, be they from a perf.data file or from a
 * recording in progress. */
#ifndef HL_PERF_REPLAY_H
#define HL_PERF_REPLAY_H

#include "model/profile/profile.h"
#include "read/stacks/perf/queue.h"
#include "read/stacks/perf/rows.h"
#include "read/stacks/perf/waits.h"

/* For an owner that does its own accounting. */
typedef struct hl_perf_listener {
    /* Gets each record in its turn. If it returns true, the replay leaves that record alone. */
    bool (*hear)(struct hl_perf_listener *self, hl_perf_thread *thread,
                 const hl_perf_record *record);
    void (*end_round)(struct hl_perf_listener *self);
} hl_perf_listener;

typedef struct hl_perf_replay {
    hl_perf_listener *listener; /* Or null. */
    hl_perf_events events;      /* The owner adds them, before their records. */
    hl_perf_processes processes;
    hl_perf_code code;
    hl_perf_stacks stacks;
    hl_perf_queue queue;

    hl_profile *profile;
    hl_perf_rows rows;
    int64_t now_ns; /* Of the latest sample. */
    hl_perf_waits waits;

    /* The owner may set these before each run of a command. */
    int64_t zero_ns;        /* What sample times count from. */
    const char *agent_path; /* Where the image of hotlap's agent can be read, or null. */
    uint32_t tags;          /* Of its samples, as in hl_labels. */

    uint64_t samples, guest_samples, throttles;
    uint64_t orphaned_rows;   /* Whose deferred stack never came. */
    uint64_t undated_waits;   /* Sums of waits, which have no time. */
    uint64_t unknown_records; /* Of types that are newer than this code. */
    bool has_hardware_trace;
    uint64_t lost_records, lost_samples; /* Two counts that may be of the same loss. */
    int64_t start_ns, first_ns, last_ns; /* Of all samples, and of those that --time keeps. */
} hl_perf_replay;

/* The profile is not owned. */
void hl_perf_replay_init(hl_perf_replay *replay, const hl_perf_origin *origin, hl_profile *profile);
void hl_perf_replay_free(hl_perf_replay *replay);

/* Takes one whole record: one of the kernel's, or the end of a round. False if it is malformed. */
bool hl_perf_replay_add(hl_perf_replay *replay, hl_str record);
/* Applies all that waits for its turn. Threads that are off the processor have been until `now`. */
void hl_perf_replay_flush(hl_perf_replay *replay, uint64_t now);
/* After that, fills the profile. */
bool hl_perf_replay_finish(hl_perf_replay *replay, hl_error *err);

/* The event's metric, which is made on first use. */
uint32_t hl_perf_replay_metric(hl_perf_replay *replay, hl_perf_event *event);
/* The sample's node in the tree of sites. */
uint32_t hl_perf_replay_stack(hl_perf_replay *replay, const hl_perf_process *process,
                              const hl_perf_record *record);
uint32_t hl_perf_replay_labels(hl_perf_replay *replay, hl_perf_thread *thread);
void hl_perf_replay_name_thread(hl_perf_replay *replay, hl_perf_thread *thread, hl_str name);
/* The row's weight is unscaled, and its stack is of sites. */
void hl_perf_replay_add_row(hl_perf_replay *replay, hl_row row, int64_t ns);

#endif
