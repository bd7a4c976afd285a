/* held_rows.h: a profile's rows, added up before it is known which metrics the file has and which
 * of them is the default. Until they are released, a row's `metric` is a number of the reader's
 * own, called its kind. All zero but `request` is empty. */
#ifndef HL_HELD_ROWS_H
#define HL_HELD_ROWS_H

#include "read/read.h"

typedef struct {
    const hl_read_request *request;
    HL_VEC(hl_row) rows;
    hl_sample_times times;
    hl_map ids;
    uint32_t kinds; /* A bit for each kind that was met, inside --time or not. */
} hl_held_rows;

/* Leaves out a row that lies outside --time. Its weight is below 2^64, and its kind below 32. */
void hl_hold_row(hl_held_rows *held, hl_row row, int64_t since_start_ns);

static inline bool hl_held_rows_have(const hl_held_rows *held, uint32_t kind)
{
    return held->kinds >> kind & 1;
}

/* Adds the rows to the profile, those of kind N to its metric `metrics[N]`. */
bool hl_release_rows(hl_held_rows *held, const uint32_t *metrics, hl_profile *profile,
                     hl_error *err);
void hl_held_rows_free(hl_held_rows *held);

#endif
