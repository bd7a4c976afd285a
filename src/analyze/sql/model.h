/* model.h: a capture as the SQL tables see it: its own memory, and the few things that it does not
 * hold (span ids, depths, self times, spelt names), each worked out when first asked for. */
#ifndef HL_SQL_MODEL_H
#define HL_SQL_MODEL_H

#include "analyze/runs/series.h"
#include "analyze/trace/slice.h"
#include "model/capture.h"

typedef struct {
    uint32_t id;
    size_t first_id; /* Of its spans. */
    uint32_t *depths;
} hl_sql_track;

typedef struct {
    const hl_capture *capture;
    const hl_trace *trace; /* One of these three is set, or before reading none. */
    const hl_profile *profile;
    const hl_runs *runs;
    hl_trace *slice; /* Owns `trace`, if the filters cut it down. */

    hl_namer namer;
    hl_arena arena;
    hl_str *names; /* Two for each string: as plain text, and as a symbol. */

    /* Track ids and span ids both run through the tracks in `order`. */
    hl_sql_track *tracks;
    int64_t **self_times; /* For each track. */
    hl_ids order;
    size_t sync_spans, all_spans;

    bool *wanted_labels, *wanted_stacks, *wanted_runs;
    HL_VEC(hl_failed_runs) failed; /* Those that the filters keep. */
    uint32_t metric;               /* HL_NONE for all. */
    uint32_t subtracted; /* The metric that has the values of `metric` below zero, or HL_NONE. */
    bool nets;           /* The two are given as one, with signs. */
    uint32_t *stack_depths;
    bool has_calls; /* Not if --focus or --ignore is given, since those select stacks. */
    bool *sampled;  /* For each stack. */
    bool *stack_is_used, *frame_is_used; /* By a wanted sample, at any depth. */
} hl_sql_model;

/* Borrows the capture, and applies the filters. Fails for the options
 * that reshape stacks or names. Release `model` even then. */
bool hl_sql_model_init(hl_sql_model *model, const hl_capture *capture,
                       const hl_slice_options *options, const hl_observer *observer, hl_error *err);
void hl_sql_model_free(hl_sql_model *model);

/* A frame's name, spelt as --names asks. */
hl_str hl_sql_frame_name(hl_sql_model *model, const hl_frame *frame);
/* A span's name, spelt as --names asks, except that a step keeps its number. */
hl_str hl_sql_span_name(hl_sql_model *model, const hl_span *span);

/* All zero is no span yet. */
typedef struct {
    const hl_span *at;
    uint32_t track, index;
} hl_sql_span;

/* Moves `span` to that id, which is below `all_spans`. */
void hl_sql_find_span(const hl_sql_model *model, size_t id, hl_sql_span *span);
uint32_t hl_sql_span_depth(hl_sql_model *model, const hl_sql_span *span);
int64_t hl_sql_span_self_time(hl_sql_model *model, const hl_sql_span *span);

static inline bool hl_sql_wants_call(const hl_sql_model *model, const hl_stated_call *call)
{
    return model->has_calls && model->wanted_labels[call->labels] &&
           (model->metric == HL_NONE || model->metric == call->metric);
}

static inline bool hl_sql_wants_row(const hl_sql_model *model, const hl_row *row)
{
    return model->wanted_labels[row->labels] && model->wanted_stacks[row->stack] &&
           (model->metric == HL_NONE || model->metric == row->metric ||
            model->subtracted == row->metric);
}

#endif
