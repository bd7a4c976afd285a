/* rows.h: the rows of a frame-time capture, and which of them are one frame.
 *
 * With frame generation PresentMon writes a row each time that a present reaches the screen. Such
 * rows repeat the present's time, or have none, and only one has the application's CPU time. */
#ifndef HL_PRESENT_ROWS_H
#define HL_PRESENT_ROWS_H

#include "base/number.h"
#include "model/trace/trace.h"

typedef enum { HL_PRESENT_FATE_UNKNOWN, HL_PRESENT_SHOWN, HL_PRESENT_DROPPED } hl_present_fate;

typedef struct {
    hl_fixed time;                                 /* In the file's unit; 0 if it has none. */
    double cpu_busy_ms, gpu_busy_ms, displayed_ms; /* NaN for one that is absent. */
    double elapsed_ns;                             /* MangoHud's time of writing the row, or NaN. */
    uint32_t track, type;                          /* The second is one of the trace's strings. */
    double game_ms, render_ms, rhi_ms;             /* Of an engine's threads; 0 or NaN if absent. */
    uint32_t events; /* A string: what the engine noted in this frame. */
    hl_present_fate fate;
    bool is_merged;       /* Another row stands for its present. */
    uint32_t first, next; /* The rows of its present, as a list that ends in HL_NONE. */
} hl_present_row;

static inline int64_t hl_present_ns(const hl_present_row *row, int64_t unit_ns)
{
    return (int64_t)HL_MAX((row->time * unit_ns + HL_FIXED_ONE / 2) / HL_FIXED_ONE, 1);
}

/* A track's latest present. */
typedef struct {
    uint64_t stamp;
    uint32_t standing, last; /* The row that stands for it, and its last. */
} hl_open_present;

/* All zero is empty. */
typedef struct {
    hl_present_row *at;
    size_t len, cap;
    bool has_time;                /* Some row does. */
    HL_VEC(hl_open_present) open; /* By track. */
    hl_buf args;
} hl_present_rows;

/* `stamp` is a hash of when the row's present or CPU work began, or 0 if the row must stay apart.
 */
void hl_present_rows_add(hl_present_rows *rows, hl_present_row row, uint64_t stamp);

/* Adds to the trace the arguments of the frame that row `index` stands for, and returns their id.
 */
uint32_t hl_present_rows_args(hl_present_rows *rows, size_t index, hl_trace *trace);

void hl_present_rows_free(hl_present_rows *rows);

#endif
