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
    HL_SAMPLE_IDENTIFIER = 1 << 16,
};

typedef struct {
    hl_str name;
    uint32_t type;
    uint64_t config;
    uint64_t period; /* For samples that state none. */
    uint64_t fields, read_format, branch_format, registers;
    bool marks_all_records; /* Those that are no samples end in a thread, time and id too. */
    bool starts_waits;      /* A sample weighs the time until its thread next runs. */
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
    hl_arena names;
} hl_perf_events;

/* Adds the event of a perf_event_attr, with a name that will do until a better one is known. */
hl_perf_event *hl_perf_events_add(hl_perf_events *events, hl_str attributes);
void hl_perf_events_add_id(hl_perf_events *events, size_t event, uint64_t id);
/* Null for an unknown id. */
hl_perf_counter *hl_perf_events_counter(const hl_perf_events *events, uint64_t id);
void hl_perf_events_free(hl_perf_events *events);

hl_str hl_perf_event_unit(const hl_perf_event *event);

/* Knows the names that mean the same on every machine, such as cycles and LLC-load-misses. */
bool hl_perf_event_named(hl_str name, uint32_t *type, uint64_t *config);

#endif
