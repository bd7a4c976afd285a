#include "analyze/runs/life.h"

#include <math.h>

#include "stats/series.h"

#define PEAK_MARGIN 1.05
#define PEAK_WINDOW_S 0.1
#define IDLE_SHARE 0.02
#define IDLE_WINDOW_S 0.5
#define MEGABYTE 1e6

/* CPU seconds for each operation between two reports. */
static double cost_between(hl_life_report from, hl_life_report to)
{
    return to.operations > from.operations
               ? (to.cpu_s - from.cpu_s) / (to.operations - from.operations)
               : NAN;
}

static double time_to_peak(const hl_life *life, double settled_cost)
{
    const hl_life_report *reports = life->reports.at;
    for (size_t from = 0, to = 0; to < life->reports.len; to++) {
        if (reports[to].time_s - reports[from].time_s < PEAK_WINDOW_S)
            continue;
        if (cost_between(reports[from], reports[to]) <= PEAK_MARGIN * settled_cost)
            return reports[from].time_s;
        from = to;
    }
    return NAN;
}

static bool cost_of_operations(const hl_life *life, double settle_s, double *figures, hl_error *err)
{
    hl_life_report last = HL_LAST(life->reports);
    if (settle_s == 0) {
        figures[HL_LAUNCH_CPU] =
            1000 * (life->dismissed ? last.cpu_s : life->cpu_s) / last.operations;
        return last.operations > 0 || hl_fail(err, HL_ERR_CHILD, "it reported 0 operations");
    }
    size_t first = 0;
    while (first + 1 < life->reports.len && life->reports.at[first].time_s < settle_s)
        first++;
    /* Reports that come in one burst were held in a buffer, and their times mean nothing. */
    if (last.time_s - life->reports.at[first].time_s < PEAK_WINDOW_S ||
        last.operations <= life->reports.at[first].operations)
        return hl_fail(err, HL_ERR_CHILD,
                       "it reported no progress after the settle time; run it longer, and flush "
                       "each line");
    double cost = cost_between(life->reports.at[first], last);
    figures[HL_LAUNCH_CPU] = 1000 * cost;
    figures[HL_LAUNCH_TTFP] = time_to_peak(life, cost);
    return true;
}

static size_t first_settled_tick(const hl_life *life, double settle_s)
{
    size_t first = 0;
    while (first < life->ticks.len && life->ticks.at[first].time_s < settle_s)
        first++;
    return first;
}

static double cost_of_idling(const hl_life *life, double settle_s)
{
    size_t first = first_settled_tick(life, settle_s);
    if (settle_s == 0)
        return 1000 * life->cpu_s / life->wall_s;
    if (first + 1 >= life->ticks.len)
        return NAN;
    hl_life_tick from = life->ticks.at[first];
    hl_life_tick to = HL_LAST(life->ticks);
    return 1000 * (to.cpu_s - from.cpu_s) / (to.time_s - from.time_s);
}

/* The earliest tick from which no window is busy. It must leave a whole window to show that. */
static void find_idle(const hl_life *life, double *figures)
{
    const hl_life_tick *ticks = life->ticks.at;
    if (life->ticks.len == 0 || isnan(HL_LAST(life->ticks).background_s))
        return;
    size_t quiet = life->ticks.len - 1;
    for (size_t end = quiet; quiet > 0; quiet--) {
        while (end > quiet && ticks[end].time_s - ticks[quiet - 1].time_s > IDLE_WINDOW_S)
            end--;
        if (ticks[end].background_s - fmax(ticks[quiet - 1].background_s, 0) >=
            IDLE_SHARE * IDLE_WINDOW_S)
            break;
    }
    if (HL_LAST(life->ticks).time_s - ticks[quiet].time_s >= IDLE_WINDOW_S) {
        figures[HL_LAUNCH_TTI] = ticks[quiet].time_s;
        figures[HL_LAUNCH_CPU_TO_IDLE] = ticks[quiet].cpu_s;
    }
}

static void find_memory(const hl_life *life, double settle_s, double *figures)
{
    HL_VEC(double) settled = {0};
    double peak = life->peak_bytes;
    for (size_t i = 0; i < life->ticks.len; i++) {
        hl_life_tick tick = life->ticks.at[i];
        peak = fmax(peak, tick.resident_bytes);
        if ((settle_s > 0 || life->dismissed) && tick.time_s >= settle_s && tick.resident_bytes > 0)
            HL_PUSH(settled, tick.resident_bytes);
    }
    figures[HL_LAUNCH_RSS_PEAK] = peak / MEGABYTE;
    figures[HL_LAUNCH_RSS] = (settled.len ? hl_median(settled.at, settled.len) : peak) / MEGABYTE;
    free(settled.at);
}

bool hl_life_figures(const hl_life *life, double settle_s, double figures[HL_LAUNCH_FIGURES],
                     const char **unit, hl_error *err)
{
    for (size_t i = 0; i < HL_LAUNCH_FIGURES; i++)
        figures[i] = NAN;
    figures[HL_LAUNCH_FIRST] = life->first_s;
    figures[HL_LAUNCH_WALL] = life->wall_s;
    figures[HL_LAUNCH_CPU_TOTAL] = life->cpu_s;
    figures[HL_LAUNCH_OTHER_CORES] = life->other_cores;
    find_memory(life, settle_s, figures);
    find_idle(life, figures);
    *unit = life->reports.len ? "op" : life->dismissed ? "s" : "run";
    if (!life->reports.len)
        figures[HL_LAUNCH_CPU] =
            life->dismissed ? cost_of_idling(life, settle_s) : 1000 * life->cpu_s;
    else if (!cost_of_operations(life, settle_s, figures, err))
        return false;
    return figures[HL_LAUNCH_CPU] >= 0 ||
           hl_fail(err, HL_ERR_CHILD,
                   "its CPU time after settling could not be read; that needs Linux's /proc, and a "
                   "duration of 0.2 s");
}
