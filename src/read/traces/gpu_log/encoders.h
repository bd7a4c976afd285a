/* encoders.h: how a GPU encoder log lies in a trace.
 *
 * An encoder is an HL_SPAN_PASS span whose name is its shape and whose category is its class. A
 * frame is an instant mark at its first start. */
#ifndef HL_ENCODERS_H
#define HL_ENCODERS_H

#include "read/traces/iteration_kinds.h"

/* The keys of the arguments. */
typedef enum {
    /* With HL_NEED_ITERATIONS an encoder has these, which come first in its list. */
    HL_ENCODER_ORDER, /* Its place among its frame's lines, from 0. */
    HL_ENCODER_DRAWS, /* Every render pass has this, and no other work. */
    HL_ENCODER_LOAD_KB,
    HL_ENCODER_STORE_KB,
    HL_ENCODER_EXACT_US, /* These two only where the log has digits below a nanosecond. */
    HL_ENCODER_EXACT_START_US,
    /* With HL_NEED_ARGS it has the rest of its line. */
    HL_ENCODER_ITERATION,
    HL_ENCODER_INDEX,
    HL_ENCODER_SEGMENT,
    HL_ENCODER_PASS,
    HL_ENCODER_WIDTH,
    HL_ENCODER_HEIGHT,
    HL_ENCODER_COLORS,
    HL_ENCODER_DEPTH,
    HL_ENCODER_LOADS,
    HL_ENCODER_COLOR_FORMAT,
    HL_ENCODER_DEPTH_FORMAT,
    HL_ENCODER_COPIES,
    HL_ENCODER_UPDATES,
    HL_ENCODER_DISPATCHES,
    /* A frame's mark has HL_ENCODER_ITERATION, its first START, and what its frame line says. */
    HL_ENCODER_START_NS,
    HL_ENCODER_RENDER_MS,
    HL_ENCODER_COMPUTE_MS,
    HL_ENCODER_KEYS,
} hl_encoder_key;

extern const char *const hl_encoder_keys[HL_ENCODER_KEYS];

/* For a log that lacks them. */
#define HL_ENCODER_HINT \
    "the host writes [gpuprof] lines when started with DM_NVN_GPUPROF set to N, N-M or every:N"

#endif
