#include "analyze/frames/patterns.h"

#include <math.h>

#include "stats/series.h"

/* Idle gaps give an iteration's time a long tail even in a steady run, so its limit lies far out.
 * The sum of its work has no such tail, and gives away the hitches that the gaps would hide. A leap
 * in one group is a surer sign still. */
enum { TIME_DEVIATIONS = 6, WORK_DEVIATIONS = 5, LEAP_DEVIATIONS = 3 };

/* What one group, or idle time, took in each iteration of a neighbourhood. */
typedef struct {
    uint32_t group;
    double us[HL_NEIGHBOURHOOD];
} suspect;

typedef struct {
    const hl_iterations *iterations;
    uint32_t *suspect_of; /* By group. */
    HL_VEC(suspect) suspects;
} inquiry;

static void add_cause(hl_hitch *hitch, hl_hitch_cause cause)
{
    if (cause.excess_us < hitch->excess_us / 20)
        return;
    size_t at = hitch->cause_count;
    hitch->cause_count += at < HL_MOST_CAUSES;
    for (; at && hitch->causes[at - 1].excess_us < cause.excess_us; at--)
        if (at < HL_MOST_CAUSES)
            hitch->causes[at] = hitch->causes[at - 1];
    if (at < HL_MOST_CAUSES)
        hitch->causes[at] = cause;
}

/* Only a group that the hitch has can be its cause. */
static void name_suspects(inquiry *work, const hl_iteration *iteration)
{
    work->suspects.len = 0;
    HL_PUSH(work->suspects, (suspect){HL_NONE});
    for (size_t i = 0; i < iteration->member_count; i++) {
        uint32_t group = iteration->members[i].group;
        if (group != HL_NONE && work->suspect_of[group] == HL_NONE) {
            work->suspect_of[group] = (uint32_t)work->suspects.len;
            HL_PUSH(work->suspects, (suspect){group});
        }
    }
}

/* Returns the largest leap of one group: its time over the neighbourhood's third highest, where it
 * is half as much again as that. */
static double find_causes(inquiry *work, size_t first, size_t count, hl_hitch *hitch)
{
    double leap = 0;
    const hl_iteration *all = work->iterations->all.at;
    name_suspects(work, &all[hitch->iteration]);
    for (size_t k = 0; k < count; k++) {
        const hl_iteration *iteration = &all[first + k];
        work->suspects.at[0].us[k] = iteration->idle_us;
        HL_EACH_OF (const hl_iteration_member, member, iteration->members, iteration->member_count)
            if (member->group != HL_NONE && work->suspect_of[member->group] != HL_NONE)
                work->suspects.at[work->suspect_of[member->group]].us[k] += member->us;
    }
    HL_EACH (suspect, one, work->suspects) {
        double own = one->us[hitch->iteration - first];
        if (one->group != HL_NONE)
            work->suspect_of[one->group] = HL_NONE;
        if (own < hitch->excess_us / 20)
            continue;
        add_cause(hitch, (hl_hitch_cause){one->group, own - hl_median(one->us, count)});
        double high = one->us[count - HL_MIN(count, 3)];
        if (one->group != HL_NONE && own > 1.5 * high)
            leap = HL_MAX(leap, own - high);
    }
    return leap;
}

/* One figure of a run of iterations, and what counts as a spike in it. */
typedef struct {
    const double *values;
    size_t count;
    double *typical;
    hl_spike_rule rule;
} series;

static series series_of(const double *values, size_t count, double deviations)
{
    series out = {values, count, HL_NEW(double, count)};
    hl_running_median(values, count, out.typical);
    out.rule = hl_spike_rule_for(values, out.typical, count, deviations);
    return out;
}

/* Of an iteration that is at least HL_LEAST_SPIKE longer than is typical. */
static bool is_hitch(const series *time, const series *work, size_t at, const hl_hitch *hitch,
                     double leap)
{
    /* A stall is one even if it fell in an iteration that was otherwise light. */
    double stall =
        hitch->cause_count && hitch->causes[0].group == HL_NONE ? hitch->causes[0].excess_us : 0;
    if (HL_MAX(hitch->excess_us, stall) > hitch->typical_us * (time->rule.limit - 1))
        return true;
    double sum = work->values[at];
    double usual = work->typical[at];
    double limit = work->rule.limit;
    return usual > 0 &&
           (leap > usual * HL_MAX(LEAP_DEVIATIONS * work->rule.noise, HL_LEAST_SPIKE) ||
            (sum > usual * limit &&
             sum > hl_higher_side(work->values, work->count, at) * (1 + limit) / 2));
}

/* `time` is that of the iterations after the warm-up. */
static void find_hitches(const hl_iterations *iterations, const series *time,
                         hl_iteration_patterns *out)
{
    size_t skipped = out->steady.first;
    HL_AUTOFREE double *sums = HL_NEW(double, time->count);
    for (size_t i = 0; i < time->count && !iterations->kind->parts; i++)
        sums[i] = iterations->all.at[skipped + i].sum_us;
    series work = series_of(sums, time->count, WORK_DEVIATIONS);
    out->time_limit = iterations->trace->is_polled ? INFINITY : time->rule.limit;
    out->least_limit = work.typical[time->count / 2] > 0 ? 1 + HL_LEAST_SPIKE : out->time_limit;
    out->typical_us = hl_percentile_of_reals(time->values, time->count, 500);
    inquiry causes = {iterations, hl_alloc_ids(hl_strings_count(&iterations->groups.names))};
    for (size_t i = 0; i < time->count && isfinite(out->time_limit); i++) {
        if (!iterations->all.at[skipped + i].selected ||
            !(time->values[i] > time->typical[i] * (1 + HL_LEAST_SPIKE)))
            continue;
        hl_hitch hitch = {(uint32_t)(skipped + i), time->typical[i],
                          time->values[i] - time->typical[i]};
        double leap = find_causes(&causes, skipped + hl_neighbourhood_of(i, time->count),
                                  HL_MIN(time->count, (size_t)HL_NEIGHBOURHOOD), &hitch);
        if (is_hitch(time, &work, i, &hitch, leap))
            HL_PUSH(out->hitches, hitch);
    }
    free(causes.suspect_of);
    free(causes.suspects.at);
    free(work.typical);
}

static hl_iteration_stretch stretch_of(const double *times, size_t from, size_t to)
{
    hl_iteration_stretch stretch = {from};
    if (to > from)
        stretch.times = hl_iteration_distribution_of(times + from, to - from, 0);
    return stretch;
}

hl_iteration_patterns hl_iteration_patterns_of(const hl_iterations *iterations)
{
    size_t count = iterations->all.len;
    HL_AUTOFREE double *times = hl_iterations_times(iterations, false);
    series time = series_of(times, count, TIME_DEVIATIONS);
    /* One file's iterations do not go on from another's, so a slower file is no drift. */
    bool is_one_run = hl_iteration_input(iterations, iterations->all.at) ==
                      hl_iteration_input(iterations, &HL_LAST(iterations->all));
    size_t warm = is_one_run ? hl_warm_up_length(times, count, time.rule) : 0;
    if (warm) {
        free(time.typical);
        time = series_of(times + warm, count - warm, TIME_DEVIATIONS);
    }
    hl_drift drift = is_one_run ? hl_drift_of(time.values, time.count) : (hl_drift){count};
    hl_iteration_patterns out = {
        .warm_up = stretch_of(times, 0, warm),
        .steady = stretch_of(times, warm, warm + drift.from),
        .drift = stretch_of(times, warm + drift.from, count),
        .drift_change = drift.change,
    };
    find_hitches(iterations, &time, &out);
    free(time.typical);
    return out;
}
