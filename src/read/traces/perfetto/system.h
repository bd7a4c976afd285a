/* system.h: what a recording of the whole system has beside track events: ftrace's events,
 * Android's frame timeline, and stack samples. All of it waits for the end of the file, when every
 * clock, thread and symbol is known. */
#ifndef HL_PERFETTO_SYSTEM_H
#define HL_PERFETTO_SYSTEM_H

#include "io/proto.h"
#include "read/traces/ftrace/events.h"

/* A time as its packet has it. */
typedef struct {
    uint64_t ns;
    uint32_t clock; /* HL_NONE if it has none. */
} pf_stamp;

/* One layer's part in a frame: as the system expected it to go, or as it went. */
typedef struct {
    pf_stamp start, end;
    uint64_t vsync_id;
    uint32_t pid, layer, jank;
    bool is_expected, is_composition, is_dropped;
} pf_timeline_entry;

typedef struct {
    pf_stamp time;
    uint64_t weight;
    int64_t pid, tid;
    uint32_t generation; /* Of the sequence whose definitions it uses. */
    /* Both are messages in `kept`: a Callstack or InlineCallstack, and what the weight counts. */
    uint32_t stack, counter;
    bool is_inline, is_broken;
    uint32_t series; /* If the weight is a running total, 1 + its index in `last_counts`. */
} pf_sample;

typedef struct {
    hl_ftrace ftrace;
    uint32_t ftrace_clock;  /* A built-in id, or 0 for the boot clock. */
    uint64_t ftrace_offset; /* From the kernel's own clock to that one, modulo 2^64. */

    HL_VEC(pf_timeline_entry) timeline;
    hl_map open_entries; /* By cookie. */

    HL_VEC(pf_sample) samples;
    HL_VEC(pf_sample) followers; /* The other counters that were read with those samples. */
    HL_VEC(uint64_t) last_counts;
    hl_map last_count_indexes; /* By sequence, processor and follower. */
    hl_strings kept;           /* Interned messages, and others that samples need later. */
    hl_ids symbols;            /* ModuleSymbols messages. */
    uint64_t lost_samples;
} pf_system;

/* For messages whose fields are few and plain, by their numbers. */
static inline uint64_t pf_number(hl_str message, uint32_t number)
{
    return hl_proto_last(message, HL_VARINT_TAG(number)).value;
}

static inline hl_str pf_bytes(hl_str message, uint32_t number)
{
    return hl_proto_last(message, HL_BYTES_TAG(number)).bytes;
}

/* Goes through a repeated number, whether it is packed or not. */
typedef struct {
    hl_proto message, run;
    uint32_t number;
} pf_numbers;

static inline pf_numbers pf_numbers_of(hl_str message, uint32_t number)
{
    return (pf_numbers){hl_proto_over(message), .number = number};
}

static inline bool pf_next_number(pf_numbers *numbers, uint64_t *out)
{
    for (hl_proto_field field; !hl_proto_varint(&numbers->run, out);) {
        if (!hl_proto_next(&numbers->message, &field))
            return false;
        numbers->run = hl_proto_over(field.tag >> 3 == numbers->number ? field.bytes : HL_S(""));
    }
    return true;
}

#endif
