#include "analyze/runs/bench_result.h"

#include <math.h>

#include "base/number.h"
#include "stats/series.h"

#define EXIT_CODE_LABEL "exit_code"

hl_bench_result hl_bench_result_new(const hl_subject_spec *subjects, size_t count,
                                    hl_question question, bool paired)
{
    hl_runs *runs = HL_NEW(hl_runs, 1);
    for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++)
        hl_runs_metric(runs, hl_str_of(hl_gauges[gauge].name), hl_str_of(hl_gauges[gauge].unit),
                       false);
    hl_subject_spec *own = memcpy(HL_NEW(hl_subject_spec, count), subjects, count * sizeof *own);
    return (hl_bench_result){runs,     own,    HL_NEW(hl_ids, count), count,
                             question, paired, HL_ERROR_RATE};
}

void hl_bench_result_free(hl_bench_result *result)
{
    for (size_t i = 0; i < result->count; i++)
        free(result->runs_of[i].at);
    free(result->runs_of);
    free(result->subjects);
    free((void *)result->timed_out.at);
    free(result->hint);
    hl_runs_free(result->runs);
    *result = (hl_bench_result){0};
}

static void add_number_label(hl_runs *runs, hl_str key, uint64_t number)
{
    HL_AUTO(hl_buf) text = {0};
    hl_format_u64(&text, number);
    hl_runs_add_label(runs, key, hl_buf_str(&text));
}

/* For the subject's latest run. */
static void judge_count(hl_bench_result *result, size_t subject, const hl_timing *timing)
{
    double first = hl_bench_value(result, subject, 0, HL_INSTRUCTIONS);
    double last =
        hl_bench_value(result, subject, result->runs_of[subject].len - 1, HL_INSTRUCTIONS);
    result->count_doubts |= timing->count_doubts;
    if (fabs(last - first) > HL_COUNT_TOLERANCE * timing->of[HL_INSTRUCTIONS])
        result->count_doubts |= HL_COUNT_VARIED;
    result->runs->metrics.at[HL_INSTRUCTIONS].is_exact = hl_bench_is_exact(result);
}

void hl_bench_add(hl_bench_result *result, size_t subject, const hl_timing *timing)
{
    hl_runs *runs = result->runs;
    hl_str label = hl_str_of(result->subjects[subject].label);
    HL_PUSH(result->runs_of[subject], (uint32_t)runs->measurements.len);
    hl_runs_add(runs, HL_S(""), label);
    if (result->paired)
        add_number_label(runs, HL_S(HL_ROUND_LABEL), result->runs_of[subject].len);
    for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++) {
        if (isnan(timing->of[gauge]))
            continue;
        /* Whole nanoseconds, as they are saved, so that the saved file gives the same answers. */
        double overhead = round(fmin(result->shell.of[gauge], timing->of[gauge]) * 1e9) / 1e9;
        hl_runs_add_value(runs, gauge, fmax(round((timing->of[gauge] - overhead) * 1e9), 0) / 1e9);
        HL_LAST(runs->values).overhead = (float)overhead;
    }
    if (result->simulated)
        judge_count(result, subject, timing);
    if (timing->exit_code == 0)
        return;
    add_number_label(runs, HL_S(EXIT_CODE_LABEL), (uint64_t)timing->exit_code);
    hl_runs_add_failure(runs, HL_S(""), label, true);
}

void hl_bench_drop(hl_bench_result *result, size_t subject)
{
    HL_PUSH(result->timed_out, result->subjects[subject].label);
    free(result->runs_of[subject].at);
    size_t heir = SIZE_MAX;
    result->count--;
    for (size_t i = subject; i < result->count; i++) {
        result->runs_of[i] = result->runs_of[i + 1];
        hl_subject_spec *spec = &result->subjects[i];
        *spec = spec[1];
        if (spec->base == subject)
            spec->base = heir = HL_MIN(heir, i);
        else
            spec->base -= spec->base > subject;
    }
}

int hl_bench_exit_code(const hl_bench_result *result, size_t subject, size_t run)
{
    const hl_measurement *one = hl_bench_measurement(result, subject, run);
    uint64_t code;
    return hl_parse_u64(hl_measurement_label(result->runs, one, HL_S(EXIT_CODE_LABEL)), &code)
               ? (int)code
               : 0;
}

size_t hl_bench_failures(const hl_bench_result *result, size_t subject)
{
    return HL_SUM(size_t, i, result->runs_of[subject].len,
                  hl_bench_exit_code(result, subject, i) != 0);
}

static hl_run_series series_of(const hl_bench_result *result, size_t subject, hl_gauge gauge,
                               hl_arena *arena)
{
    return hl_run_series_of(result->runs, &result->runs_of[subject], gauge, arena);
}

/* A subject's values as they were measured. */
static hl_sample values_with_shell(const hl_bench_result *result, size_t subject, hl_gauge gauge,
                                   hl_arena *arena)
{
    hl_run_series series = series_of(result, subject, gauge, arena);
    for (size_t i = 0; i < series.count; i++)
        series.values[i] += hl_series_overhead(&series, i);
    return (hl_sample){series.values, series.count};
}

hl_series_spread hl_bench_spread(const hl_bench_result *result, size_t subject, hl_gauge gauge)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_run_series series = series_of(result, subject, gauge, &arena);
    return hl_series_spread_of(&series);
}

bool hl_bench_is_mostly_shell(const hl_bench_result *result, hl_gauge gauge)
{
    HL_EACH (const hl_run_value, value, result->runs->values)
        if (value->metric == gauge && hl_is_mostly_overhead(value->stored, value->overhead))
            return true;
    return false;
}

double hl_bench_error_rate_each(const hl_bench_result *result)
{
    size_t comparisons = HL_SUM(size_t, i, result->count, hl_bench_has_base(result, i));
    return result->error_rate / (double)HL_MAX(comparisons, 1);
}

hl_match hl_bench_compare(const hl_bench_result *result, size_t subject, hl_gauge gauge,
                          hl_arena *arena)
{
    HL_AUTO(hl_arena) scratch = {0};
    hl_arena *home = arena ? arena : &scratch;
    hl_compare_options options = {result->question.margin, NAN,
                                  .error_rate = hl_bench_error_rate_each(result)};
    hl_match match =
        hl_compare_series(series_of(result, result->subjects[subject].base, gauge, home),
                          series_of(result, subject, gauge, home), &options, home);
    if (!arena)
        match = (hl_match){.samples.design = match.samples.design,
                           .with_overhead = match.with_overhead,
                           match.outcome,
                           match.verdict};
    return match;
}

/* Whether a subject's own typical figure is known to within the margin. */
static bool is_level_known(const hl_bench_result *result, size_t subject)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_sample values = values_with_shell(result, subject, result->question.metric, &arena);
    double *ones = HL_ARENA_NEW(&arena, double, values.count);
    for (size_t i = 0; i < values.count; i++)
        ones[i] = 1;
    hl_change level = hl_change_paired(ones, values.values, values.count, result->error_rate);
    return (log1p(level.high) - log1p(level.low)) / 2 <= result->question.margin;
}

static bool are_settled(const hl_bench_result *result, size_t first, size_t count)
{
    const hl_question *question = &result->question;
    if (count == 1)
        return is_level_known(result, first);
    for (size_t i = first; i < first + count; i++) {
        if (!hl_bench_has_base(result, i))
            continue;
        hl_match match = hl_bench_compare(result, i, question->metric, NULL);
        if (!hl_match_is_settled(&match, question->margin, question->gate))
            return false;
    }
    return true;
}

bool hl_bench_look(hl_bench_result *result, hl_looks *looks, size_t first, size_t count)
{
    result->error_rate = hl_looks_take(looks, result->runs_of[first].len);
    if (result->error_rate > 0 && are_settled(result, first, count))
        return true;
    result->error_rate = hl_looks_left(looks);
    return false;
}

double hl_bench_rounds_needed(const hl_bench_result *result, hl_change change)
{
    double margin = result->question.margin;
    double size = fabs(change.change);
    /* The interval narrows with the root of the rounds. An estimate this loose may well move, so
     * it is not taken to be nearer than half the margin to where a verdict begins. */
    double half_width_needed = size >= margin ? size : fmax(margin - size, margin / 2);
    double narrowing = (change.high - change.low) / 2 / half_width_needed;
    double rounds = (double)result->runs_of[0].len;
    return isfinite(narrowing) ? rounds * fmax(2, 2 * narrowing * narrowing) : NAN;
}

static void warn_of_subject(const hl_bench_result *result, size_t subject,
                            const hl_observer *observer)
{
    const char *label = result->subjects[subject].label;
    size_t count = result->runs_of[subject].len;
    size_t failed = hl_bench_failures(result, subject);
    if (failed)
        hl_notify(observer, HL_NOTICE_DAMAGE, "`%s` failed in %zu of %zu runs, which are counted",
                  label, failed, count);
    if (result->question.metric == HL_MEMORY &&
        hl_bench_spread(result, subject, HL_MEMORY).min <= result->peak_floor)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "`%s` needs less memory than the %.1f MB that can be measured", label,
                  result->peak_floor / 1e6);
    if (count < 5 || result->simulated)
        return;
    HL_AUTO(hl_arena) arena = {0};
    const double *wall = values_with_shell(result, subject, HL_WALL, &arena).values;
    hl_drift drift = hl_drift_of(wall, count);
    if (drift.from < count)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "the time of `%s` drifted by %+.0f%% from run %zu on; look for heat, other load, "
                  "or state that builds up%s",
                  label, 100 * drift.change, drift.from + 1,
                  result->omits_flags ? "" : " (--prepare can reset it)");
    double slowest_later = 0;
    for (size_t i = 1; i < count; i++)
        slowest_later = fmax(slowest_later, wall[i]);
    if (wall[0] > 2 * slowest_later)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "the first run of `%s` took %.1f times as long as any other%s", label,
                  wall[0] / slowest_later,
                  result->omits_flags ? "" : "; --warmup 1 leaves out such a run");
}

/* Ranks follow the typical run, and can pass over a cost that only some runs pay. */
static void warn_of_tail(const hl_bench_result *result, size_t subject, const hl_observer *observer)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_match match = hl_bench_compare(result, subject, result->question.metric, &arena);
    hl_samples pairs = match.samples;
    hl_change typical = match.outcome.change;
    hl_change mean = pairs.design == HL_AS_PAIRS
                         ? hl_change_paired_mean(pairs.base.values, pairs.new.values,
                                                 pairs.base.count, pairs.error_rate)
                         : typical;
    double margin = result->question.margin;
    if (mean.low > typical.high + margin || mean.high < typical.low - margin)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "the verdict on `%s` is for the typical run; with the unusual runs, the change "
                  "is %+.1f%%",
                  result->subjects[subject].label, 100 * mean.change);
}

void hl_bench_warn(const hl_bench_result *result, const hl_observer *observer)
{
    if (result->count_doubts & HL_COUNT_MISSES_PROCESS)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "a process was killed or outlived its command, so the count lacks its "
                  "instructions; have the command wait for all that it starts");
    if (result->other_load >= 0.25 && !result->simulated)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "other work took %.0f%% of the processors, so times may be too long%s",
                  100 * result->other_load,
                  result->paired && result->count > 1 ? "; the intervals allow for it" : "");
    if (result->hint)
        hl_notify(observer, HL_NOTICE_DOUBT, "%s", result->hint);
    for (size_t i = 0; i < result->count; i++) {
        warn_of_subject(result, i, observer);
        if (hl_bench_has_base(result, i))
            warn_of_tail(result, i, observer);
    }
    if (hl_bench_is_mostly_shell(result, result->question.metric))
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "some runs cost little more than starting the shell, so their figures are "
                  "rough%s; %s",
                  result->count > 1 ? " and they are compared with the shell included" : "",
                  result->omits_flags ? "give the program more work"
                                      : "-N runs commands without a shell");
}
