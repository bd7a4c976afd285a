/* ids.h: what the models share. */
#ifndef HL_IDS_H
#define HL_IDS_H

#include "base/mem.h"

/* A process or thread id that the capture does not state. */
#define HL_NO_ID INT64_MIN

/* Nanoseconds from `from` up to but not including `to`. */
typedef struct {
    int64_t from, to;
} hl_window;

#define HL_ALL_TIME ((hl_window){INT64_MIN, INT64_MAX})

/* How much of a stretch of time lies inside the window. */
static inline int64_t hl_window_overlap(const hl_window *window, int64_t start, int64_t end)
{
    start = HL_MAX(start, window->from);
    end = HL_MIN(end, window->to);
    return end > start ? end - start : 0;
}

/* Whether any of it does. One of no length is a point. */
static inline bool hl_window_meets(const hl_window *window, int64_t start, int64_t end)
{
    return start < window->to && (end > window->from || start >= window->from);
}

#endif
