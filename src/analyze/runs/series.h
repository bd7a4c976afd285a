/* series.h: runs as series, each the repeats of one benchmark under one variant. */
#ifndef HL_RUN_SERIES_H
#define HL_RUN_SERIES_H

#include "analyze/profile/view.h"
#include "model/runs/runs.h"

typedef struct {
    hl_str benchmark, variant, scope;
    hl_str name;      /* The benchmark, with the variant if there is one. */
    bool name_recurs; /* In another scope. */
    size_t count;     /* At least 1. */
    double *values;   /* In the order of the input. */
    const hl_measurement **measurements;
} hl_run_series;

/* The failed runs of one benchmark under one variant. There may be no series of that name. */
typedef struct {
    hl_str name; /* As a series has it; empty if the tool did not say what failed. */
    size_t count;
    bool timed; /* Their times are in the series. */
} hl_failed_runs;

/* It borrows from its runs. */
typedef struct {
    const hl_runs *runs;
    hl_str metric, unit;
    bool more_is_better, is_exact;
    HL_VEC(hl_run_series) all;     /* In order of first appearance. */
    HL_VEC(hl_failed_runs) failed; /* Likewise, and chosen by the same filters. */
    hl_arena arena;
} hl_run_table;

/* Takes the options' metric, or else the first. --focus and --ignore choose series by name, and
 * the filters that need stacks are refused. Release `out` whatever happens. */
bool hl_run_table_build(const hl_runs *runs, const hl_view_options *options, hl_run_table *out,
                        hl_error *err);
void hl_run_table_free(hl_run_table *table);

typedef struct {
    uint64_t observations; /* Counts all that a summary stands for. */
    double median;
    double min, max, mean; /* NaN where only a summary is known. */
    double variation;      /* Standard deviation / mean; NaN for one observation. */
} hl_series_spread;

hl_series_spread hl_series_spread_of(const hl_run_series *series);

#endif
