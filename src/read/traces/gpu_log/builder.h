/* builder.h: gathers a log's encoders into frames, and lays those end to end in a trace. */
#ifndef HL_GPU_LOG_BUILDER_H
#define HL_GPU_LOG_BUILDER_H

#include "base/hash.h"
#include "base/observer.h"
#include "read/read.h"
#include "read/traces/gpu_log/encoders.h"
#include "read/traces/gpu_log/line.h"

typedef struct hl_log_builder hl_log_builder;

/* Adds a track to the open input. `needs` are those of the read request, and `file_size` is 0 when
 * unknown. */
hl_log_builder *hl_log_builder_new(hl_trace *trace, const hl_read_request *request,
                                   uint64_t file_size);
void hl_log_builder_free(hl_log_builder *builder);

/* These two may be called on any thread. The second appends an encoder's list of arguments, with a
 * guess at its place among its frame's lines. */
hl_digest hl_log_shape_key(const hl_pass_shape *shape);
void hl_log_builder_put_args(const hl_log_builder *builder, const hl_encoder_line *line,
                             uint32_t order, hl_buf *out);

/* Finds or makes the id of a shape. That of work that is no render pass is 0. */
uint32_t hl_log_builder_shape(hl_log_builder *builder, const hl_pass_shape *shape);

typedef struct {
    uint64_t frame, index, segment;
    int64_t start, duration; /* In nanoseconds. */
    uint32_t shape;
    uint32_t order, args; /* The guess, and the id of the list that was made with it. */
    uint32_t args_len;
    bool many_draws;
} hl_log_encoder;

/* In the order of the log. */
void hl_log_builder_add(hl_log_builder *builder, const hl_log_encoder *encoder);
void hl_log_builder_add_totals(hl_log_builder *builder, const hl_totals_line *totals);

/* For a log that is still being written: leaves out the last frame if its frame line is to come. */
void hl_log_builder_drop_unfinished(hl_log_builder *builder);

/* Gives the spans their times and labels, adds the frames' marks, and warns of what was odd. */
bool hl_log_builder_finish(hl_log_builder *builder, const char *file, const hl_observer *observer,
                           hl_error *err);

#endif
