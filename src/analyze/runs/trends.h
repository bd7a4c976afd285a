/* trends.h: runs over a series of commits, with their steps. */
#ifndef HL_TRENDS_H
#define HL_TRENDS_H

#include "analyze/profile/view.h"
#include "analyze/runs/history_table.h"
#include "stats/watch.h"

/* The chance that noise in any of the series makes one commit stand out, for better or worse. */
#define HL_SIGNAL_LEVEL 0.02

typedef struct {
    /* Its `metric` may be "all"; `focus` and `ignore` choose series by name. */
    const hl_view_options *view;
    const char *file; /* For notices about the order of its rows. */
    const hl_observer *observer;
    double min_change;
    bool higher_is_better; /* For series that do not say. */
    size_t threads;
    /* For a gate: its limit, else NaN; and the commit that it judges, or null for the last. */
    double limit;
    const char *commit;
} hl_trend_options;

typedef struct {
    const hl_history_series *series; /* It has at least one point. */
    bool more_is_better;
    bool positive;  /* Otherwise percentages mean little. */
    hl_steps steps; /* A step's `at` is an index in the series' `points`. */
    double drift;   /* Of a series without steps, from its first third to its last; or 0. */
    /* The last value alone is far beyond the noise: a new step, or a bad measurement. */
    bool jumped;
    hl_step jump;

    hl_watch watch;       /* Of the first `watched` points. Without a gate it may be empty. */
    size_t watched;       /* The points up to the judged commit. */
    size_t commits_since; /* From the last of those to the judged commit. */
} hl_trend;

/* It borrows from its runs. */
typedef struct {
    hl_history_table history;
    HL_VEC(hl_trend) all; /* In the order of the history. */
    hl_str other_metrics; /* Those that were not chosen, with commas between. */
    hl_arena arena;
} hl_trends;

/* Release `out` whatever happens. */
bool hl_trends_find(const hl_runs *runs, const hl_trend_options *options, hl_trends *out,
                    hl_error *err);
void hl_trends_free(hl_trends *trends);

/* Sets up to `most` heights from 0 to 1, and returns how many. Each is the median of its values, so
 * that one outlier does not flatten the rest. */
size_t hl_series_outline(const hl_history_series *series, double *heights, size_t most);

static inline bool hl_step_is_worse(const hl_trend *trend, const hl_step *step)
{
    return (step->after > step->before) != trend->more_is_better;
}

/* Whether spikes about as tall as this young step are so common, in its series or across the
 * history, that it may well be another. */
bool hl_trends_has_spikes_like(const hl_trends *trends, const hl_trend *trend, const hl_step *step);

#endif
