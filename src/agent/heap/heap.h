/* heap.h: what the functions that stand in for allocators share.
 *
 * The usual allocation costs one comparison and one subtraction, and the usual free one test of a
 * bit. Both then jump to the real function. */
#ifndef HL_AGENT_HEAP_H
#define HL_AGENT_HEAP_H

#include "agent/agent.h"

#define HL_HIDDEN __attribute__((visibility("hidden")))
#define HL_CALLER ((uintptr_t)__builtin_return_address(0))

/* sampling.c */

/* These two are in both images, so that the agent's other parts can keep their own blocks out. */

/* How many bytes of each class this thread may allocate before a block is noticed; 0 at first. */
typedef struct {
    uint32_t bytes[HL_HEAP_CLASSES];
} hl_heap_allowance;
extern HL_HIDDEN HL_THREAD_LOCAL hl_heap_allowance hl_heap_left;
/* While this is set, the thread's allocations are the agent's own or are counted elsewhere. */
extern HL_HIDDEN HL_THREAD_LOCAL bool hl_heap_is_ignored;

/* Counts an allocation that is about to be made. If this fails, the caller must pass the block to
 * hl_heap_notice. A block takes up size + 1, so that empty ones are sampled too. */
static inline bool hl_heap_passes(size_t size)
{
    uint32_t *left = &hl_heap_left.bytes[hl_heap_class_of(size)];
    if (__builtin_expect(size >= *left, 0))
        return false;
    *left -= (uint32_t)size + 1;
    return true;
}

/* Reports the block, which may be null, if it is a sample or a scout. Returns it. */
void *hl_heap_notice(void *block, size_t size, hl_heap_event_kind kind, uintptr_t caller);

/* Reports an event, with the calling thread's stack unless `caller` is 0. */
void hl_heap_report(hl_heap_event event, uintptr_t caller);

/* marks.c: one bit for each 8 bytes of the address space, which is set where a block starts that
 * hotlap knows. Each gigabyte's bits are mapped when they are first needed. */

enum { HL_REGION_BITS = 30, HL_REGIONS = 1 << 18, HL_WORDS_IN_REGION = 1 << (HL_REGION_BITS - 9) };

extern HL_HIDDEN uint64_t *hl_heap_regions[HL_REGIONS];

static inline bool hl_heap_is_marked(const void *block)
{
    uintptr_t address = (uintptr_t)block;
    uint64_t *words = __atomic_load_n(&hl_heap_regions[(address >> HL_REGION_BITS) % HL_REGIONS],
                                      __ATOMIC_RELAXED);
    if (__builtin_expect(!words, 0))
        return false;
    uint64_t word = __atomic_load_n(&words[(address >> 9) % HL_WORDS_IN_REGION], __ATOMIC_RELAXED);
    return __builtin_expect((word >> (address >> 3) % 64 & 1) != 0, 0);
}

/* False if there is no memory for the bit. */
bool hl_heap_mark(const void *block);
void hl_heap_unmark(const void *block);
/* Unmarks the block and reports that it is freed. That must come before the real free, after which
 * another thread may be given the address. */
void hl_heap_forget(const void *block);

/* mirrors.c */

/* As hl_agent_send_sample, but with only those parts of the stack that hotlap does not have. */
void hl_heap_send_sample(hl_agent_sample *sample);

/* stamp.c. The first makes the second quick. */

void hl_heap_stamps_start(void);
hl_agent_trailer hl_heap_stamp(void);

/* malloc.c */

/* Finds the real functions and connects to hotlap, once. False while that is going on. */
bool hl_heap_start(void);
/* Whether the code at this address belongs to a library that takes the place of libc's malloc. */
bool hl_heap_is_allocator(uintptr_t address);
/* How often this thread has called realloc. */
extern HL_HIDDEN HL_THREAD_LOCAL unsigned hl_heap_reallocs;

/* new.c */

/* Decides where C++'s operators lead, once. */
void hl_heap_route_new(void);

/* pymalloc.c */

void hl_heap_watch_python(void);

#endif
