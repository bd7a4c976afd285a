/* encoders.h: how a GPU encoder log lies in a trace, for its reader and for the frame analysis.
 *
 * An encoder is an HL_SPAN_PASS span whose name is its shape and whose category is its class. A
 * frame is an instant mark at its first start, so that it adds no weight; it owns its process's
 * spans up to the next such mark. */
#ifndef HL_ENCODERS_H
#define HL_ENCODERS_H

#include "model/trace/trace.h"

#define HL_ENCODER_FRAME_NAME "Frame"
#define HL_ENCODER_FRAME_CATEGORY "gpuprof"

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
    HL_ENCODER_FRAME,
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
    /* A frame's mark has HL_ENCODER_FRAME, its first START, and what its frame line says. */
    HL_ENCODER_START_NS,
    HL_ENCODER_RENDER_MS,
    HL_ENCODER_COMPUTE_MS,
    HL_ENCODER_KEYS,
} hl_encoder_key;

static inline hl_str hl_encoder_key_name(hl_encoder_key key)
{
    static const char *const names[HL_ENCODER_KEYS] = {
        "order",          "draws",        "load_kb",    "store_kb",        "exact_us",
        "exact_start_us", "frame",        "index",      "segment",         "pass",
        "width",          "height",       "colors",     "depth",           "loads",
        "color_format",   "depth_format", "copies",     "uniform_updates", "dispatches",
        "start_ns",       "render_ms",    "compute_ms",
    };
    return hl_str_of(names[key]);
}

static inline bool hl_mark_starts_encoder_frame(const hl_trace *trace, const hl_mark *mark)
{
    return hl_mark_is_instant(mark) &&
           hl_str_eq(hl_trace_text(trace, mark->category), HL_S(HL_ENCODER_FRAME_CATEGORY)) &&
           hl_str_eq(hl_trace_text(trace, mark->name), HL_S(HL_ENCODER_FRAME_NAME));
}

/* The log's A/B phases are measurements of this benchmark. The variant is the configuration. */
#define HL_PHASE_BENCHMARK "frame"

/* For a log that lacks them. */
#define HL_ENCODER_HINT \
    "the host writes [gpuprof] lines when started with DM_NVN_GPUPROF set to N, N-M or every:N"
#define HL_PHASE_HINT "[ab] lines when started with DM_AB set to the frames per phase"

#endif
