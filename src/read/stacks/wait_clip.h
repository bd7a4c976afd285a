/* wait_clip.h: under --time, a wait counts for its part inside the range. */
#ifndef HL_WAIT_CLIP_H
#define HL_WAIT_CLIP_H

#include "read/read.h"

/* Cuts the wait down to that part. False if it has none. Its times are those of --time. */
static inline bool hl_clip_wait(const hl_time_range *range, int64_t *start_ns, uint64_t *length_ns)
{
    if (!range->given)
        return true;
    hl_fixed end_ns = HL_MIN((hl_fixed)*start_ns + *length_ns, (hl_fixed)range->to_ns);
    *start_ns = HL_MAX(*start_ns, range->from_ns);
    *length_ns = end_ns > *start_ns ? (uint64_t)(end_ns - *start_ns) : 0;
    return *length_ns > 0;
}

#endif
