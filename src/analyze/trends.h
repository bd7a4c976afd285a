/* trends.h: a history's series with their steps. */
#ifndef HL_TRENDS_H
#define HL_TRENDS_H

#include "analyze/view.h"
#include "model/history.h"
#include "stats/steps.h"

typedef struct {
    /* Its `metric` may be "all"; `focus` and `ignore` choose series by name. */
    const hl_view_options *view;
    double min_change;
    bool higher_is_better; /* For series that do not say. */
    size_t threads;
} hl_trend_options;

typedef struct {
    const hl_history_series *series; /* It has at least one point. */
    bool more_is_better;
    bool positive;        /* Otherwise percentages mean little. */
    hl_steps steps;       /* A step's `at` is an index in the series' `points`. */
    double drift;         /* Of a series without steps, from its first third to its last; or 0. */
    size_t commits_since; /* That the history has after the series' last. */
} hl_trend;

/* It borrows from its history. */
typedef struct {
    const hl_history *history;
    HL_VEC(hl_trend) all; /* In the order of the history. */
    hl_str other_metrics; /* Those that were not chosen, with commas between. */
    hl_arena arena;
} hl_trends;

/* Release `out` whatever happens. */
bool hl_trends_find(const hl_history *history, const hl_trend_options *options, hl_trends *out,
                    hl_error *err);
void hl_trends_free(hl_trends *trends);

/* Sets up to `most` heights from 0 to 1, and returns how many. Each is the median of its values, so
 * that one outlier does not flatten the rest. */
size_t hl_series_outline(const hl_history_series *series, double *heights, size_t most);

static inline bool hl_step_is_worse(const hl_trend *trend, const hl_step *step)
{
    return (step->after > step->before) != trend->more_is_better;
}

/* The newest step or jump among the last `recent` values that is surely worse than the fraction
 * `limit`, and that has not been made good since; or null. */
const hl_step *hl_trend_regression(const hl_trend *trend, size_t recent, double limit);

#endif
