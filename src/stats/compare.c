#include "stats/compare.h"

#include <math.h>
#include <string.h>

#include "stats/paired.h"
#include "stats/quantile.h"
#include "stats/series.h"

/* Benchmarks that ran once can show each other's noise, if they are so many. */
enum { FEWEST_UNREPEATED = 3 };

/* Among so many, some are interrupted on any machine. Among fewer, outliers are a sign of load. */
enum { MANY_REPEATS = 100 };
/* In standard deviations of a normal distribution. */
#define P10_TO_P90 2.563

enum { BASE, NEW, SIDES };

/* What one benchmark shows by itself. Its figures are logarithms, and NaN where they are unknown.
 */
typedef struct {
    hl_estimate shift;
    hl_estimate best;      /* The shift between the best values of the sides. */
    double spreads[SIDES]; /* The standard deviation of a side's values. */
    double gaps[SIDES];    /* From a side's best value to the end of its best third. */
    double repeats;        /* Of the side that has fewer. */
    hl_change ranked;      /* Of pairs. Unlike a shift's, its interval can be lopsided. */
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

static double spread_of_both(const finding *found)
{
    return hypot(found->spreads[BASE], found->spreads[NEW]) / M_SQRT2;
}

/* The logarithm of the best of up to ten values, and of more the best tenth, which varies less. Its
 * variance comes from `gap`, so slow outliers add nothing. In a normal sample the best tenth has a
 * standard error of 2 `gap` / sqrt(count), and the very best is no worse than that for 24 values.
 * Of many values, `spread` is lowered to leave out rare outliers. */
static hl_estimate best_of(hl_sample sample, bool more_is_better, double *gap, double *spread)
{
    double *logs = HL_NEW(double, sample.count);
    double sign = more_is_better ? -1 : 1;
    for (size_t i = 0; i < sample.count; i++)
        logs[i] = sign * log(sample.values[i]);
    hl_sort_reals(logs, sample.count);
    double best = logs[hl_nearest_rank(sample.count, 100)];
    *gap = sample.count > 1 ? logs[HL_MAX(sample.count / 3, 1)] - best : NAN;
    if (sample.count >= MANY_REPEATS)
        *spread = fmin(*spread, (logs[hl_nearest_rank(sample.count, 900)] - best) / P10_TO_P90);
    free(logs);
    return (hl_estimate){sign * best, 4 * *gap * *gap / fmax((double)sample.count, 24), INFINITY};
}

static bool has_positive_values(hl_sample sample)
{
    for (size_t i = 0; i < sample.count; i++)
        if (!(sample.values[i] > 0))
            return false;
    return sample.stands_for == 0;
}

/* Where the single values are not known, their mean and deviation stand in. */
static void examine_best(const hl_samples *one, bool more_is_better, finding *found)
{
    found->best = found->shift;
    memcpy(found->gaps, found->spreads, sizeof found->gaps);
    if (one->design == HL_AS_REPEATS && has_positive_values(one->base) &&
        has_positive_values(one->new))
        found->best = hl_estimate_add(
            best_of(one->new, more_is_better, &found->gaps[NEW], &found->spreads[NEW]),
            best_of(one->base, more_is_better, &found->gaps[BASE], &found->spreads[BASE]), -1);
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
    found.spreads[BASE] = spread_of(one->base, out->base);
    found.spreads[NEW] = spread_of(one->new, out->new);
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

/* What the benchmarks show of the machine. */
typedef struct {
    hl_rerun_signs means;
    hl_rerun_signs best[SIDES]; /* By the best repeats, with the spread of that side. */
} suite_signs;

/* How repeats vary is the machine's doing too, so no part of a shift is put down to chance. */
static suite_signs read_signs(const finding *all, size_t count)
{
    hl_control *means = HL_NEW(hl_control, 3 * count);
    hl_control *base = means + count;
    hl_control *new = base + count;
    size_t usable = 0;
    for (const finding *one = all; one < all + count; one++) {
        if (isnan(one->shift.value))
            continue;
        means[usable] = (hl_control){one->shift.value, 0, 1, spread_of_both(one)};
        base[usable] = (hl_control){one->best.value, 0, 1, one->spreads[BASE]};
        new[usable++] = (hl_control){one->best.value, 0, 1, one->spreads[NEW]};
    }
    suite_signs signs = {hl_rerun_signs_of(means, usable),
                         {hl_rerun_signs_of(base, usable), hl_rerun_signs_of(new, usable)}};
    free(means);
    return signs;
}

static bool goes_by_best(hl_design design, const finding *found, const hl_compare_rules *rules)
{
    return design == HL_AS_REPEATS && isnan(rules->noise) && !rules->is_steady &&
           !isnan(spread_of_both(found));
}

/* For a comparison that does not go by the best repeats. */
static double allowance_for(hl_design design, const finding *found, bool is_mean,
                            const hl_rerun_signs *signs, const hl_compare_rules *rules)
{
    double spread = spread_of_both(found);
    if (!isnan(rules->noise))
        return log1p(rules->noise);
    if (isnan(spread) && !rules->is_exact)
        return hl_allowance_without_repeats(signs, is_mean);
    if (design != HL_AS_RUNS || rules->is_steady)
        return 0;
    return hl_allowance_between_runs(signs, hl_allowance_for_benchmark(signs),
                                     fmax(spread, signs->spread), rules->order);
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

/* A disturbance only ever slows a run down. The best repeats are therefore the steadiest figures,
 * and a side can look slower than it is only as far as its own run was disturbed. */
static void judge_by_best(const finding *found, const suite_signs *suite,
                          const hl_compare_rules *rules, hl_outcome *out)
{
    size_t raises = rules->more_is_better ? BASE : NEW; /* The side whose disturbance would. */
    const hl_rerun_signs *signs = suite->best;
    double below = hl_allowance_for_best(&signs[raises], &signs[!raises], true, found->gaps[raises],
                                         found->spreads[!raises], found->repeats);
    double above =
        hl_allowance_for_best(&signs[!raises], &signs[raises], false, found->gaps[!raises],
                              found->spreads[raises], found->repeats);
    double best = found->best.value;
    double shift = found->shift.value;
    double low = fmin(best - hl_half_width(found->best, below), shift);
    double high = fmax(best + hl_half_width(found->best, above), shift);
    /* A change may show in the slow repeats only, so the interval of the means is covered too,
     * except towards 0 from a change that the best repeats have proved. */
    double of_means = hl_half_width(found->shift, 0);
    out->change = (hl_change){expm1(shift), expm1(low > 0 ? low : fmin(low, shift - of_means)),
                              expm1(high < 0 ? high : fmax(high, shift + of_means))};
    out->allowance = best > 0 ? below : above;
    out->unconfirmed = best * shift > 0 ? fmax(fabs(shift) - fabs(best), 0) : fabs(shift);
    if (rules->skips_p)
        out->p = NAN;
    else
        out->p = best * shift > 0 ? hl_p_value(found->best, out->allowance) : 1;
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
    if (goes_by_best(design, found, rules)) {
        judge_by_best(found, suite, rules, out);
        return;
    }
    out->allowance = allowance_for(design, found, false, signs, rules);
    out->change = design == HL_AS_PAIRS && out->allowance == 0
                      ? found->ranked
                      : hl_change_of_shift(found->shift, out->allowance);
    out->p = rules->skips_p || isnan(found->shift.variance)
                 ? NAN
                 : hl_p_value(found->shift, out->allowance);
}

/* A benchmark with no estimate of its noise borrows that of the noisiest. Those of one run of a
 * suite rise and fall together, so where runs or pairs are the values, their errors are not taken
 * to cancel. Nor is the allowance ever divided among them. */
static hl_suite_outcome find_mean(const hl_samples *benchmarks, const finding *all,
                                  const hl_outcome *each, size_t count, const suite_signs *suite,
                                  const hl_compare_rules *rules)
{
    const hl_rerun_signs *signs = &suite->means;
    hl_estimate noisiest = {0, NAN, 0};
    for (size_t i = 0; i < count; i++)
        if (all[i].shift.variance > noisiest.variance || isnan(noisiest.variance))
            noisiest = all[i].shift;
    double weight = 1 / (double)signs->count;
    finding mean = {.spreads = {signs->spread, signs->spread}};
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
        for (size_t side = 0; side < SIDES; side++)
            mean.gaps[side] +=
                weight * (isnan(all[i].gaps[side]) ? suite->best[side].spread : all[i].gaps[side]);
        half_width += weight * hl_half_width(shift, 0);
        base_log += weight * log(each[i].base.value);
        new_log += weight * log(each[i].new.value);
        design = HL_MIN(design, benchmarks[i].design);
    }
    if (signs->count == 0)
        return (hl_suite_outcome){{{NAN}, {NAN}, {NAN, NAN, NAN}, NAN}};
    hl_outcome out = {{exp(base_log), NAN}, {exp(new_log), NAN}};
    if (goes_by_best(design, &mean, rules)) {
        judge_by_best(&mean, suite, rules, &out);
    } else {
        out.allowance = allowance_for(design, &mean, true, signs, rules);
        out.change = design == HL_AS_REPEATS ? hl_change_of_shift(mean.shift, out.allowance)
                                             : hl_change_of_shift((hl_estimate){mean.shift.value},
                                                                  hypot(out.allowance, half_width));
    }
    out.p = NAN;
    double spread = hl_spread_of_sides(&suite->best[BASE], &suite->best[NEW]);
    return (hl_suite_outcome){
        out, signs->count, {suite->best[BASE].tail, isnan(spread) ? 0 : spread}};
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
    hl_suite_outcome suite = find_mean(benchmarks, all, each, count, &signs, rules);
    free(all);
    return suite;
}
