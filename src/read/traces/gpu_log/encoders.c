/* The columns, figures and labels are those of gpuprof.py's tables. */
#include "read/traces/gpu_log/encoders.h"

#include <inttypes.h>

const char *const hl_encoder_keys[HL_ENCODER_KEYS] = {
    "order",           "draws",      "load_kb",  "store_kb",     "exact_us",     "exact_start_us",
    "frame",           "index",      "segment",  "pass",         "width",        "height",
    "colors",          "depth",      "loads",    "color_format", "depth_format", "copies",
    "uniform_updates", "dispatches", "start_ns", "render_ms",    "compute_ms",
};

static const hl_iteration_column columns[] = {
    {HL_SHOWS_TIME, NULL, "Time ms", 1000, 2},
    {HL_SHOWS_SUM, NULL, "Work ms", 1000, 2},
    {HL_SHOWS_IDLE, NULL, "GPU idle ms", 1000, 2},
    {HL_SHOWS_SPANS, NULL, "Spans"},
    {HL_SHOWS_HOLDERS, "passes", "Passes"},
    {HL_SHOWS_TOTAL, "draws", "Draws", 1, 0, .total = 0},
    {HL_SHOWS_TOTAL, "load_kb", "Load MB", 1024, 0, .total = 1},
    {HL_SHOWS_TOTAL, "store_kb", "Store MB", 1024, 0, .total = 2},
    {HL_SHOWS_NUMBER, "render_ms", "Render ms", 1, 2},
    {HL_SHOWS_NUMBER, "compute_ms", "Compute ms", 1, 2},
    {0},
};

static const hl_iteration_column group_columns[] = {
    {HL_SHOWS_NAME, NULL, "Group"},
    {HL_SHOWS_SPANS, NULL, "Count", 1, 1},
    {HL_SHOWS_SUM, NULL, "Time ms", 1000, 2},
    {HL_SHOWS_SHARE, NULL, "%", 1, 1},
    {HL_SHOWS_EACH, NULL, "Each us", 1, 1},
    {HL_SHOWS_TOTAL, "draws", "Draws", 1, 0, .total = 0},
    {HL_SHOWS_TOTAL, "load_kb", "Load MB", 1024, 1, .total = 1},
    {HL_SHOWS_TOTAL, "store_kb", "Store MB", 1024, 1, .total = 2},
    {0},
};

static hl_str pixel_format(hl_args args, hl_str key)
{
    hl_arg arg;
    return hl_args_find(args, key, &arg) && arg.kind == HL_ARG_TEXT ? arg.text : HL_S("-");
}

static hl_str describe(hl_args args, hl_arena *arena)
{
    uint64_t n[HL_ENCODER_KEYS];
    for (size_t key = 0; key < HL_ENCODER_KEYS; key++)
        n[key] = hl_args_count(args, hl_encoder_keys[key]);
    if (!hl_args_find(args, HL_S("draws"), &(hl_arg){0}))
        return hl_str_printf(arena,
                             "compute / copy after pass %" PRIu64 ": copies %" PRIu64
                             " (uniform updates %" PRIu64 ") dispatches %" PRIu64,
                             n[HL_ENCODER_PASS], n[HL_ENCODER_COPIES], n[HL_ENCODER_UPDATES],
                             n[HL_ENCODER_DISPATCHES]);
    hl_str color = pixel_format(args, HL_S("color_format"));
    hl_str depth = pixel_format(args, HL_S("depth_format"));
    return hl_str_printf(arena,
                         "pass %" PRIu64 " %" PRIu64 "x%" PRIu64 " %" PRIu64 "c%s draws %" PRIu64
                         " loads %" PRIu64 " load %" PRIu64 " KB store %" PRIu64 " KB %.*s/%.*s",
                         n[HL_ENCODER_PASS], n[HL_ENCODER_WIDTH], n[HL_ENCODER_HEIGHT],
                         n[HL_ENCODER_COLORS], n[HL_ENCODER_DEPTH] ? "+d" : "", n[HL_ENCODER_DRAWS],
                         n[HL_ENCODER_LOADS], n[HL_ENCODER_LOAD_KB], n[HL_ENCODER_STORE_KB],
                         HL_STR_ARG(color), HL_STR_ARG(depth));
}

static const char *const listed[] = {
    "segment",      "pass",         "width",  "height",          "colors",
    "depth",        "draws",        "loads",  "load_kb",         "store_kb",
    "color_format", "depth_format", "copies", "uniform_updates", "dispatches",
    NULL,
};

static const hl_marked_work encoders = {
    .number = "frame",
    .start_ns = "start_ns",
    .order = "order",
    .exact_us = "exact_us",
    .exact_start_us = "exact_start_us",
    .summed = {"draws", "load_kb", "store_kb"},
    .index = "index",
    .listed = listed,
    .describe = describe,
};

const hl_iteration_kind hl_encoded_iterations = {
    .category = "gpuprof",
    .name = "Frame",
    .marked = &encoders,
    .is_rendered = true,
    .columns = columns,
    .group_columns = group_columns,
    .span_name = "shape",
    .span_category = "class",
    .how_timed = "from first start to last end on the GPU",
    .when_missing = "there are no spans or encoders; " HL_ENCODER_HINT,
};
