#include "stats/compare.h"

#include <math.h>

#include "stats/paired.h"
#include "stats/quantile.h"
#include "stats/series.h"

/* Benchmarks that ran once can show each other's noise, if they are so many. */
enum { FEWEST_UNREPEATED = 3 };

/* What one benchmark shows by itself. */
typedef struct {
    hl_estimate shift;
    double spread;    /* The standard deviation of one value's logarithm; NaN if it is unknown. */
    double repeats;   /* Of the side that has fewer. */
    hl_estimate best; /* The shift between the best values of the sides. */
    double gap;       /* From a side's best value to its median, as a logarithm; or NaN. */
    hl_change ranked; /* Of pairs. Unlike a shift's, its interval can be lopsided. */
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

/* The best of up to ten values, and of more the best tenth, which varies less. Its variance is that
 * of a mean of values whose deviation is the gap up to the median, so slow outliers add nothing. */
static hl_estimate best_of(hl_sample sample, bool more_is_better)
{
    double *logs = HL_NEW(double, sample.count);
    double sign = more_is_better ? -1 : 1;
    for (size_t i = 0; i < sample.count; i++)
        logs[i] = sign * log(sample.values[i]);
    double median = hl_median(logs, sample.count);
    double best = logs[hl_nearest_rank(sample.count, 100)];
    free(logs);
    double count = (double)sample.count;
    return (hl_estimate){sign * best, count > 1 ? pow(median - best, 2) / count : NAN, count - 1};
}

static bool has_positive_values(hl_sample sample)
{
    for (size_t i = 0; i < sample.count; i++)
        if (!(sample.values[i] > 0))
            return false;
    return sample.stands_for == 0;
}

static void examine_best(const hl_samples *one, bool more_is_better, finding *found)
{
    found->best = (hl_estimate){found->shift.value, NAN};
    found->gap = NAN;
    if (one->design != HL_AS_REPEATS || !has_positive_values(one->base) ||
        !has_positive_values(one->new))
        return;
    hl_estimate base = best_of(one->base, more_is_better);
    hl_estimate new = best_of(one->new, more_is_better);
    found->best = hl_estimate_add(new, base, -1);
    found->gap = sqrt((base.variance * (base.dof + 1) + new.variance *(new.dof + 1)) / 2);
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
    found.repeats = fmin(fmax((double)one->base.count, one->base.stands_for),
                         fmax((double)one->new.count, one->new.stands_for));
    examine_best(one, rules->more_is_better, &found);
    if (one->design == HL_AS_PAIRS) {
        found.ranked =
            hl_change_paired(one->base.values, one->new.values, one->base.count, one->error_rate);
        found.shift = shift_like(found.ranked);
    }
    return found;
}

/* What the benchmarks show of the machine, by their means and by their best repeats. */
typedef struct {
    hl_rerun_signs means, best;
} suite_signs;

/* How repeats vary is the machine's doing too, so no part of a shift is put down to chance. */
static suite_signs read_signs(const finding *all, size_t count)
{
    hl_control *means = HL_NEW(hl_control, 2 * count);
    hl_control *best = means + count;
    size_t usable = 0;
    for (const finding *one = all; one < all + count; one++) {
        if (isnan(one->shift.value))
            continue;
        means[usable] = (hl_control){one->shift.value, 0, 1, one->spread};
        best[usable++] = (hl_control){one->best.value, 0, 1, one->gap};
    }
    suite_signs signs = {hl_rerun_signs_of(means, usable), hl_rerun_signs_of(best, usable)};
    free(means);
    return signs;
}

static bool is_modelled(hl_design design, const hl_compare_rules *rules)
{
    return isnan(rules->noise) && !rules->is_steady && design != HL_AS_PAIRS &&
           design != HL_AS_PHASES;
}

static double allowance_for(hl_design design, const finding *found, bool is_mean,
                            const hl_rerun_signs *signs, const hl_compare_rules *rules)
{
    if (!isnan(rules->noise))
        return log1p(rules->noise);
    if (isnan(found->spread) && !rules->is_exact)
        return is_mean ? hl_allowance_for_mean_without_repeats(signs)
                       : hl_allowance_without_repeats(signs);
    if (!is_modelled(design, rules))
        return 0;
    double from_controls = hl_allowance_for_benchmark(signs);
    double spread = fmax(found->spread, signs->spread);
    if (design == HL_AS_RUNS)
        return hl_allowance_between_runs(signs, from_controls, spread, rules->order);
    return hypot(hypot(hl_allowance_for_repeats(spread), from_controls),
                 hl_allowance_for_few_timings(spread, found->repeats, signs->count));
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
    double low = fmin(found.shift.value, found.best.value);
    double high = fmax(found.shift.value, found.best.value);
    out->change =
        (hl_change){expm1(found.shift.value), expm1(low - half_width), expm1(high + half_width)};
    found.shift.value = fmax(low, fmin(high, 0));
    out->p = with_p ? hl_p_value(found.shift, out->allowance) : NAN;
}

/* On a calm machine the best repeats are far steadier than the means, and can show a change that a
 * few slow repeats hide. They then give the end of the interval that faces 0. */
static void sharpen_by_best(const finding *found, const hl_rerun_signs *of_best, bool with_p,
                            hl_outcome *out)
{
    double allowance = hl_allowance_for_best(of_best);
    double shift = found->shift.value;
    if (isinf(allowance) || isnan(found->gap) || !(shift * found->best.value > 0))
        return;
    double sure =
        fmin(fabs(found->best.value) - hl_half_width(found->best, allowance), fabs(shift));
    if (!(sure > 0))
        return;
    if (shift > 0)
        out->change.low = fmax(out->change.low, expm1(sure));
    else
        out->change.high = fmin(out->change.high, expm1(-sure));
    if (with_p)
        out->p = fmin(out->p, hl_p_value(found->best, allowance));
}

static void judge(hl_design design, finding *found, const suite_signs *suite,
                  const hl_compare_rules *rules, hl_outcome *out)
{
    const hl_rerun_signs *signs = &suite->means;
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
    out->allowance = allowance_for(design, found, false, signs, rules);
    bool goes_by_best = design == HL_AS_REPEATS && is_modelled(design, rules);
    if (!goes_by_best)
        found->best.value = found->shift.value;
    span_both_shifts(*found, !rules->skips_p, out);
    if (goes_by_best)
        sharpen_by_best(found, &suite->best, !rules->skips_p, out);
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
    finding mean = {.spread = signs->spread};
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
        mean.best.value += weight * all[i].best.value;
        mean.repeats += weight * all[i].repeats;
        half_width += weight * hl_half_width(shift, 0);
        base_log += weight * log(each[i].base.value);
        new_log += weight * log(each[i].new.value);
        design = HL_MIN(design, benchmarks[i].design);
    }
    if (signs->count == 0)
        return (hl_suite_outcome){{{NAN}, {NAN}, {NAN, NAN, NAN}, NAN}};
    double allowance = allowance_for(design, &mean, true, signs, rules);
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
    suite_signs signs = read_signs(all, count);
    for (size_t i = 0; i < count; i++)
        judge(benchmarks[i].design, &all[i], &signs, rules, &each[i]);
    hl_suite_outcome suite = find_mean(benchmarks, all, each, count, &signs.means, rules);
    free(all);
    return suite;
}
