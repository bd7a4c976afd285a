/* life.h: the figures of one launch, from what was seen of it. docs/suites.md defines them. */
#ifndef HL_LIFE_H
#define HL_LIFE_H

#include "model/runs/launches.h"

typedef struct {
    double time_s, cpu_s;
    double operations;
} hl_life_report;

typedef struct {
    double time_s, cpu_s;
    double background_s, resident_bytes; /* The first is NaN until such a thread was seen. */
} hl_life_tick;

typedef struct {
    HL_VEC(hl_life_report) reports; /* When it told its count of operations. */
    HL_VEC(hl_life_tick) ticks;     /* At even intervals. */
    double first_s;                 /* NaN if it never told. */
    double wall_s, cpu_s, peak_bytes, other_cores;
    bool dismissed; /* It was stopped when its duration was over. */
} hl_life;

/* Sets all the figures, to NaN where the launch cannot give one, and `unit` to what the cost is
 * for: "op", "s" or "run". Fails if it cannot give the cost. */
bool hl_life_figures(const hl_life *life, double settle_s, double figures[HL_LAUNCH_FIGURES],
                     const char **unit, hl_error *err);

#endif
