/* launch_samples.h: the figures of one launch, from samples of its progress and its use of CPU and
 * memory. docs/reference/suites.md defines them. */
#ifndef HL_LAUNCH_SAMPLES_H
#define HL_LAUNCH_SAMPLES_H

#include "model/runs/launches.h"

typedef struct {
    double time_s, cpu_s;
    double operations;
} hl_progress_sample;

typedef struct {
    double time_s, cpu_s;
    double background_s, resident_bytes; /* The first is NaN until such a thread was seen. */
} hl_usage_sample;

typedef struct {
    HL_VEC(hl_progress_sample) reports; /* When it told its count of operations. */
    HL_VEC(hl_usage_sample) ticks;      /* At even intervals. */
    double first_s;                     /* NaN if it never told. */
    double wall_s, cpu_s, peak_bytes, other_cores;
    bool dismissed; /* It was stopped when its duration was over. */
} hl_launch_samples;

/* Sets all the figures, to NaN where the launch cannot give one, and `unit` to what the cost is
 * for: "op", "s" or "run". Fails if it cannot give the cost. */
bool hl_launch_figures_of(const hl_launch_samples *samples, double settle_s,
                          double figures[HL_LAUNCH_FIGURES], const char **unit, hl_error *err);

#endif
