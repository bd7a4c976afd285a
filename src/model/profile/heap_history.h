/* heap_history.h: how much memory each stack of a heap profile held over time.
 *
 * The recording is cut into at most a few hundred equal periods, and each is represented by the
 * moment in it at which most memory was live. So a brief spike is kept with those who caused it,
 * and the size follows the number of stacks, not the length of the recording. */
#ifndef HL_HEAP_HISTORY_H
#define HL_HEAP_HISTORY_H

#include "base/mem.h"

typedef struct {
    int64_t ns;              /* Since the start. */
    uint64_t resident_bytes; /* Of all processes, at about that time; 0 if unknown. */
} hl_heap_moment;

/* What a stack holds at a moment, less what it held at the one before. */
typedef struct {
    uint32_t row; /* The stack's row of the metric alloc_space. */
    uint32_t moment;
    int64_t bytes;
} hl_heap_change;

/* All zero is none. Of a command that was repeated, it is the first run's. */
typedef struct {
    HL_VEC(hl_heap_moment) moments; /* In order of time. The last is the end. */
    HL_VEC(hl_heap_change) changes; /* In no order. */
    uint32_t peak;                  /* The moment that the metric peak_space is of. */
    uint64_t peak_resident_bytes;   /* 0 if unknown. */
} hl_heap_history;

static inline void hl_heap_history_free(hl_heap_history *history)
{
    free(history->moments.at);
    free(history->changes.at);
    *history = (hl_heap_history){0};
}

#endif
