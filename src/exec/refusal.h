/* refusal.h: finding, in what a confined program printed, the write that it was refused. The
 * kernel tells only the program, so its message is all there is. */
#ifndef HL_REFUSAL_H
#define HL_REFUSAL_H

#include "exec/confine.h"

/* The paths are absolute, as hotlap sees them, and live in the arena. */
typedef struct {
    bool is_likely;     /* The output has the words of a refusal, whether or not a path is known. */
    const char *path;   /* Null unless the user may write there, and the rules forbid it. */
    const char *folder; /* The nearest that exists above `path`: granting it allows the write. */
} hl_refusal;

/* The first refusal in `output`, of a program that started in `folder`. */
hl_refusal hl_refusal_in(const hl_confinement *confinement, const char *folder, hl_str output,
                         hl_arena *arena);

#endif
