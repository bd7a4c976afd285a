/* repeats.h: the runs of a repeated command, each as a capture of its own. */
#ifndef HL_DIFF_REPEATS_H
#define HL_DIFF_REPEATS_H

#include "analyze/diff/diff.h"

typedef struct {
    hl_profile *profile; /* It owns only its rows, metrics and times. */
} hl_repeat;

/* All zero is empty. It borrows from the inputs that were added. */
typedef struct {
    HL_VEC(hl_diff_input) inputs;
    HL_VEC(hl_repeat) runs;
    hl_arena arena;
} hl_repeats;

/* Appends an input for each finished run of `input`, or else `input` itself. */
void hl_repeats_add(hl_repeats *repeats, const hl_diff_input *input);
void hl_repeats_free(hl_repeats *repeats);

#endif
