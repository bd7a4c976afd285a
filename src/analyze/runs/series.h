/* series.h: runs as series, each the repeats of one benchmark under one variant. */
#ifndef HL_RUN_SERIES_H
#define HL_RUN_SERIES_H

#include "analyze/profile/view.h"
#include "model/runs/runs.h"

typedef struct {
    hl_str benchmark, variant, scope;
    hl_str name;      /* The benchmark, with the variant if there is one. */
    bool name_recurs; /* In another scope. */
    size_t count;     /* At least 1, in a table. */
    double *values;   /* In the order of the input. */
    const hl_measurement **measurements;
    const hl_runs *runs;
    uint32_t metric;
} hl_run_series;

/* An unnamed series of those measurements in `ids` that have the metric, which may be none. */
hl_run_series hl_run_series_of(const hl_runs *runs, const hl_ids *ids, uint32_t metric,
                               hl_arena *arena);

static inline const hl_run_metric *hl_series_metric(const hl_run_series *series)
{
    return &series->runs->metrics.at[series->metric];
}

/* What was subtracted from one of its values as the cost of measuring. */
static inline double hl_series_overhead(const hl_run_series *series, size_t index)
{
    return hl_measurement_overhead(series->runs, series->measurements[index], series->metric);
}

/* A ratio of two such remainders would be noise, or not exist. */
static inline bool hl_is_mostly_overhead(double value, double overhead)
{
    return value < overhead / 4;
}

/* Whether it is an A/B phase that is numbered below `warm_up_phases`. */
bool hl_is_warm_up(const hl_runs *runs, const hl_measurement *one, uint64_t warm_up_phases);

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
    bool more_is_better;
    HL_VEC(hl_run_series) all;     /* In order of first appearance. */
    HL_VEC(hl_failed_runs) failed; /* Likewise, and chosen by the same filters. */
    hl_arena arena;
} hl_run_table;

/* Takes the options' metric, or else the first, and leaves out A/B phases of warm-up. --focus and
 * --ignore choose series by name, and the filters that need stacks are refused. Release `out`
 * whatever happens. */
bool hl_run_table_build(const hl_runs *runs, const hl_view_options *options, hl_run_table *out,
                        hl_error *err);
void hl_run_table_free(hl_run_table *table);

typedef struct {
    uint64_t observations; /* Counts all that a summary stands for. */
    double median;
    double min, max, mean; /* NaN where only a summary is known. */
    double deviation;      /* The standard deviation; NaN for one observation or a summary. */
    double variation;      /* Standard deviation / mean; NaN for one observation. */
} hl_series_spread;

/* Without values, every figure is NaN. */
hl_series_spread hl_series_spread_of(const hl_run_series *series);

#endif
