/* heap_protocol.h: what the agent tells hotlap of a program's memory.
 *
 * The bytes that a thread allocates in each class of sizes are cut into strata, and one byte of
 * each is drawn at random. The block that has it is a *sample*, and its record has a stack. A
 * second, independent draw gives a *scout*, which needs no stack. A block that is as large as a
 * stratum is both for certain.
 *
 * Scouts find the moment of the peak, and samples say what was live then. Letting
 * the samples do both would overstate the peak, since the highest of many noisy figures is one that
 * erred upwards. */
#ifndef HL_AGENT_HEAP_PROTOCOL_H
#define HL_AGENT_HEAP_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

/* Each class of sizes is sampled by itself. Most sites ask for only a few sizes, so the narrower a
 * class is, the fewer sites compete for its samples. Classes are 64 bytes wide up to 2 KiB, and
 * then there are 16 for each power of two. The last has all blocks of 64 KiB and more. */
enum { HL_HEAP_CLASSES = 113 };

static inline unsigned hl_heap_class_of(size_t size)
{
    if (__builtin_expect(size < 2048, 1))
        return (unsigned)size / 64;
    if (size >= 65536)
        return HL_HEAP_CLASSES - 1;
    unsigned doublings = (unsigned)(63 - __builtin_clzll(size / 1024));
    return 16 * doublings + (unsigned)(size / 64 >> doublings);
}

typedef enum {
    HL_HEAP_BY_MALLOC,
    HL_HEAP_BY_PYMALLOC,
    HL_HEAP_BY_MMAP,
    HL_HEAP_FREED,
    HL_HEAP_UNMAPPED,
    HL_HEAP_EXITED,
    /* The program allocates where the agent cannot see. */
    HL_HEAP_HAS_OWN_MALLOC,
    HL_HEAP_HAS_GO,
    HL_HEAP_HAS_FREE_THREADED_PYTHON,
} hl_heap_event_kind;

/* The raw data of a sample, or the body of a record of the type HL_AGENT_HEAP_RECORD. */
typedef struct {
    uint64_t address, size;
    uint32_t kind;
    /* How many bytes the block stands for, where it takes up size + 1: the lengths of the strata in
     * which it was drawn, or HL_HEAP_CERTAIN. */
    uint32_t sample_weight, scout_weight;
    uint32_t interval; /* The length of a stratum; 0 if all blocks of this kind are reported. */
} hl_heap_event;

#define HL_HEAP_CERTAIN UINT32_MAX

/* Most of a stack is as it was in the thread's previous sample, so a sample has only the lines that
 * changed. The agent and hotlap both keep *mirrors* of the rest, a few for each process. A mirror
 * has the byte of address A at A % HL_HEAP_MIRROR_BYTES. */
enum { HL_HEAP_MIRRORS = 16, HL_HEAP_MIRROR_BYTES = 1 << 16, HL_HEAP_LINE = 64 };

/* What stands in the place of a sample's stack. Patches follow it. */
typedef struct {
    uint64_t start; /* The stack pointer. */
    uint32_t size;
    uint32_t mirror; /* For HL_HEAP_MIRRORS the plain stack follows instead. */
} hl_heap_stack;

/* The bytes follow it. They do not run past the mirror's end. */
typedef struct {
    uint32_t offset, size; /* In the mirror. */
} hl_heap_patch;

/* Stands for an interval that follows the rate of allocation. */
#define HL_HEAP_ADAPTIVE UINT32_MAX

/* What all processes share to adapt the interval. They race, which only blurs the averages: each
 * sample is weighed by the interval that it was really drawn with. */
typedef struct {
    uint64_t last_ns;                      /* Of the latest stratum. */
    uint64_t gaps_ns, costs_ns, intervals; /* Decaying sums over the recent ones. */
    uint64_t demand;   /* The decaying sum of cost x interval over a longer time. */
    uint64_t spent_ns; /* Of the allowance, which time earns back. */
    uint32_t growth;   /* It rises while most of the noticed blocks stay, and else falls to 0. */
    uint32_t least_interval; /* hotlap raises it as the live samples grow in number. */
} hl_heap_pace;

#endif
