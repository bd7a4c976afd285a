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

typedef struct {
    hl_jfr_constants constants;
    hl_held_rows held;
    hl_jfr_pauses pauses;
    bool wants_stacks;
    hl_fixed totals[HL_JFR_METRICS], truncated[HL_JFR_METRICS];
    hl_map allocating_threads;      /* By key, which the JDK keeps from chunk to chunk. */
    uint64_t heaviest_first_sample; /* Of those threads' allocation samples, within --time. */
    uint64_t usable, lost_samples, lost_bytes;
    hl_damage damage;
    int64_t pid;

    /* From the recorder's settings. */
    uint32_t sampled_event; /* async-profiler's -e, in the profile; 0 for the JDK's own recorder. */
    int64_t interval_ns, wall_interval_ns; /* 0 if not stated. */
} hl_jfr_events;

/* Takes those of the open chunk, which starts at `start_ns` and at byte `offset` of the file. */
void hl_jfr_read_events(hl_jfr_events *events, int64_t start_ns, uint64_t offset);

#endif
