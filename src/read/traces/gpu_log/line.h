/* line.h: the grammar of the Metal GPU encoder log. */
#ifndef HL_GPU_LOG_LINE_H
#define HL_GPU_LOG_LINE_H

#include "base/base.h"

/* A decimal number with nine places, as thousandths and what is left of them. */
typedef struct {
    int64_t thousandths; /* Rounded. */
    int32_t billionths;  /* Of either sign; 0 for a number with up to three places. */
} hl_log_real;

/* What decides a render pass's labels. It has no padding. */
typedef struct {
    uint64_t width, height, colors, depth, color_format, depth_format;
} hl_pass_shape;

typedef struct {
    uint64_t frame, index, segment, pass;
    hl_log_real us, start_us;
    bool is_pass, has_traffic, has_formats;
    hl_pass_shape shape; /* These five are a render pass's, */
    uint64_t loads, draws, load_kb, store_kb;
    uint64_t copies, updates, dispatches; /* and these the other work's. */
    uint32_t shape_id; /* For the caller to set. It stays until the shape is read anew. */
} hl_encoder_line;

/* The host's own totals. */
typedef struct {
    uint64_t frame, encoders;
    hl_log_real render_ms, compute_ms;
} hl_totals_line;

enum { HL_PHASE_TIMES = 6, HL_PHASE_VALUES = 9 };

typedef struct {
    uint64_t phase;
    hl_str config;
    hl_log_real values[HL_PHASE_VALUES];
    size_t value_count;
    bool tail_is_damaged; /* The times are sound, and what follows them is not. */
} hl_phase_line;

typedef enum { HL_LOG_OTHER, HL_LOG_ENCODER, HL_LOG_TOTALS, HL_LOG_PHASE } hl_log_kind;

typedef struct {
    hl_log_kind kind;
    bool damaged; /* The line has the start of a record besides any that was read. */
    union {
        hl_encoder_line *encoder; /* In the parser, until its next line. */
        hl_totals_line totals;
        hl_phase_line phase;
    };
} hl_log_line;

typedef struct {
    char bytes[88];
    size_t len; /* 0 for none. */
} hl_log_excerpt;

/* A pass's line is mostly that of the same pass a frame ago. So the last encoder of each index is
 * kept, with the text before and after the fields that vary. All zero is ready for use. */
typedef struct {
    struct hl_recent_encoder {
        hl_encoder_line line;
        hl_log_excerpt middle, tail;
    } recent[256];
} hl_log_parser;

/* Reads the first whole record of a line. Its ending must follow it in memory, as the first of
 * this many bytes that can be read. */
enum { HL_LOG_PADDING = 40 };
void hl_log_line_parse(hl_log_parser *parser, hl_str line, hl_log_line *out);

/* Whether the start of a record stands anywhere in `text`. */
bool hl_log_has_record(hl_str text);

#endif
