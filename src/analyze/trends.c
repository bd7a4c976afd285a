#include "analyze/trends.h"

#include <math.h>
#include <stdatomic.h>

#include "base/intern.h"
#include "base/threads.h"
#include "stats/series.h"

typedef struct {
    hl_trends *trends;
    double min_change;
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

static void find_steps(void *context)
{
    search *work = context;
    HL_VEC(double) values = {0};
    for (size_t i; (i = atomic_fetch_add(&work->next, 1)) < work->trends->all.len;) {
        hl_trend *trend = &work->trends->all.at[i];
        trend->positive = true;
        values.len = 0;
        for (size_t k = 0; k < trend->series->points.len; k++) {
            HL_PUSH(values, trend->series->points.at[k].value);
            trend->positive &= HL_LAST(values) > 0;
        }
        trend->steps = hl_steps_find(values.at, values.len, work->min_change);
        if (trend->positive && trend->steps.all.len == 0)
            trend->drift = drift_of(values.at, values.len);
        const hl_history *history = work->trends->history;
        if (history->marks_are_commits)
            trend->commits_since = history->marks.len - 1 - HL_LAST(trend->series->points).mark;
    }
    free(values.at);
}

static bool has_metric(const hl_history_series *series, const char *metric)
{
    if (!metric)
        return !series->secondary;
    return strcmp(metric, "all") == 0 || hl_str_eq(series->metric, hl_str_of(metric));
}

bool hl_trends_find(const hl_history *history, const hl_trend_options *options, hl_trends *out,
                    hl_error *err)
{
    *out = (hl_trends){history};
    const hl_view_options *view = options->view;
    hl_strings others = {0};
    size_t of_metric = 0;
    for (size_t i = 0; i < history->series.len; i++) {
        const hl_history_series *series = &history->series.at[i];
        if (series->points.len == 0)
            continue;
        if (!has_metric(series, view->metric)) {
            hl_strings_intern(&others, series->metric);
            continue;
        }
        of_metric++;
        if (hl_view_keeps_name(view, series->name))
            HL_PUSH(out->all, (hl_trend){series, series->better ? series->better == HL_BETTER_HIGHER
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
    search work = {out, options->min_change};
    hl_threads_run(HL_MIN(options->threads, out->all.len), find_steps, &work);
    return true;
}

void hl_trends_free(hl_trends *trends)
{
    for (size_t i = 0; i < trends->all.len; i++)
        free(trends->all.at[i].steps.all.at);
    free(trends->all.at);
    hl_arena_free(&trends->arena);
}

size_t hl_series_outline(const hl_history_series *series, double *heights, size_t most)
{
    size_t count = series->points.len;
    size_t width = HL_MIN(count, most);
    double *values = HL_NEW(double, count);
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
    free(values);
    return width;
}

static bool is_regression(const hl_trend *trend, const hl_step *step, size_t recent, double limit)
{
    const hl_steps *steps = &trend->steps;
    double now = steps->jumped ? steps->jump.after : steps->level;
    double sign = trend->more_is_better ? -1 : 1;
    double surely = trend->more_is_better ? -step->change.high : step->change.low;
    return trend->series->points.len - step->at + trend->commits_since <= recent &&
           surely > limit && sign * (now - step->before) > limit * fabs(step->before);
}

const hl_step *hl_trend_regression(const hl_trend *trend, size_t recent, double limit)
{
    const hl_steps *steps = &trend->steps;
    if (steps->jumped && is_regression(trend, &steps->jump, recent, limit))
        return &steps->jump;
    for (size_t i = steps->all.len; i > 0; i--)
        if (is_regression(trend, &steps->all.at[i - 1], recent, limit))
            return &steps->all.at[i - 1];
    return NULL;
}
