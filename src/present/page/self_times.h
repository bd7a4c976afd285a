/* self_times.h: what the page needs to work out self time over any range as `top --time` does.
 *
 * The page takes a span's self time to be its time in the range less that of its children, and
 * gives a weightless span none. That is wrong where a filter has removed a child, where spans
 * overlap, and around a span without an end. Corrections make up the difference. */
#ifndef HL_PAGE_SELF_TIMES_H
#define HL_PAGE_SELF_TIMES_H

#include "analyze/trace/span_filter.h"

/* A stretch of time to add to a span's self time, or to take from it. */
typedef struct {
    int64_t start, end;
    uint32_t span; /* HL_NONE for time that counts in the total, but in no span that is shown. */
    int sign;
} hl_self_correction;

/* Of one track, by the spans' indexes before the filters remove any. */
typedef struct {
    int64_t *self;     /* In the window. A hidden span's is added to that of its nearest parent. */
    uint8_t *verdicts; /* From hl_span_filter_judge. */
    HL_VEC(hl_self_correction) corrections;
} hl_filtered_self_times;

hl_filtered_self_times hl_filtered_self_times_of(hl_span_filter *filter, size_t track);
void hl_filtered_self_times_free(hl_filtered_self_times *times);

#endif
