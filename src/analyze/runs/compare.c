#include "analyze/runs/compare.h"

#include <math.h>

#include "base/real.h"
#include "model/units.h"
#include "stats/paired.h"

typedef struct {
    const hl_compare_options *options;
    hl_str metric, unit;
    hl_compare_rules rules;
    hl_arena *arena;
} comparer;

static hl_str label_of(const hl_run_series *series, size_t index, hl_str key)
{
    return hl_measurement_label(series->runs, series->measurements[index], key);
}

/* An overhead goes back in only if every series states its own, since one side with it and the
 * other without would differ by that much. */
static bool needs_overhead(const hl_match *match)
{
    bool is_needed = false;
    for (size_t i = 0; i < match->base.len + match->new.len; i++) {
        const hl_run_series *series =
            i < match->base.len ? &match->base.at[i] : &match->new.at[i - match->base.len];
        bool has_overhead = false;
        for (size_t k = 0; k < series->count; k++) {
            double overhead = hl_series_overhead(series, k);
            has_overhead |= overhead > 0;
            is_needed |= hl_is_mostly_overhead(series->values[k], overhead);
        }
        if (!has_overhead)
            return false;
    }
    return is_needed;
}

/* In the comparison's unit. */
static double *values_of(const comparer *work, const hl_run_series *series, bool with_overhead)
{
    hl_str unit = hl_runs_text(series->runs, hl_series_metric(series)->unit);
    double scale =
        hl_str_eq(unit, work->unit) ? 1 : hl_seconds_in(unit) / hl_seconds_in(work->unit);
    double *values = HL_ARENA_NEW(work->arena, double, series->count);
    for (size_t i = 0; i < series->count; i++)
        values[i] =
            scale * (series->values[i] + (with_overhead ? hl_series_overhead(series, i) : 0));
    return values;
}

/* A fork's repeats are not independent, so each fork counts as one value. */
static hl_sample sample_of_file(const comparer *work, const hl_run_series *series,
                                bool with_overhead)
{
    const double *values = values_of(work, series, with_overhead);
    double *forks = HL_ARENA_NEW(work->arena, double, series->count);
    size_t count = 0;
    for (size_t start = 0, end = 1; end <= series->count; end++) {
        if (end < series->count && hl_str_eq(label_of(series, start, HL_S(HL_FORK_LABEL)),
                                             label_of(series, end, HL_S(HL_FORK_LABEL))))
            continue;
        if (end - start < series->count)
            forks[count++] = hl_geometric_mean_of(values + start, end - start).value;
        start = end;
    }
    if (count > 1)
        return (hl_sample){forks, count};
    const hl_measurement *first = series->measurements[0];
    return series->count == 1 ? (hl_sample){values, 1, first->stands_for, first->variation}
                              : (hl_sample){values, series->count};
}

/* Several files count as one value each. */
static hl_sample sample_of_side(const comparer *work, hl_series_list side, bool with_overhead)
{
    if (side.len == 1)
        return sample_of_file(work, side.at, with_overhead);
    double *values = HL_ARENA_NEW(work->arena, double, side.len);
    for (size_t i = 0; i < side.len; i++)
        values[i] = hl_sample_mean(sample_of_file(work, &side.at[i], with_overhead)).value;
    return (hl_sample){values, side.len};
}

static double error_rate_of(const comparer *work, const hl_run_series *series)
{
    if (work->options->error_rate > 0)
        return work->options->error_rate;
    double stated;
    return hl_parse_real(label_of(series, 0, HL_S(HL_ERROR_RATE_LABEL)), &stated) && stated > 0
               ? fmin(stated, HL_ERROR_RATE)
               : HL_ERROR_RATE;
}

/* Takes the rounds that both series have as pairs, if they are two or more, most of the rounds, and
 * all positive. */
static void pair_up(const comparer *work, hl_match *match)
{
    const hl_run_series *base = match->base.at;
    const hl_run_series *new = match->new.at;
    const double *base_values = values_of(work, base, match->with_overhead);
    const double *new_values = values_of(work, new, match->with_overhead);
    double *base_paired = HL_ARENA_NEW(work->arena, double, new->count);
    double *new_paired = HL_ARENA_NEW(work->arena, double, new->count);
    HL_AUTO(hl_strings) rounds = {0};
    HL_AUTOFREE uint32_t *base_of_round = hl_alloc_ids(base->count + new->count + 1);
    size_t pairs = 0;
    bool are_positive = true;
    for (uint32_t i = 0; i < base->count; i++)
        base_of_round[hl_strings_intern(&rounds, label_of(base, i, HL_S(HL_ROUND_LABEL)))] = i;
    for (size_t i = 0; i < new->count; i++) {
        uint32_t round = hl_strings_intern(&rounds, label_of(new, i, HL_S(HL_ROUND_LABEL)));
        if (round == 0 || base_of_round[round] == HL_NONE)
            continue;
        base_paired[pairs] = base_values[base_of_round[round]];
        new_paired[pairs] = new_values[i];
        are_positive &= base_paired[pairs] > 0 && new_paired[pairs] > 0;
        pairs++;
        base_of_round[round] = HL_NONE;
    }
    if (are_positive && pairs > 1 && 2 * pairs > HL_MAX(base->count, new->count))
        match->samples = (hl_samples){
            {base_paired, pairs}, {new_paired, pairs}, HL_AS_PAIRS, error_rate_of(work, base)};
}

static void take_samples(const comparer *work, hl_match *match)
{
    hl_series_list base = match->base;
    hl_series_list new = match->new;
    match->with_overhead = hl_match_has_both_sides(match) && needs_overhead(match);
    match->samples = (hl_samples){sample_of_side(work, base, match->with_overhead),
                                  sample_of_side(work, new, match->with_overhead),
                                  base.len > 1 && new.len > 1 ? HL_AS_RUNS : HL_AS_REPEATS};
    hl_estimate absent = {NAN, NAN, 0};
    match->outcome = (hl_outcome){base.len ? hl_sample_mean(match->samples.base) : absent,
                                  new.len ? hl_sample_mean(match->samples.new) : absent,
                                  {NAN, NAN, NAN},
                                  NAN};
    /* Rounds and phases tie measurements together only within one file. */
    if (base.len != 1 || new.len != 1 ||
        (base.at->runs != new.at->runs && !work->options->shares_rounds))
        return;
    if (label_of(base.at, 0, HL_S(HL_PHASE_LABEL)).len)
        match->samples.design = HL_AS_PHASES;
    pair_up(work, match);
}

/* Lower is better unless a file says otherwise, since an older file may not say. */
static void learn_metric(comparer *work, hl_series_list side)
{
    for (size_t i = 0; i < side.len; i++) {
        const hl_run_metric *metric = hl_series_metric(&side.at[i]);
        work->rules.more_is_better |= metric->more_is_better;
        work->rules.is_exact |= metric->is_exact;
        if (work->metric.ptr)
            continue;
        work->metric = hl_runs_text(side.at[i].runs, metric->name);
        work->unit = hl_runs_text(side.at[i].runs, metric->unit);
        work->rules.is_exact |= hl_str_eq(work->metric, HL_S("allocs/op"));
    }
}

/* A figure other than time that came out the same in every repeat is a count of some kind. */
static bool is_steady(const comparer *work, const hl_match *matches, size_t count)
{
    bool is_constant = isnan(hl_seconds_in(work->unit));
    for (size_t i = 0; i < count; i++)
        if (hl_match_has_both_sides(&matches[i]))
            is_constant &=
                matches[i].outcome.base.variance == 0 && matches[i].outcome.new.variance == 0;
    return is_constant || work->rules.is_exact || hl_metric_is_steady(work->metric, work->unit) ||
           hl_str_eq(work->metric, HL_S("instructions"));
}

hl_runs_comparison hl_compare_runs(hl_match *matches, size_t count,
                                   const hl_compare_options *options, hl_arena *arena)
{
    comparer work = {options,
                     .rules = {options->order, options->noise, .skips_p = options->skips_p}, arena};
    for (size_t i = 0; i < count; i++) {
        learn_metric(&work, matches[i].base);
        learn_metric(&work, matches[i].new);
    }
    hl_samples *samples = HL_ARENA_NEW(arena, hl_samples, count);
    size_t shared = 0;
    for (size_t i = 0; i < count; i++) {
        take_samples(&work, &matches[i]);
        if (hl_match_has_both_sides(&matches[i]))
            samples[shared++] = matches[i].samples;
    }
    work.rules.is_steady = is_steady(&work, matches, count);
    hl_outcome *outcomes = HL_ARENA_NEW(arena, hl_outcome, shared);
    hl_suite_outcome suite = hl_compare(samples, shared, &work.rules, outcomes);
    for (hl_match *match = matches; match < matches + count; match++) {
        if (hl_match_has_both_sides(match))
            match->outcome = *outcomes++;
        match->verdict =
            hl_verdict_of(match->outcome.change, options->margin, work.rules.more_is_better);
    }
    return (hl_runs_comparison){suite, work.rules};
}

hl_match hl_compare_series(hl_run_series base, hl_run_series new, const hl_compare_options *options,
                           hl_arena *arena)
{
    hl_run_series *sides = HL_ARENA_NEW(arena, hl_run_series, 2);
    sides[0] = base;
    sides[1] = new;
    hl_match match = {{&sides[0], base.count > 0}, {&sides[1], new.count > 0}};
    hl_compare_runs(&match, 1, options, arena);
    return match;
}

hl_change hl_compare_round_means(const hl_match *matches, size_t count, double error_rate)
{
    size_t rounds = matches->samples.base.count;
    HL_AUTOFREE double *means = HL_NEW(double, 2 * rounds);
    hl_samples whole = {{means, rounds}, {means + rounds, rounds}, HL_AS_PAIRS, error_rate};
    for (const hl_match *match = matches; match < matches + count; match++) {
        whole.design = HL_MIN(whole.design, match->samples.design);
        for (size_t i = 0; i < rounds; i++) {
            means[i] += log(match->samples.base.values[i]) / (double)count;
            means[rounds + i] += log(match->samples.new.values[i]) / (double)count;
        }
    }
    for (size_t i = 0; i < 2 * rounds; i++)
        means[i] = exp(means[i]);
    hl_outcome outcome;
    hl_compare(&whole, 1, &(hl_compare_rules){.noise = NAN}, &outcome);
    return outcome.change;
}

bool hl_match_is_settled(const hl_match *match, double margin, double gate)
{
    hl_change change = match->outcome.change;
    /* Only an interval over pairs is drawn at the look's own error rate. */
    return match->samples.design == HL_AS_PAIRS && match->verdict != HL_INCONCLUSIVE &&
           hl_change_is_sharp(change, margin) &&
           (isnan(gate) || change.low > gate || change.high <= gate);
}
