/* rows.h: the sums of a recording's samples, while their stacks are still of sites. All zero is
 * empty. */
#ifndef HL_PERF_ROWS_H
#define HL_PERF_ROWS_H

#include "model/profile/profile.h"

typedef struct {
    HL_VEC(hl_row) sums;
    hl_ids first_sums; /* By stack. Most have one sum, and only the others are hashed. */
    hl_map later_sums;
    bool keeps_times;
    hl_sample_times times; /* Each one's `row` is an index of `sums`. */
    /* Samples are added several at a time, which overlaps their waits for memory. */
    hl_row waiting[32];
    int64_t waiting_ns[32];
    size_t waiting_count;
} hl_perf_rows;

void hl_perf_rows_add(hl_perf_rows *rows, hl_row sample, int64_t ns);
/* Brings `sums` up to date. */
void hl_perf_rows_settle(hl_perf_rows *rows);
void hl_perf_rows_free(hl_perf_rows *rows);

#endif
