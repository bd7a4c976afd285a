/* events.h: what the events of a Java Flight Recorder file add up to. Times count from the start of
 * its first chunk. */
#ifndef HL_JFR_EVENTS_H
#define HL_JFR_EVENTS_H

#include "read/damage.h"
#include "read/stacks/held_rows.h"
#include "read/stacks/jfr/constants.h"
#include "read/stacks/jfr/pauses.h"

/* The metrics. The first that a file has is its default. */
typedef enum {
    HL_JFR_CPU,
    HL_JFR_CPU_TIME,
    HL_JFR_WALL,
    HL_JFR_ALLOC,
    HL_JFR_ALLOC_SAMPLED,
    HL_JFR_LOCK,
    HL_JFR_PARK,
    HL_JFR_NATIVE,
    HL_JFR_LIVE,
    HL_JFR_MALLOC,
    HL_JFR_NATIVE_LOCK,
    HL_JFR_METRICS,
} hl_jfr_metric;

/* The frame that stands for what a thread had allocated when the recording began. */
#define HL_JFR_BACKLOG "[before the recording]"

typedef struct {
    int64_t started_ns; /* INT64_MAX unless the recording saw it start. */
    /* Its first allocation sample, which has no `samples` until there is one. */
    hl_row first;
    int64_t first_ns;
    bool is_first_truncated;
    uint32_t own_labels; /* Without that sample's class. */
} hl_jfr_thread;

typedef struct {
    hl_jfr_constants constants;
    hl_held_rows held;
    hl_jfr_pauses pauses;
    bool wants_stacks;
    uint32_t wait_kinds; /* A bit for each metric that is of waits. */
    hl_fixed totals[HL_JFR_METRICS], truncated[HL_JFR_METRICS];
    HL_VEC(hl_jfr_thread) threads;
    hl_map thread_indexes; /* By recording and key, which the JDK keeps from chunk to chunk. */
    hl_fixed heaviest_later_sample; /* Of the allocation samples that are no thread's first. */
    hl_fixed backlog;               /* The bytes in HL_JFR_BACKLOG, within --time. */
    uint64_t usable, lost_samples, lost_bytes;
    hl_damage damage;

    /* From the recorder's settings. */
    uint32_t sampled_event; /* async-profiler's -e, in the profile; 0 for the JDK's own recorder. */
    int64_t interval_ns, wall_interval_ns; /* 0 if not stated. */
} hl_jfr_events;

/* Takes those of the open chunk, which starts at `start_ns` and at byte `offset` of the file. */
void hl_jfr_read_events(hl_jfr_events *events, int64_t start_ns, uint64_t offset);
/* Comes after the last chunk: adds each thread's first allocation sample. */
void hl_jfr_add_first_samples(hl_jfr_events *events);
void hl_jfr_events_free(hl_jfr_events *events);

#endif
