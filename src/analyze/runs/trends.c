#include "analyze/runs/trends.h"

#include <math.h>
#include <stdatomic.h>

#include "base/intern.h"
#include "base/threads.h"
#include "stats/series.h"

/* However many series there are, a last value that noise makes this unlikely is shown as a jump. */
#define JUMP_LEVEL 0.0005
/* Spikes are common if they came at more than this share of the latest commits. */
#define COMMON_SPIKES 0.03
enum { FEWEST_SPIKES = 3, SPIKE_MEMORY = 200 };

typedef struct {
    hl_trends *trends;
    const hl_trend_options *options;
    uint32_t judged_mark;
    atomic_size_t next;
} search;

/* From the first third to the last, if they have no value in common. Sorts both. */
static double drift_of(double *values, size_t count)
{
    enum { SHORTEST_THIRD = 6 };
    size_t third = count / 3;
    if (third < SHORTEST_THIRD)
        return 0;
    double *late = values + count - third;
    double change = hl_median(late, third) / hl_median(values, third) - 1;
    return late[0] > values[third - 1] || late[third - 1] < values[0] ? change : 0;
}

static void find_judged_point(const search *work, hl_trend *trend)
{
    const hl_history_table *history = &work->trends->history;
    const hl_history_series *series = trend->series;
    const char *commit = work->options->commit;
    size_t end = series->points.len;
    while (commit && end &&
           !hl_commit_is_called(hl_history_mark_of(history, series->points.at[end - 1]).commit,
                                commit))
        end--;
    if (commit && end) {
        trend->watched = end;
    } else if (history->marks_are_commits) {
        end = series->points.len;
        while (end && series->points.at[end - 1].mark > work->judged_mark)
            end--;
        trend->watched = end;
        trend->commits_since = end ? work->judged_mark - series->points.at[end - 1].mark : 0;
    } else if (!commit || series->commits_since) {
        trend->watched = series->points.len;
        trend->commits_since = series->commits_since;
    }
}

/* Watching costs more than finding steps, so without a gate it is kept for the few series whose
 * last value is far from the one before, compared with how the others move. */
static bool may_have_jumped(const double *values, size_t count)
{
    enum { COMPARED = 16 };
    size_t larger = 0;
    for (size_t i = count - HL_MIN(count - 1, (size_t)COMPARED); i + 1 < count; i++)
        larger +=
            2 * fabs(values[i] - values[i - 1]) >= fabs(values[count - 1] - values[count - 2]);
    return larger < COMPARED / 3;
}

static void find_steps(void *context)
{
    search *work = context;
    const hl_trend_options *options = work->options;
    HL_AUTOFREE HL_VEC(double) values = {0};
    for (size_t i; (i = atomic_fetch_add(&work->next, 1)) < work->trends->all.len;) {
        hl_trend *trend = &work->trends->all.at[i];
        trend->positive = true;
        values.len = 0;
        for (size_t k = 0; k < trend->series->points.len; k++) {
            HL_PUSH(values, trend->series->points.at[k].value);
            trend->positive &= HL_LAST(values) > 0;
        }
        trend->steps = hl_steps_find(values.at, values.len, options->min_change);
        find_judged_point(work, trend);
        if (!isnan(options->limit) || may_have_jumped(values.at, values.len))
            trend->watch = hl_watch_series(values.at, trend->watched,
                                           fmin(options->min_change, options->limit));
        if (trend->positive && trend->steps.all.len == 0)
            trend->drift = drift_of(values.at, values.len);
    }
}

/* Marks the ages, counted back from `step`, at which the series had a spike of nearly its size. */
static size_t mark_spikes(const hl_trend *trend, size_t step_age, double size, bool *ages)
{
    const double alike = 0.6;
    size_t count = 0;
    HL_EACH (const hl_spike, spike, trend->watch.spikes) {
        size_t age = trend->watched - 1 - spike->at + trend->commits_since;
        if (age <= step_age || age - step_age > SPIKE_MEMORY || (spike->size > 0) != (size > 0) ||
            fabs(spike->size) < alike * fabs(size))
            continue;
        count++;
        if (ages)
            ages[age - step_age - 1] = true;
    }
    return count;
}

bool hl_trends_has_spikes_like(const hl_trends *trends, const hl_trend *trend, const hl_step *step)
{
    double size = log1p(fmax(step->change.change, -1));
    size_t step_age = trend->watched - 1 - step->at + trend->commits_since;
    bool ages[SPIKE_MEMORY] = {0};
    size_t past = step->at;
    HL_EACH (const hl_trend, other, trends->all) {
        size_t own = mark_spikes(other, step_age, size, NULL);
        /* A series that is known for its spikes says nothing about the steady ones. */
        if (own && (other == trend || own < FEWEST_SPIKES)) {
            mark_spikes(other, step_age, size, ages);
            past = HL_MAX(past, other->watched + other->commits_since - 1 - step_age);
        }
    }
    size_t commits = 0;
    for (size_t i = 0; i < SPIKE_MEMORY; i++)
        commits += ages[i];
    return commits >= FEWEST_SPIKES &&
           (double)commits > COMMON_SPIKES * (double)HL_MIN(past, (size_t)SPIKE_MEMORY);
}

static void find_jump(const hl_trends *trends, hl_trend *trend)
{
    const hl_watch *watch = &trend->watch;
    if (!watch->steps.len || HL_LAST(watch->steps).at + 1 != trend->series->points.len)
        return;
    trend->jump = hl_watch_step(watch, &HL_LAST(watch->steps));
    trend->jumped = trend->jump.p <= fmax(HL_SIGNAL_LEVEL / (double)trends->all.len, JUMP_LEVEL) &&
                    !hl_trends_has_spikes_like(trends, trend, &trend->jump);
    if (trend->jumped)
        trend->steps.level = trend->jump.before;
}

static bool has_metric(const hl_history_series *series, const char *metric)
{
    if (!metric)
        return !series->secondary;
    return strcmp(metric, "all") == 0 || hl_str_eq(series->metric, hl_str_of(metric));
}

bool hl_trends_find(const hl_runs *runs, const hl_trend_options *options, hl_trends *out,
                    hl_error *err)
{
    *out = (hl_trends){0};
    const hl_history_table *history = &out->history;
    if (!hl_history_table_build(runs, options->file, options->observer, &out->history, err))
        return false;
    const hl_view_options *view = options->view;
    hl_strings others = {0};
    size_t of_metric = 0;
    HL_EACH (const hl_history_series, series, history->series) {
        if (series->points.len == 0)
            continue;
        if (!has_metric(series, view->metric)) {
            hl_strings_intern(&others, series->metric);
            continue;
        }
        of_metric++;
        if (hl_view_keeps_name(view, series->name))
            HL_PUSH(out->all,
                    (hl_trend){series, series->states_direction ? series->more_is_better
                                                                : options->higher_is_better});
    }
    out->other_metrics = hl_strings_list(&others, hl_strings_count(&others), &out->arena);
    hl_strings_free(&others);
    if (!hl_regex_check(view->focus, err) || !hl_regex_check(view->ignore, err))
        return false;
    if (of_metric == 0)
        return hl_fail(err, HL_ERR_INPUT, "no series has values of %s; --metric can be %s%sall",
                       view->metric ? view->metric : "the default metric", out->other_metrics.ptr,
                       out->other_metrics.len ? " or " : "");
    if (out->all.len == 0)
        return hl_fail(err, HL_ERR_INPUT, "the filters leave none of the %zu series", of_metric);
    search work = {out, options, (uint32_t)history->marks.len - 1};
    /* A commit whose runs all failed has added nothing, and comes after all that did. */
    if (options->commit)
        work.judged_mark =
            HL_MIN(hl_history_find_commit(history, options->commit), work.judged_mark + 1);
    hl_threads_run(HL_MIN(options->threads, out->all.len), find_steps, &work);
    for (size_t i = 0; i < out->all.len; i++)
        find_jump(out, &out->all.at[i]);
    return true;
}

void hl_trends_free(hl_trends *trends)
{
    for (size_t i = 0; i < trends->all.len; i++) {
        free(trends->all.at[i].steps.all.at);
        hl_watch_free(&trends->all.at[i].watch);
    }
    free(trends->all.at);
    hl_history_table_free(&trends->history);
    hl_arena_free(&trends->arena);
}

size_t hl_series_outline(const hl_history_series *series, double *heights, size_t most)
{
    size_t count = series->points.len;
    size_t width = HL_MIN(count, most);
    HL_AUTOFREE double *values = HL_NEW(double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = series->points.at[i].value / 4; /* Differences cannot overflow. */
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < width; i++) {
        size_t from = i * count / width;
        heights[i] = hl_median(values + from, (i + 1) * count / width - from);
        low = fmin(low, heights[i]);
        high = fmax(high, heights[i]);
    }
    for (size_t i = 0; i < width; i++)
        heights[i] = high > low ? (heights[i] - low) / (high - low) : 0.4;
    return width;
}
