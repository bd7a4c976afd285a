/* events.h: what a recording sampled, and which fields each event's samples have.
 *
 * The numbers are those of linux/perf_event.h, repeated so that any system can read a recording. */
#ifndef HL_PERF_EVENTS_H
#define HL_PERF_EVENTS_H

#include "base/base.h"
#include "base/map.h"

enum {
    HL_PERF_HARDWARE,
    HL_PERF_SOFTWARE,
    HL_PERF_TRACEPOINT,
    HL_PERF_CACHE,
    HL_PERF_RAW,
};

enum {
    HL_SAMPLE_IP = 1 << 0,
    HL_SAMPLE_TID = 1 << 1,
    HL_SAMPLE_TIME = 1 << 2,
    HL_SAMPLE_ADDR = 1 << 3,
    HL_SAMPLE_READ = 1 << 4,
    HL_SAMPLE_CALLCHAIN = 1 << 5,
    HL_SAMPLE_ID = 1 << 6,
    HL_SAMPLE_CPU = 1 << 7,
    HL_SAMPLE_PERIOD = 1 << 8,
    HL_SAMPLE_STREAM_ID = 1 << 9,
    HL_SAMPLE_RAW = 1 << 10,
    HL_SAMPLE_BRANCHES = 1 << 11,
    HL_SAMPLE_REGISTERS = 1 << 12,
    HL_SAMPLE_STACK = 1 << 13,
    HL_SAMPLE_WEIGHTS = 1 << 14 | 1 << 24,
    HL_SAMPLE_IDENTIFIER = 1 << 16,
    HL_SAMPLE_AUX = 1 << 20,
};

/* How many bits of `fields` and `read_format` Linux 7.2 defines. */
enum { HL_SAMPLE_KNOWN_BITS = 25, HL_READ_KNOWN_BITS = 5 };

/* The most of a stack that fits in a record beside the other fields. */
enum { HL_PERF_LARGEST_COPY = 63 * 1024 };

/* The event of `perf record --off-cpu`. */
#define HL_PERF_OFF_CPU_EVENT "offcpu-time"
/* The time of such a sample if it is a sum of many waits. */
#define HL_PERF_UNDATED INT64_MAX

typedef struct {
    hl_str name;
    uint32_t type;
    uint64_t config;
    uint64_t period; /* For samples that state none; 0 if it varies, to keep up a rate. */
    uint64_t fields, read_format, branch_format, registers;
    uint32_t stack_bytes;   /* Copied with each sample. */
    bool is_inherited;      /* Each thread that is started counts on its own, from zero. */
    bool marks_all_records; /* Those that are no samples end in a thread, time and id too. */
    bool ends_waits;        /* A sample weighs the time for which its thread has not run. */
    bool starts_waits;      /* A sample weighs the time until its thread next runs. */
    uint32_t agent_event;   /* 1 plus an hl_agent_event, or 0 for one of the kernel's. */
    uint32_t woken_tid_at;  /* If its samples are wake-ups: where their raw data says whose. */
    uint32_t metric;        /* HL_NONE until it has one. */
} hl_perf_event;

/* The kernel counts an event apart on each processor, under an id. */
typedef struct {
    uint32_t event;
    uint64_t count; /* As last read with a sample. */
} hl_perf_counter;

/* All zero is empty. */
typedef struct {
    HL_VEC(hl_perf_event) list;
    HL_VEC(hl_perf_counter) counters;
    hl_map counter_ids;
    HL_VEC(uint64_t) thread_counts; /* In place of `count`, for inherited events. */
    hl_map thread_count_ids;
    hl_arena names;
} hl_perf_events;

/* Adds the event of a perf_event_attr, with a name that will do until a better one is known. */
hl_perf_event *hl_perf_events_add(hl_perf_events *events, hl_str attributes);
void hl_perf_events_add_id(hl_perf_events *events, size_t event, uint64_t id);
/* Null for an unknown id. */
hl_perf_counter *hl_perf_events_counter(const hl_perf_events *events, uint64_t id);
/* Where the count is kept that was last read from this counter in this thread. */
uint64_t *hl_perf_events_last_count(hl_perf_events *events, hl_perf_counter *counter, uint32_t tid);
void hl_perf_events_free(hl_perf_events *events);

hl_str hl_perf_event_unit(const hl_perf_event *event);
/* The unit of the periods of an event that perf prints under this name. */
hl_str hl_perf_period_unit(hl_str name);

/* A processor with several kinds of core has a counter for each, and perf opens an event on all of
 * them: "cpu_core/cycles/P" and "cpu_atom/cycles/P" are both "cycles:P". Other names come back as
 * they are. */
hl_str hl_perf_metric_name(hl_arena *arena, hl_str event);

/* Knows the names that mean the same on every machine, such as cycles and LLC-load-misses. */
bool hl_perf_event_named(hl_str name, uint32_t *type, uint64_t *config);

#endif
