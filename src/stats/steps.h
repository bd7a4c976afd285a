/* steps.h: where a series stepped to a new level, by circular binary segmentation (Olshen and
 * others, 2004). docs/reference/history.md has the rules. */
#ifndef HL_STEPS_H
#define HL_STEPS_H

#include "stats/estimate.h"

typedef struct {
    size_t at;            /* The first value at the new level. */
    double before, after; /* The levels, which last as far as the neighbouring steps. */
    /* (after - before) / |before|, with its 95% interval; infinite from a level of 0. */
    hl_change change;
    double p; /* The chance of so clear a step, anywhere between its neighbours, from noise. */
} hl_step;

typedef struct {
    HL_VEC(hl_step) all; /* In order. */
    double level;        /* The last. */
} hl_steps;

/* `values` are finite. Steps smaller than the fraction `least` are not told apart from noise. The
 * caller frees `all.at`. */
hl_steps hl_steps_find(const double *values, size_t count, double least);

/* Series are analysed as log(value / scale) if all their values are positive, and otherwise as
 * value / scale - origin. */
typedef struct {
    bool logs;
    double origin, scale;
} hl_scale;

/* Chooses the scale, and returns the values on it. The caller frees them. */
double *hl_scale_values(const double *values, size_t count, hl_scale *out);
/* The inverse, for one value. */
double hl_scale_value(const hl_scale *scale, double y);
/* The step from the level `before` by `rise`, which are on the scale. */
hl_step hl_step_of(const hl_scale *scale, size_t at, double before, hl_estimate rise, double p);

#endif
