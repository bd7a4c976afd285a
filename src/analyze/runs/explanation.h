/* explanation.h: the functions behind the difference between two timed commands. */
#ifndef HL_EXPLANATION_H
#define HL_EXPLANATION_H

#include "analyze/diff/diff.h"

typedef struct {
    size_t subject;  /* In the timings; it is compared with its base. */
    size_t runs;     /* Of the command in each profile, so weights are of that many runs. */
    bool waiting;    /* The profiles are of where it waits, not of where it computes. */
    bool is_counted; /* They are of the measured runs themselves, instruction by instruction. */
    hl_diff diff;
    hl_diff lines; /* If it is counted: the same by line. */
} hl_explanation;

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
