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
#define HL_EMPTY_WINDOW ((hl_window){INT64_MAX, INT64_MIN})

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

/* Widens a window, which can start as HL_EMPTY_WINDOW, so that it holds a stretch of time. */
static inline void hl_window_widen(hl_window *window, int64_t start, int64_t end)
{
    *window = (hl_window){HL_MIN(window->from, start), HL_MAX(window->to, end)};
}

/* For the union of stretches that come in the order of their starts: returns what the next adds to
 * it inside `uncovered`, which then begins after that stretch. */
static inline int64_t hl_window_cover(hl_window *uncovered, int64_t start, int64_t end)
{
    int64_t added = hl_window_overlap(uncovered, start, end);
    uncovered->from = HL_MAX(uncovered->from, end);
    return added;
}

#endif
