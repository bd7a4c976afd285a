/* phases.h: the A/B phases of a GPU encoder log, summed up by configuration. */
#ifndef HL_PHASES_H
#define HL_PHASES_H

#include "model/runs/runs.h"
#include "stats/change.h"

typedef struct {
    hl_str name;
    size_t phases;
    double *medians;  /* For each metric of the runs; NaN where no phase has it. */
    hl_change change; /* Of gpu_p50 from that of the base. */
    hl_verdict verdict;
} hl_phase_config;

typedef struct {
    const hl_runs *runs;
    size_t phases, dropped;
    double margin;
    HL_VEC(hl_phase_config) configs; /* In order of first appearance. */
    const hl_phase_config *base;     /* The one called "base", or null. */
    hl_arena arena;
} hl_phase_summary;

/* Leaves out the phases numbered below `skip`, and fails if none is left. `runs` may be null, and
 * must outlive the summary. Release it whatever happens. */
bool hl_phases_summarise(const hl_runs *runs, uint64_t skip, double margin, hl_phase_summary *out,
                         hl_error *err);
void hl_phase_summary_free(hl_phase_summary *summary);

#endif
