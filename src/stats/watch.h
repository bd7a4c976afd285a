/* watch.h: follows a series value by value, as a CI job meets it. Unlike hl_steps_find it never
 * looks ahead, so it finds a step at its first value if that is possible, and can say afterwards
 * what was known at each value. docs/reference/history.md has the rules. */
#ifndef HL_WATCH_H
#define HL_WATCH_H

#include "stats/steps.h"

enum {
    HL_LONGEST_SPIKE = 2, /* Values. A level that lasts longer is no spike if it ends. */
    HL_WATCH_MEMORY = 20, /* A step is sought among so many of the latest values. */
};

/* A step as it looked when value `seen` came. hl_watch_step gives it in the series' own unit. */
typedef struct {
    size_t at, seen;
    double before;
    hl_estimate rise;
} hl_sighting;

/* Values that left the level, which the next value then returned to. */
typedef struct {
    size_t at;
    double size; /* log(spike / level). Infinite from or to a level of 0. */
} hl_spike;

typedef struct {
    hl_scale scale;
    HL_VEC(hl_sighting) steps; /* That have lasted, in order, as they look at the end. */
    /* At each value, the newest step if that is among the latest HL_WATCH_MEMORY values. */
    HL_VEC(hl_sighting) sightings;
    HL_VEC(hl_spike) spikes;
    hl_sighting last; /* The last value against the level before it, if there are two values. */
} hl_watch;

/* `values` are finite. A step must reach the fraction `least`. */
hl_watch hl_watch_series(const double *values, size_t count, double least);
void hl_watch_free(hl_watch *watch);

/* Its `p` allows for the places that were tried. */
hl_step hl_watch_step(const hl_watch *watch, const hl_sighting *sighting);

#endif
