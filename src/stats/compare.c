#include "stats/compare.h"

#include <math.h>

#include "stats/paired.h"

/* Benchmarks that ran once can show each other's noise, if they are so many. */
enum { FEWEST_UNREPEATED = 3 };

/* What one benchmark shows by itself. */
typedef struct {
    hl_estimate shift;
    double spread;     /* The standard deviation of one value's logarithm; NaN if it is unknown. */
    double best_shift; /* Between the best values of the sides. */
    hl_change ranked;  /* Of pairs. Unlike a shift's, its interval can be lopsided. */
} finding;

hl_estimate hl_sample_mean(hl_sample sample)
{
    if (sample.stands_for == 0)
        return hl_geometric_mean_of(sample.values, sample.count);
    /* The variance of a median is about pi/2 times that of a mean. */
    double deviation = sample.values[0] * sample.variation;
    return (hl_estimate){sample.values[0], M_PI_2 * deviation * deviation / sample.stands_for,
                         sample.stands_for - 1};
}

static double spread_of(hl_sample sample, hl_estimate mean)
{
    if (sample.stands_for > 0)
        return sample.variation;
    return sqrt(mean.variance * (double)sample.count) / mean.value;
}

static double best_of(hl_sample sample, bool more_is_better)
{
    double best = sample.values[0];
    for (size_t i = 1; i < sample.count; i++)
        best = more_is_better ? fmax(best, sample.values[i]) : fmin(best, sample.values[i]);
    return best;
}

/* The shift whose interval has the same end as `change` on the side that faces 0. */
static hl_estimate shift_like(hl_change change)
{
    double value = log1p(change.change);
    double half_width = log1p(value > 0 ? change.low : change.high) - value;
    double unit_half_width = hl_half_width((hl_estimate){0, 1, INFINITY}, 0);
    return (hl_estimate){value, pow(half_width / unit_half_width, 2), INFINITY};
}

static finding examine(const hl_samples *one, const hl_compare_rules *rules, hl_outcome *out)
{
    *out = (hl_outcome){hl_sample_mean(one->base), hl_sample_mean(one->new)};
    finding found = {hl_shift_between(out->base, out->new)};
    found.spread = hypot(spread_of(one->base, out->base), spread_of(one->new, out->new)) / M_SQRT2;
    found.best_shift =
        log(best_of(one->new, rules->more_is_better) / best_of(one->base, rules->more_is_better));
    if (!isfinite(found.best_shift) || one->base.stands_for > 0 || one->new.stands_for > 0)
        found.best_shift = found.shift.value;
    if (one->design == HL_AS_PAIRS) {
        found.ranked =
            hl_change_paired(one->base.values, one->new.values, one->base.count, one->error_rate);
        found.shift = shift_like(found.ranked);
    }
    return found;
}

/* How repeats vary is the machine's doing too, so no part of a shift is put down to chance. */
static hl_rerun_signs read_signs(const finding *all, size_t count)
{
    hl_control *controls = HL_NEW(hl_control, count);
    size_t usable = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(all[i].shift.value))
            controls[usable++] = (hl_control){all[i].shift.value, 0, 1, all[i].spread};
    hl_rerun_signs signs = hl_rerun_signs_of(controls, usable);
    free(controls);
    return signs;
}

static bool is_modelled(hl_design design, const hl_compare_rules *rules)
{
    return isnan(rules->noise) && !rules->is_steady && design != HL_AS_PAIRS &&
           design != HL_AS_PHASES;
}

/* `spread` is that of the figure itself, or NaN. */
static double allowance_for(hl_design design, double spread, const hl_rerun_signs *signs,
                            const hl_compare_rules *rules)
{
    if (!isnan(rules->noise))
        return log1p(rules->noise);
    bool is_unrepeated = isnan(spread) && !rules->is_exact;
    if (!is_modelled(design, rules) && !is_unrepeated)
        return 0;
    if (is_unrepeated)
        return hl_allowance_without_repeats(signs);
    double from_controls = hl_allowance_for_benchmark(signs);
    spread = fmax(spread, signs->spread);
    if (design == HL_AS_RUNS)
        return hl_allowance_between_runs(signs, from_controls, spread, rules->order);
    return hypot(hl_allowance_for_repeats(spread), from_controls);
}

/* Whether a side with one measurement is taken as it is, with the allowance for its noise. */
static bool trusts_single_values(const hl_rerun_signs *signs, const hl_compare_rules *rules)
{
    if (!isnan(rules->noise))
        return rules->noise > 0 || rules->is_exact;
    return rules->is_exact || signs->count >= FEWEST_UNREPEATED;
}

static hl_estimate with_known_variance(hl_estimate mean)
{
    return isnan(mean.variance) ? (hl_estimate){mean.value, 0, INFINITY} : mean;
}

/* A disturbance only ever slows a benchmark down, so a real change shows in the best repeats as it
 * does in the means. The interval is therefore stretched to hold that around either. */
static void span_both_shifts(finding found, bool with_p, hl_outcome *out)
{
    double half_width = hl_half_width(found.shift, out->allowance);
    double low = fmin(found.shift.value, found.best_shift);
    double high = fmax(found.shift.value, found.best_shift);
    out->change =
        (hl_change){expm1(found.shift.value), expm1(low - half_width), expm1(high + half_width)};
    found.shift.value = fmax(low, fmin(high, 0));
    out->p = with_p ? hl_p_value(found.shift, out->allowance) : NAN;
}

static void judge(hl_design design, finding *found, const hl_rerun_signs *signs,
                  const hl_compare_rules *rules, hl_outcome *out)
{
    bool is_trusted = trusts_single_values(signs, rules);
    hl_estimate base = is_trusted ? with_known_variance(out->base) : out->base;
    hl_estimate new = is_trusted ? with_known_variance(out->new) : out->new;
    if (design != HL_AS_PAIRS)
        found->shift = hl_shift_between(base, new);
    hl_estimate difference = hl_estimate_add(new, base, -1);
    if (isnan(found->shift.value)) { /* A side is 0, as allocations can be. */
        double given = isnan(rules->noise) ? 0 : rules->noise * fabs(difference.value);
        out->change =
            (hl_change){difference.value == 0 ? 0 : difference.value / base.value, NAN, NAN};
        out->p = isnan(difference.variance) || rules->skips_p ? NAN : hl_p_value(difference, given);
        return;
    }
    out->allowance = allowance_for(design, found->spread, signs, rules);
    if (design != HL_AS_REPEATS || !is_modelled(design, rules))
        found->best_shift = found->shift.value;
    span_both_shifts(*found, !rules->skips_p, out);
    if (design == HL_AS_PAIRS && out->allowance == 0)
        out->change = found->ranked;
    if (isnan(found->shift.variance))
        out->p = NAN;
}

/* A benchmark with no estimate of its noise borrows that of the noisiest. Those of one run of a
 * suite rise and fall together, so where runs or pairs are the values, their errors are not taken
 * to cancel. Nor is the allowance ever divided among them. */
static hl_suite_outcome find_mean(const hl_samples *benchmarks, const finding *all,
                                  const hl_outcome *each, size_t count, const hl_rerun_signs *signs,
                                  const hl_compare_rules *rules)
{
    hl_estimate noisiest = {0, NAN, 0};
    for (size_t i = 0; i < count; i++)
        if (all[i].shift.variance > noisiest.variance || isnan(noisiest.variance))
            noisiest = all[i].shift;
    double weight = 1 / (double)signs->count;
    finding mean = {0};
    double half_width = 0;
    double base_log = 0;
    double new_log = 0;
    hl_design design = HL_AS_PAIRS;
    for (size_t i = 0; i < count; i++) {
        hl_estimate shift = all[i].shift;
        if (isnan(shift.value))
            continue;
        if (signs->count == 1)
            return (hl_suite_outcome){each[i], 1};
        if (isnan(shift.variance))
            shift = (hl_estimate){shift.value, noisiest.variance, noisiest.dof};
        mean.shift = hl_estimate_add(mean.shift, shift, weight);
        mean.best_shift += weight * all[i].best_shift;
        half_width += weight * hl_half_width(shift, 0);
        base_log += weight * log(each[i].base.value);
        new_log += weight * log(each[i].new.value);
        design = HL_MIN(design, benchmarks[i].design);
    }
    if (signs->count == 0)
        return (hl_suite_outcome){{{NAN}, {NAN}, {NAN, NAN, NAN}, NAN}};
    double allowance = allowance_for(design, signs->spread, signs, rules);
    hl_outcome out = {{exp(base_log), NAN}, {exp(new_log), NAN}, .allowance = allowance};
    if (design != HL_AS_REPEATS) {
        mean.shift.variance = 0;
        out.allowance = hypot(allowance, half_width);
    }
    span_both_shifts(mean, false, &out);
    out.allowance = allowance;
    return (hl_suite_outcome){out, signs->count};
}

hl_suite_outcome hl_compare(const hl_samples *benchmarks, size_t count,
                            const hl_compare_rules *rules, hl_outcome *each)
{
    finding *all = HL_NEW(finding, count);
    for (size_t i = 0; i < count; i++)
        all[i] = examine(&benchmarks[i], rules, &each[i]);
    hl_rerun_signs signs = read_signs(all, count);
    for (size_t i = 0; i < count; i++)
        judge(benchmarks[i].design, &all[i], &signs, rules, &each[i]);
    hl_suite_outcome suite = find_mean(benchmarks, all, each, count, &signs, rules);
    free(all);
    return suite;
}
