/* input_weights.h: how much each of many files weighs under the filters. They are seen one after
 * another, and not kept. */
#ifndef HL_INPUT_WEIGHTS_H
#define HL_INPUT_WEIGHTS_H

#include "analyze/trace/span_filter.h"
#include "model/capture.h"
#include "stats/quantile.h"

typedef struct {
    hl_str file;
    hl_fixed weight;
    hl_fixed sum;   /* Of a trace's spans' whole durations. */
    uint64_t count; /* Of samples or spans. */
    hl_str hottest; /* The function or span with the most weight of its own; empty if none. */
    hl_fixed hottest_weight;
} hl_input_weight;

/* All zero is empty. */
typedef struct {
    hl_strings texts;
    HL_VEC(hl_input_weight) rows; /* In the files' order. */
    hl_view whole;                /* The metric and the totals, with no stacks. */
} hl_input_weights;

/* The first profile settles the metric. One that lacks it gets no row, which the observer is told.
 */
bool hl_input_weights_add(hl_input_weights *weights, const hl_capture *capture, const char *file,
                          const hl_span_scope *scope, const hl_observer *observer, hl_error *err);
void hl_input_weights_free(hl_input_weights *weights);

#endif
