/* gauges.h: what `bench` measures of one run of a command. */
#ifndef HL_GAUGES_H
#define HL_GAUGES_H

typedef enum {
    HL_WALL,
    HL_CPU,
    HL_USER,
    HL_SYSTEM,
    HL_MEMORY,
    HL_INSTRUCTIONS,
    HL_CYCLES,
    HL_BRANCH_MISSES,
    HL_CACHE_MISSES,
    HL_PAGE_FAULTS,
    HL_GAUGES,
    HL_FIRST_COUNTER = HL_INSTRUCTIONS,
} hl_gauge;

typedef struct {
    const char *name; /* As flags spell it. */
    const char *unit;
    const char *key, *shell_key; /* In JSON: a run's figure, and what was subtracted from it. */
    const char *prose;           /* As in "the change in ...". */
} hl_gauge_names;

extern const hl_gauge_names hl_gauges[HL_GAUGES];

#endif
