#include "analyze/runs/launch_samples.h"

#include <math.h>

#include "stats/series.h"

#define PEAK_MARGIN 1.05
#define PEAK_WINDOW_S 0.1
#define IDLE_SHARE 0.02
#define IDLE_WINDOW_S 0.5
#define MEGABYTE 1e6

/* CPU seconds for each operation between two reports. */
static double cost_between(hl_progress_sample from, hl_progress_sample to)
{
    return to.operations > from.operations
               ? (to.cpu_s - from.cpu_s) / (to.operations - from.operations)
               : NAN;
}

static double time_to_peak(const hl_launch_samples *samples, double settled_cost)
{
    const hl_progress_sample *reports = samples->reports.at;
    for (size_t from = 0, to = 0; to < samples->reports.len; to++) {
        if (reports[to].time_s - reports[from].time_s < PEAK_WINDOW_S)
            continue;
        if (cost_between(reports[from], reports[to]) <= PEAK_MARGIN * settled_cost)
            return reports[from].time_s;
        from = to;
    }
    return NAN;
}

static bool cost_of_operations(const hl_launch_samples *samples, double settle_s, double *figures,
                               hl_error *err)
{
    hl_progress_sample last = HL_LAST(samples->reports);
    if (settle_s == 0) {
        figures[HL_LAUNCH_CPU] =
            1000 * (samples->dismissed ? last.cpu_s : samples->cpu_s) / last.operations;
        return last.operations > 0 || hl_fail(err, HL_ERR_CHILD, "it reported 0 operations");
    }
    size_t first = 0;
    while (first + 1 < samples->reports.len && samples->reports.at[first].time_s < settle_s)
        first++;
    /* Reports that come in one burst were held in a buffer, and their times mean nothing. */
    if (last.time_s - samples->reports.at[first].time_s < PEAK_WINDOW_S ||
        last.operations <= samples->reports.at[first].operations)
        return hl_fail(err, HL_ERR_CHILD,
                       "it reported no progress after the settle time; run it longer, and flush "
                       "each line");
    double cost = cost_between(samples->reports.at[first], last);
    figures[HL_LAUNCH_CPU] = 1000 * cost;
    figures[HL_LAUNCH_TTFP] = time_to_peak(samples, cost);
    return true;
}

static size_t first_settled_tick(const hl_launch_samples *samples, double settle_s)
{
    return HL_COUNT_WHILE(i, samples->ticks.len, samples->ticks.at[i].time_s < settle_s);
}

static double cost_of_idling(const hl_launch_samples *samples, double settle_s)
{
    size_t first = first_settled_tick(samples, settle_s);
    if (settle_s == 0)
        return 1000 * samples->cpu_s / samples->wall_s;
    if (first + 1 >= samples->ticks.len)
        return NAN;
    hl_usage_sample from = samples->ticks.at[first];
    hl_usage_sample to = HL_LAST(samples->ticks);
    return 1000 * (to.cpu_s - from.cpu_s) / (to.time_s - from.time_s);
}

/* The earliest tick from which no window is busy. It must leave a whole window to show that. */
static void find_idle(const hl_launch_samples *samples, double *figures)
{
    const hl_usage_sample *ticks = samples->ticks.at;
    if (samples->ticks.len == 0 || isnan(HL_LAST(samples->ticks).background_s))
        return;
    size_t quiet = samples->ticks.len - 1;
    for (size_t end = quiet; quiet > 0; quiet--) {
        while (end > quiet && ticks[end].time_s - ticks[quiet - 1].time_s > IDLE_WINDOW_S)
            end--;
        if (ticks[end].background_s - fmax(ticks[quiet - 1].background_s, 0) >=
            IDLE_SHARE * IDLE_WINDOW_S)
            break;
    }
    if (HL_LAST(samples->ticks).time_s - ticks[quiet].time_s >= IDLE_WINDOW_S) {
        figures[HL_LAUNCH_TTI] = ticks[quiet].time_s;
        figures[HL_LAUNCH_CPU_TO_IDLE] = ticks[quiet].cpu_s;
    }
}

static void find_memory(const hl_launch_samples *samples, double settle_s, double *figures)
{
    HL_AUTOFREE HL_VEC(double) settled = {0};
    double peak = samples->peak_bytes;
    HL_EACH (const hl_usage_sample, tick, samples->ticks) {
        peak = fmax(peak, tick->resident_bytes);
        if ((settle_s > 0 || samples->dismissed) && tick->time_s >= settle_s &&
            tick->resident_bytes > 0)
            HL_PUSH(settled, tick->resident_bytes);
    }
    figures[HL_LAUNCH_RSS_PEAK] = peak / MEGABYTE;
    figures[HL_LAUNCH_RSS] = (settled.len ? hl_median(settled.at, settled.len) : peak) / MEGABYTE;
}

bool hl_launch_figures_of(const hl_launch_samples *samples, double settle_s,
                          double figures[HL_LAUNCH_FIGURES], const char **unit, hl_error *err)
{
    for (size_t i = 0; i < HL_LAUNCH_FIGURES; i++)
        figures[i] = NAN;
    figures[HL_LAUNCH_FIRST] = samples->first_s;
    figures[HL_LAUNCH_WALL] = samples->wall_s;
    figures[HL_LAUNCH_CPU_TOTAL] = samples->cpu_s;
    figures[HL_LAUNCH_OTHER_CORES] = samples->other_cores;
    find_memory(samples, settle_s, figures);
    find_idle(samples, figures);
    *unit = samples->reports.len ? "op" : samples->dismissed ? "s" : "run";
    if (!samples->reports.len)
        figures[HL_LAUNCH_CPU] =
            samples->dismissed ? cost_of_idling(samples, settle_s) : 1000 * samples->cpu_s;
    else if (!cost_of_operations(samples, settle_s, figures, err))
        return false;
    return figures[HL_LAUNCH_CPU] >= 0 ||
           hl_fail(err, HL_ERR_CHILD,
                   "its CPU time after settling could not be read; that needs Linux's /proc, and a "
                   "duration of 0.2 s");
}
