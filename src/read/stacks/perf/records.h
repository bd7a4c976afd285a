/* records.h: the records that the kernel writes to a sampling buffer, and perf to its files. */
#ifndef HL_PERF_RECORDS_H
#define HL_PERF_RECORDS_H

#include "io/cursor.h"
#include "read/stacks/perf/events.h"
#include "symbol/locate.h"
#include "symbol/unwind.h"

enum {
    HL_PERF_MMAP = 1,
    HL_PERF_LOST = 2,
    HL_PERF_COMM = 3,
    HL_PERF_EXIT = 4,
    HL_PERF_THROTTLE = 5,
    HL_PERF_FORK = 7,
    HL_PERF_SAMPLE = 9,
    HL_PERF_MMAP2 = 10,
    HL_PERF_LOST_SAMPLES = 13,
    HL_PERF_SWITCH = 14,
    HL_PERF_SWITCH_CPU_WIDE = 15,
    HL_PERF_KERNEL_SYMBOL = 17,
    HL_PERF_DEFERRED_CHAIN = 22,
    HL_PERF_LAST_OF_KERNEL = HL_PERF_DEFERRED_CHAIN,
    /* The rest are perf's own. */
    HL_PERF_ATTRIBUTES = 64,
    HL_PERF_TRACING_DATA = 66,
    HL_PERF_BUILD_ID = 67,
    HL_PERF_END_OF_ROUND = 68,
    HL_PERF_AUXTRACE = 71,
    HL_PERF_STAT = 76,
    HL_PERF_EVENT_UPDATE = 78,
    HL_PERF_FEATURE = 80,
    HL_PERF_COMPRESSED = 81,
    HL_PERF_COMPRESSED2 = 83,
    HL_PERF_LAST_OF_PERF = 86,
};

/* The bits of `misc`. The upper ones mean something else in each type of record. */
enum {
    HL_PERF_MODE_MASK = 7,
    HL_PERF_IN_KERNEL = 1,
    HL_PERF_IN_USER = 2,
    HL_PERF_COMM_OF_EXEC = 1 << 13,
    HL_PERF_MAPS_DATA = 1 << 13,
    HL_PERF_FORK_WAS_EARLIER = 1 << 13,
    HL_PERF_SWITCHES_OUT = 1 << 13,
    HL_PERF_WAS_PREEMPTED = 1 << 14,
    HL_PERF_HAS_BUILD_ID = 1 << 14,
    HL_PERF_HAS_BUILD_ID_SIZE = 1 << 15,
    HL_PERF_LOST_TO_FILTER = 1 << 15, /* The user's --filter dropped them, on purpose. */
};

/* Words of a call chain from the first of these up say whose addresses follow. */
#define HL_PERF_FIRST_MARK ((uint64_t)-4095)
#define HL_PERF_KERNEL_MARK ((uint64_t)-128)
#define HL_PERF_USER_MARK ((uint64_t)-512)
#define HL_PERF_DEFERRED_MARK ((uint64_t)-640)

enum { HL_PERF_HEADER_SIZE = 8 };

typedef struct {
    uint32_t type;
    uint16_t misc, size; /* The size includes the header. */
} hl_perf_record_header;

static inline hl_perf_record_header hl_perf_header_at(const char *bytes)
{
    uint64_t word = hl_load_le64(bytes);
    return (hl_perf_record_header){(uint32_t)word, (uint16_t)(word >> 32), (uint16_t)(word >> 48)};
}

typedef struct {
    uint64_t start, length, offset;
    hl_file_identity identity;
    hl_str path;
} hl_perf_mmap;

/* A thread's Python frames, as in symbol/python/stack.h. */
typedef struct {
    hl_str frames;
    /* If they were read while or after the thread may have run on: a second reading of them, the
     * sampled part of its native stack as it was by then, and whether they are of no use if the
     * thread had moved. */
    hl_str frames_again, native_now;
    bool is_late, only_in_place;
} hl_perf_python_stack;

typedef struct {
    uint64_t ip, period;
    hl_str readings; /* Pairs of a count and an id, `reading_size` apart. */
    size_t reading_size, reading_id_at;
    hl_str chain, raw, registers, stack;
    bool is_64_bit;
    bool is_deferred; /* Its user stack comes later, in the record that has this `cookie`. */
    uint64_t cookie;
    hl_perf_python_stack python;
} hl_perf_sample;

/* Its texts point into the record's bytes. */
typedef struct {
    hl_perf_record_header header;
    hl_perf_event *event;
    uint64_t time;     /* 0 if it has none. */
    uint32_t pid, tid; /* HL_NONE if it has none. */
    union {
        hl_perf_sample sample; /* Also of a deferred chain. */
        hl_perf_mmap mmap;     /* Also of a kernel symbol, whose name is the path. */
        hl_str name;
        hl_str body; /* Of a type of the agent's own, padded to 8 bytes. */
        struct {
            uint32_t pid, tid;
        } parent;
        uint64_t lost;
    };
} hl_perf_record;

/* Decodes one of the kernel's records, given whole. False if it is malformed. */
bool hl_perf_decode(const hl_perf_events *events, hl_str bytes, hl_perf_record *out);

/* A sample's user registers. False if it lacks those that unwinding starts from. */
bool hl_perf_registers(const hl_perf_record *record, hl_cpu cpu, hl_registers *out);
/* The bits to ask the kernel for, to get those. */
uint64_t hl_perf_register_mask(hl_cpu cpu);

#endif
