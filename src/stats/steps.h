/* steps.h: where a series stepped to a new level, by circular binary segmentation (Olshen and
 * others, 2004). docs/history.md has the rules. */
#ifndef HL_STEPS_H
#define HL_STEPS_H

#include "stats/change.h"

typedef struct {
    size_t at;            /* The first value at the new level. */
    double before, after; /* The levels, which last as far as the neighbouring steps. */
    /* (after - before) / |before|, with its 95% interval; infinite from a level of 0. */
    hl_change change;
    double p; /* The chance of so clear a step, anywhere between its neighbours, from noise. */
} hl_step;

typedef struct {
    HL_VEC(hl_step) all; /* In order. */
    double level;        /* The last, not counting a jump. */
    /* The last value alone is far beyond all earlier noise: a new step, or a bad measurement. */
    bool jumped;
    hl_step jump;
} hl_steps;

/* `values` are finite. Steps smaller than the fraction `least` are not told apart from noise. The
 * caller frees `all.at`. */
hl_steps hl_steps_find(const double *values, size_t count, double least);

#endif
