/* explanation.h: the functions behind the difference between two timed commands. */
#ifndef HL_EXPLANATION_H
#define HL_EXPLANATION_H

#include "analyze/diff/diff.h"

typedef struct {
    size_t subject;  /* In the timings; it is compared with its base. */
    double runs;     /* The weights are of this many runs of the command, or iterations. */
    bool waiting;    /* The profiles are of where it waits, not of where it computes. */
    bool is_counted; /* They are of the measured runs themselves, instruction by instruction. */
    hl_diff diff;
    hl_diff lines; /* If it is counted: the same by line. */

    /* With a harness, whose profiles are scaled since it does as much work as fits its time. The
     * texts are in `diff`'s arena. */
    hl_str benchmark;
    hl_str function; /* The benchmark's own, under which the samples lie; empty for all samples. */
    bool is_slower;
    bool is_per_iteration; /* Scaled to its time for one iteration, or else to equal totals. */
} hl_explanation;

/* What weights are given for, once divided by `runs`. */
static inline const char *hl_explanation_basis(const hl_explanation *explanation)
{
    if (!explanation->benchmark.len)
        return "one run";
    return explanation->is_per_iteration ? "one iteration" : "runs scaled to the same length";
}

typedef HL_VEC(hl_explanation) hl_explanations;

static inline void hl_explanation_free(hl_explanation *explanation)
{
    hl_diff_free(&explanation->diff);
    hl_diff_free(&explanation->lines);
}

static inline void hl_explanations_free(hl_explanations *explanations)
{
    for (size_t i = 0; i < explanations->len; i++)
        hl_explanation_free(&explanations->at[i]);
    free(explanations->at);
}

#endif
