#include "analyze/runs/timings.h"

#include <math.h>

#include "stats/compare.h"
#include "stats/series.h"

const hl_gauge_names hl_gauges[HL_GAUGES] = {
    {"wall", "wall_s", "wall time"},
    {"cpu", "cpu_s", "CPU time"},
    {"user", "user_s", "user time"},
    {"system", "system_s", "system time"},
    {"memory", "peak_bytes", "peak memory"},
    {"instructions", "instructions", "instructions"},
    {"cycles", "cycles", "cycles"},
    {"branch-misses", "branch_misses", "branch misses"},
    {"cache-misses", "cache_misses", "cache misses"},
    {"page-faults", "page_faults", "page faults"},
};

void hl_timings_free(hl_timings *timings)
{
    for (size_t i = 0; i < timings->count; i++)
        free(timings->subjects[i].runs.at);
    free(timings->subjects);
    *timings = (hl_timings){0};
}

double hl_timings_value(const hl_timings *timings, size_t subject, size_t run, hl_gauge gauge)
{
    double value = timings->subjects[subject].runs.at[run].of[gauge] - timings->shell.of[gauge];
    return value < 0 ? 0 : value;
}

size_t hl_timings_failures(const hl_timings *timings, size_t subject)
{
    size_t failed = 0;
    for (size_t i = 0; i < timings->subjects[subject].runs.len; i++)
        failed += timings->subjects[subject].runs.at[i].exit_code != 0;
    return failed;
}

/* The caller frees them. */
static double *values_of(const hl_timings *timings, size_t subject, hl_gauge gauge, bool with_shell)
{
    const hl_timed *timed = &timings->subjects[subject];
    double *values = HL_NEW(double, timed->runs.len);
    for (size_t i = 0; i < timed->runs.len; i++)
        values[i] =
            with_shell ? timed->runs.at[i].of[gauge] : hl_timings_value(timings, subject, i, gauge);
    return values;
}

hl_summary hl_timings_summary(const hl_timings *timings, size_t subject, hl_gauge gauge)
{
    double *values = values_of(timings, subject, gauge, false);
    size_t count = 0;
    for (size_t i = 0; i < timings->subjects[subject].runs.len; i++)
        if (!isnan(values[i]))
            values[count++] = values[i];
    hl_summary summary = {NAN, NAN, NAN, NAN, NAN};
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        summary.min = fmin(summary.min, values[i]);
        summary.max = fmax(summary.max, values[i]);
    }
    if (count)
        summary.mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - summary.mean) * (values[i] - summary.mean);
    if (count > 1)
        summary.deviation = sqrt(squares / (double)(count - 1));
    summary.median = hl_median(values, count);
    free(values);
    return summary;
}

double hl_timings_error_rate_each(const hl_timings *timings)
{
    size_t comparisons = 0;
    for (size_t i = 0; i < timings->count; i++)
        comparisons += hl_timings_has_base(timings, i);
    return timings->error_rate / (double)HL_MAX(comparisons, 1);
}

/* A ratio of two remainders near zero would be noise, or not exist. */
static bool is_lost_in_shell(const hl_timings *timings, size_t subject, hl_gauge gauge)
{
    for (size_t i = 0; i < timings->subjects[subject].runs.len; i++)
        if (hl_timings_value(timings, subject, i, gauge) < timings->shell.of[gauge] / 4)
            return true;
    return false;
}

/* As `diff` compares two files of results. */
static hl_change compare_blocks(hl_sample base, hl_sample new, hl_gauge gauge)
{
    if (base.count == 0 || new.count == 0)
        return (hl_change){NAN, NAN, NAN};
    hl_compare_rules rules = {.noise = NAN, .is_steady = gauge == HL_INSTRUCTIONS};
    hl_outcome outcome;
    return hl_compare(&(hl_samples){base, new, HL_AS_REPEATS}, 1, &rules, &outcome).mean.change;
}

typedef hl_change paired_estimator(const double *, const double *, size_t, double);

static hl_contrast compare(const hl_timings *timings, size_t subject, hl_gauge gauge,
                           paired_estimator *estimate)
{
    size_t base = timings->subjects[subject].spec->base;
    size_t base_count = timings->subjects[base].runs.len;
    size_t count = timings->subjects[subject].runs.len;
    hl_contrast out = {.with_shell = is_lost_in_shell(timings, base, gauge) ||
                                     is_lost_in_shell(timings, subject, gauge)};
    double *before = values_of(timings, base, gauge, out.with_shell);
    double *after = values_of(timings, subject, gauge, out.with_shell);
    out.change =
        timings->paired
            ? estimate(before, after, count, hl_timings_error_rate_each(timings))
            : compare_blocks((hl_sample){before, base_count}, (hl_sample){after, count}, gauge);
    out.verdict = hl_verdict_of(out.change, timings->question.margin, false);
    free(before);
    free(after);
    return out;
}

hl_contrast hl_timings_compare(const hl_timings *timings, size_t subject, hl_gauge gauge)
{
    return compare(timings, subject, gauge, hl_change_paired);
}

static bool holds_gate(const hl_timings *timings, hl_change change)
{
    double gate = timings->question.gate;
    return !isnan(gate) && !(change.low > gate) && !(change.high <= gate);
}

/* Whether a subject's own typical figure is known to within the margin. */
static bool is_level_known(const hl_timings *timings, size_t subject)
{
    size_t count = timings->subjects[subject].runs.len;
    double *values = values_of(timings, subject, timings->question.metric, true);
    double *ones = HL_NEW(double, count);
    for (size_t i = 0; i < count; i++)
        ones[i] = 1;
    hl_change level = hl_change_paired(ones, values, count, timings->error_rate);
    free(ones);
    free(values);
    return (log1p(level.high) - log1p(level.low)) / 2 <= timings->question.margin;
}

static bool are_settled(const hl_timings *timings, size_t first, size_t count)
{
    const hl_question *question = &timings->question;
    if (count == 1)
        return is_level_known(timings, first);
    for (size_t i = first; i < first + count; i++) {
        if (!hl_timings_has_base(timings, i))
            continue;
        hl_contrast one = hl_timings_compare(timings, i, question->metric);
        if (one.verdict == HL_INCONCLUSIVE || !hl_change_is_sharp(one.change, question->margin) ||
            holds_gate(timings, one.change))
            return false;
    }
    return true;
}

bool hl_timings_look(hl_timings *timings, hl_looks *looks, size_t first, size_t count)
{
    timings->error_rate = hl_looks_take(looks, timings->subjects[first].runs.len);
    if (timings->error_rate > 0 && are_settled(timings, first, count))
        return true;
    timings->error_rate = hl_looks_left(looks);
    return false;
}

double hl_timings_rounds_needed(const hl_timings *timings, size_t subject)
{
    hl_change change = hl_timings_compare(timings, subject, timings->question.metric).change;
    double margin = timings->question.margin;
    double size = fabs(change.change);
    /* The interval narrows with the root of the rounds. An estimate this loose may well move, so
     * it is not taken to be nearer than half the margin to where a verdict begins. */
    double reach_needed = size >= margin ? size : fmax(margin - size, margin / 2);
    double narrowing = (change.high - change.low) / 2 / reach_needed;
    double rounds = (double)timings->subjects[subject].runs.len;
    return timings->paired && isfinite(narrowing) ? rounds * fmax(2, 2 * narrowing * narrowing)
                                                  : NAN;
}

static void warn_of_subject(const hl_timings *timings, size_t subject, const hl_observer *observer)
{
    const hl_timed *timed = &timings->subjects[subject];
    const char *label = timed->spec->label;
    size_t count = timed->runs.len;
    size_t failed = hl_timings_failures(timings, subject);
    if (failed)
        hl_notify(observer, HL_NOTICE_DAMAGE, "`%s` failed in %zu of %zu runs, which are counted",
                  label, failed, count);
    if (timings->question.metric == HL_MEMORY &&
        hl_timings_summary(timings, subject, HL_MEMORY).min <= timings->peak_floor)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "`%s` needs less memory than the %.1f MB that can be measured", label,
                  timings->peak_floor / 1e6);
    if (count < 5)
        return;
    double *wall = values_of(timings, subject, HL_WALL, true);
    hl_drift drift = hl_drift_of(wall, count);
    if (drift.from < count)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "the time of `%s` drifted by %+.0f%% from run %zu on; look for heat, other load, "
                  "or state that builds up%s",
                  label, 100 * drift.change, drift.from + 1,
                  timings->omits_flags ? "" : " (--prepare can reset it)");
    double slowest_later = 0;
    for (size_t i = 1; i < count; i++)
        slowest_later = fmax(slowest_later, wall[i]);
    if (wall[0] > 2 * slowest_later)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "the first run of `%s` took %.1f times as long as any other%s", label,
                  wall[0] / slowest_later,
                  timings->omits_flags ? "" : "; --warmup 1 leaves out such a run");
    free(wall);
}

/* Ranks follow the typical run, and can pass over a cost that only some runs pay. */
static void warn_of_tail(const hl_timings *timings, size_t subject, const hl_observer *observer)
{
    hl_gauge metric = timings->question.metric;
    double margin = timings->question.margin;
    hl_change typical = hl_timings_compare(timings, subject, metric).change;
    hl_change mean = compare(timings, subject, metric, hl_change_paired_mean).change;
    if (mean.low > typical.high + margin || mean.high < typical.low - margin)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "the verdict on `%s` is for the typical run; with the unusual runs, the change "
                  "is %+.1f%%",
                  timings->subjects[subject].spec->label, 100 * mean.change);
}

void hl_timings_warn(const hl_timings *timings, const hl_observer *observer)
{
    if (timings->other_load >= 0.25)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "other work took %.0f%% of the processors, so times may be too long%s",
                  100 * timings->other_load,
                  timings->paired && timings->count > 1 ? "; the intervals allow for it" : "");
    bool lost = false;
    for (size_t i = 0; i < timings->count; i++) {
        warn_of_subject(timings, i, observer);
        if (hl_timings_has_base(timings, i))
            warn_of_tail(timings, i, observer);
        lost |= is_lost_in_shell(timings, i, timings->question.metric);
    }
    if (lost)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "some runs cost little more than starting the shell, so their figures are "
                  "rough%s; %s",
                  timings->count > 1 ? " and they are compared with the shell included" : "",
                  timings->omits_flags ? "give the program more work"
                                       : "-N runs commands without a shell");
}
