/* traits.h: what a reader states about the tool that made a capture, so that nothing else needs to
 * know the format. All zero states nothing. */
#ifndef HL_TRAITS_H
#define HL_TRAITS_H

#include "base/base.h"

typedef struct {
    /* How the tool's own scripts fold its stacks, which `fold` does alike by default. */
    bool folds_tidy_names; /* As --names perf does. */
    bool folds_heaviest_first;
    bool cannot_inline; /* Its inlined frames were settled when it was printed. */

    bool tracks_are_job_slots; /* A trace has as many as there were jobs at once. */

    /* Linux's kernel walked the stacks, if the profile is `rooted_at_threads`. A stack of one user
     * frame is then a broken one. */
    bool kernel_walks_stacks;
    const char *broken_stacks_cure; /* Null for that of `hotlap record`. */
    const char *no_stacks_cure;     /* Null if samples without callers are no fault. */
    struct {
        uint32_t depth; /* 0 if stacks are never cut off. */
        const char *name, *cure;
    } depth_limit;
} hl_traits;

/* The start of each `broken_stacks_cure`, which ends in a command. */
#define HL_BROKEN_STACKS_CURE "Build with -fno-omit-frame-pointer, or record with "

#endif
