/* levels.h: how much each site holds now, held at the peak, and held at the highest moment of each
 * period of one run. All zero is the start of a run.
 *
 * Nothing is copied when a new highest moment comes. A site saves its level only when it is about
 * to change for the first time since that moment, so each event takes constant time. */
#ifndef HL_HEAP_LEVELS_H
#define HL_HEAP_LEVELS_H

#include "model/profile/heap_history.h"

enum { HL_HEAP_PERIODS = 256 };

/* An estimate of a number of bytes. */
typedef struct {
    int64_t bytes;
    double variance;
} hl_heap_level;

/* The highest moment so far, of the run or of the current period. */
typedef struct {
    double height; /* By the scouts. */
    int64_t ns;
    uint64_t number; /* It rises with each new one. */
} hl_heap_record;

typedef struct {
    hl_heap_level now;
    /* The level at the highest moment that has this number. For a later one it is `now`. */
    hl_heap_level at_peak;
    uint64_t peak_number;
    int64_t at_period_top;
    uint64_t period_top_number;
    int64_t logged;  /* The sum of its changes in the history. */
    bool is_pending; /* It may differ from that. */
} hl_heap_site_level;

typedef struct {
    HL_VEC(hl_heap_site_level) sites;
    hl_ids pending;
    hl_heap_level scouted;
    int64_t scouted_at_peak;
    hl_heap_record peak, period_top;
    int64_t period_ns;
    /* It has a moment for each period that is over. A change's `row` is a site. */
    hl_heap_history history;
    double heights[HL_HEAP_PERIODS];
} hl_heap_levels;

/* Ends the periods that are over by then. Call it before each event. */
void hl_heap_levels_advance(hl_heap_levels *levels, int64_t ns);
/* Adds to what a site holds. For a free, both figures are negative. */
void hl_heap_levels_add(hl_heap_levels *levels, uint32_t id, hl_heap_level change);
/* Adds to the scouts' estimate of all live memory, once the event's site has been changed. */
void hl_heap_levels_scout(hl_heap_levels *levels, hl_heap_level change, int64_t ns);
/* Ends the history with a moment at `ns`. */
void hl_heap_levels_end(hl_heap_levels *levels, int64_t ns);

hl_heap_level hl_heap_level_at_peak(const hl_heap_levels *levels, uint32_t id);
void hl_heap_levels_free(hl_heap_levels *levels);

#endif
