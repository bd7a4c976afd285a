/* labels.h: what encoders are called, by shape and by class, as gpuprof.py called them. */
#ifndef HL_GPU_LOG_LABELS_H
#define HL_GPU_LOG_LABELS_H

#include "read/traces/gpu_log/line.h"

/* Both labels of work that is no render pass. */
#define HL_COMPUTE_LABEL "compute / copy"

typedef enum {
    HL_SIZE_FULL,
    HL_SIZE_HALF,
    HL_SIZE_QUARTER,
    HL_SIZE_EIGHTH,
    HL_SIZE_SMALL,
    HL_SIZE_TINY, /* Or with no colour attachment, when the size does not matter. */
    HL_SIZES,
} hl_pass_size;

/* `largest_area` is that of the frame's passes with a colour attachment. */
hl_pass_size hl_size_of_pass(const hl_pass_shape *shape, uint64_t largest_area);

/* Each appends to `out`. `many_draws` means more than two. */
void hl_pixel_format_name(uint64_t format, hl_buf *out);
void hl_shape_label(const hl_pass_shape *shape, hl_buf *out);
void hl_class_label(const hl_pass_shape *shape, hl_pass_size size, bool many_draws, hl_buf *out);

#endif
