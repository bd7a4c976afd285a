/* rows.h: the rows of a frame-time capture, and which of them are one frame.
 *
 * With frame generation PresentMon writes a row each time that a present reaches the screen. Such
 * rows repeat the present's time, or have none, and only one has the application's CPU time. */
#ifndef HL_FRAME_ROWS_H
#define HL_FRAME_ROWS_H

#include "base/number.h"
#include "model/trace/trace.h"

typedef enum { HL_FRAME_FATE_UNKNOWN, HL_FRAME_SHOWN, HL_FRAME_DROPPED } hl_frame_fate;

typedef struct {
    hl_fixed time;                                 /* In the file's unit; 0 if it has none. */
    double cpu_busy_ms, gpu_busy_ms, displayed_ms; /* NaN for one that is absent. */
    double elapsed_ns;                             /* MangoHud's time of writing the row, or NaN. */
    uint32_t track, type;                          /* The second is one of the trace's strings. */
    hl_frame_fate fate;
    bool is_merged;       /* Another row stands for its present. */
    uint32_t first, next; /* The rows of its present, as a list that ends in HL_NONE. */
} hl_frame_row;

/* A track's latest present. */
typedef struct {
    uint64_t stamp;
    uint32_t standing, last; /* The row that stands for it, and its last. */
} hl_open_present;

/* All zero is empty. */
typedef struct {
    hl_frame_row *at;
    size_t len, cap;
    bool has_time;                /* Some row does. */
    HL_VEC(hl_open_present) open; /* By track. */
    hl_buf args;
} hl_frame_rows;

/* `stamp` is a hash of when the row's present or CPU work began, or 0 if the row must stay apart.
 */
void hl_frame_rows_add(hl_frame_rows *rows, hl_frame_row row, uint64_t stamp);

/* Adds to the trace the arguments of the frame that row `index` stands for, and returns their id.
 */
uint32_t hl_frame_rows_args(hl_frame_rows *rows, size_t index, hl_trace *trace);

void hl_frame_rows_free(hl_frame_rows *rows);

#endif
