/* predict.h: what a step would take after a change, by replaying the graph. Times are nanoseconds
 * of the mean step. */
#ifndef HL_WHY_PREDICT_H
#define HL_WHY_PREDICT_H

#include "analyze/why/path.h"

/* The spans whose short or full name matches, and all that they hold, take `factor` times as long.
 * The time in which they wait for others is not theirs, and is not scaled. */
typedef struct {
    hl_regex *pattern;
    double factor;
    bool matches_brackets; /* It may match a name such as "[launch latency]". */
} hl_what_if;

/* Where several changes apply to a span, their factors multiply. Fails if one matches no span. */
bool hl_predict(const hl_graph *graph, const hl_what_if *changes, size_t count, double *length,
                hl_error *err);

typedef enum {
    HL_TROUBLE_NONE, /* The change is to remove the spans of one name. */
    HL_TROUBLE_TINY_LAUNCHES,
    HL_TROUBLE_PAGEABLE_COPY,
    HL_TROUBLE_SYNC,
    HL_TROUBLE_INPUT,
    HL_TROUBLE_COMMUNICATION,
    HL_TROUBLE_STRAGGLER,
    HL_TROUBLE_PREEMPTION,
    HL_TROUBLES
} hl_trouble;

typedef struct {
    hl_trouble trouble; /* The well-known pattern that the change cures. */
    uint32_t name;      /* Of the spans, or HL_NONE if the change is to more than one name. */
    double gain;
} hl_advice;

typedef HL_VEC(hl_advice) hl_advice_list;

/* The changes that gain at least 0.5% of the step, the largest gain first. */
hl_advice_list hl_advise(const hl_graph *graph, const hl_critical_path *path);

#endif
