/* heap_protocol.h: what the agent tells hotlap of a program's memory.
 *
 * A block of `size` bytes is sampled with probability 1 - exp(-(size + 1) / interval), and its
 * record then has a stack. Independently, and with the same probability, it is a *scout*, which
 * needs no stack. Scouts find the moment of the peak, and samples say what was live then. Letting
 * the samples do both would overstate the peak, since the highest of many noisy figures is one that
 * erred upwards. */
#ifndef HL_AGENT_HEAP_PROTOCOL_H
#define HL_AGENT_HEAP_PROTOCOL_H

#include <stdint.h>

typedef enum {
    HL_HEAP_BY_MALLOC,
    HL_HEAP_BY_PYMALLOC,
    HL_HEAP_BY_MMAP,
    HL_HEAP_FREED,
    HL_HEAP_UNMAPPED,
    HL_HEAP_EXITED,
    /* The program allocates where the agent cannot see. */
    HL_HEAP_HAS_OWN_MALLOC,
    HL_HEAP_HAS_OWN_NEW,
    HL_HEAP_HAS_GO,
    HL_HEAP_HAS_FREE_THREADED_PYTHON,
} hl_heap_event_kind;

/* The raw data of a sample, or the body of a record of the type HL_AGENT_HEAP_RECORD. */
typedef struct {
    uint64_t address, size;
    uint32_t interval; /* 0 if the block was certain to be both a sample and a scout. */
    uint16_t kind;
    uint16_t is_scout;
} hl_heap_event;

/* Stands for an interval that follows the rate of allocation. */
#define HL_HEAP_ADAPTIVE UINT32_MAX

/* What all processes share to adapt the interval. They race, which only blurs the averages: each
 * sample is weighed by the interval that it was really drawn with. */
typedef struct {
    uint64_t last_ns;                      /* Of the latest sample or scout. */
    uint64_t gaps_ns, costs_ns, intervals; /* Decaying sums over the recent ones. */
    uint64_t spent_ns;                     /* Of the allowance for bursts. */
    uint32_t growth; /* It rises while most of the noticed blocks stay, and else falls to 0. */
    uint32_t least_interval; /* hotlap raises it as the live samples grow in number. */
} hl_heap_pace;

#endif
