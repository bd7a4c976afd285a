#include "analyze/diff/noise.h"

#include <math.h>

#include "analyze/diff/medians.h"
#include "base/sort.h"
#include "stats/series.h"

/* Lighter rows are pooled until they make a control of this share, and of this relative error. */
#define CONTROL_SHARE 0.05
#define CONTROL_ERROR 0.15
/* With one capture a side, a row has at least this allowance, over the root of its share. Code that
 * is bound by the cache can move while nothing else does, a JIT and a collector do different work
 * in every run, and in a small row such things do not average out. */
#define PART_ALLOWANCE 0.13
/* A drift counts up to so many times --noise, or the least allowance. The rest is the code's. */
#define MOST_DRIFT 8
/* The pace goes by the rows that have this share. */
#define PACE_ROW_SHARE 0.01
/* Fewer rows show no common move, and fewer captures leave too few degrees of freedom to fit the
 * pace. */
enum { FEWEST_IN_DRIFT = 3, FEWEST_FOR_PACE = 6 };

static bool is_repeated(const hl_comparison *comparison)
{
    return comparison->diff->coverage == HL_COVERS_RUNS;
}

/* The larger of a part's shares of the two sides. */
static double share_of(const hl_diff *diff, double base, double new)
{
    return fmax(base / diff->totals[HL_BASE], new / diff->totals[HL_NEW_SIDE]);
}

typedef struct {
    double weights[HL_SIDES], variances[HL_SIDES];
} pool;

/* The machine has no say in how often a span is called, so a control is its time for one call,
 * unless its whole time moved less. */
static void add_to_pool(pool *sum, const hl_tally_pair *part)
{
    const hl_tally_part *base = &part->sides[HL_BASE];
    const hl_tally_part *new = &part->sides[HL_NEW_SIDE];
    double calls = new->calls / base->calls;
    double ratio = new->weight.value / base->weight.value;
    double scale = fabs(log(ratio / calls)) < fabs(log(ratio)) ? calls : 1;
    sum->weights[HL_BASE] += base->weight.value * scale;
    sum->variances[HL_BASE] += base->weight.variance * scale * scale;
    sum->weights[HL_NEW_SIDE] += new->weight.value;
    sum->variances[HL_NEW_SIDE] += new->weight.variance;
}

typedef HL_VEC(hl_control) controls;

/* Makes a control of the pool and empties it, if it is large enough. */
static void settle_pool(const hl_diff *diff, pool *sum, controls *all)
{
    double base = sum->weights[HL_BASE];
    double new = sum->weights[HL_NEW_SIDE];
    /* How calls and frames vary is the machine's doing too, and so is not put down to chance. */
    bool has_chance = diff->coverage == HL_COVERS_SAMPLING || diff->coverage == HL_COVERS_RUNS;
    double variance =
        sum->variances[HL_BASE] / base / base + sum->variances[HL_NEW_SIDE] / new / new;
    if (!(base > 0 && new > 0) || share_of(diff, base, new) < CONTROL_SHARE ||
        (diff->coverage == HL_COVERS_SAMPLING && variance > CONTROL_ERROR * CONTROL_ERROR))
        return;
    double weight = fmin(base / diff->totals[HL_BASE], new / diff->totals[HL_NEW_SIDE]);
    HL_PUSH(*all, (hl_control){log(new / base), has_chance ? variance : 0, weight, NAN});
    *sum = (pool){0};
}

typedef struct {
    uint32_t id;
    double share;
    double means[HL_SIDES];
} heavy_row;

typedef HL_VEC(heavy_row) heavy_rows;

HL_DEFINE_SORT(sort_heavy_rows, heavy_row, a->share > b->share)

/* Those that both sides have, heaviest first. Adds the rows that are too light to test to `rest`.
 */
static heavy_rows find_heavy_rows(const hl_tally *names, pool *rest)
{
    heavy_rows rows = {0};
    for (uint32_t id = 0; id < hl_tally_size(names); id++) {
        hl_tally_pair part = hl_tally_pair_of(names, id);
        double base = part.sides[HL_BASE].weight.value;
        double new = part.sides[HL_NEW_SIDE].weight.value;
        double share = share_of(names->comparison->diff, base, new);
        if (share < HL_DIFF_FLOOR)
            add_to_pool(rest, &part);
        else if (base > 0 && new > 0)
            HL_PUSH(rows, (heavy_row){id, share, {base, new}});
    }
    sort_heavy_rows(rows.at, rows.len);
    return rows;
}

static hl_rerun_signs read_signs(const hl_tally *names, const heavy_rows *rows, pool rest)
{
    const hl_diff *diff = names->comparison->diff;
    controls all = {0};
    settle_pool(diff, &rest, &all);
    for (size_t i = 0; i < rows->len; i++) {
        hl_tally_pair part = hl_tally_pair_of(names, rows->at[i].id);
        pool own = {0};
        size_t known = all.len;
        add_to_pool(&own, &part);
        settle_pool(diff, &own, &all);
        if (all.len > known)
            continue;
        add_to_pool(&rest, &part);
        settle_pool(diff, &rest, &all);
    }
    hl_rerun_signs signs = hl_rerun_signs_of(all.at, all.len);
    free(all.at);
    return signs;
}

static bool has_one_sided_row(const hl_tally *names)
{
    for (uint32_t id = 0; id < hl_tally_size(names); id++) {
        hl_tally_pair part = hl_tally_pair_of(names, id);
        hl_estimate base = part.sides[HL_BASE].weight;
        hl_estimate new = part.sides[HL_NEW_SIDE].weight;
        if ((base.value == 0 || new.value == 0) &&
            share_of(names->comparison->diff, base.value, new.value) >= CONTROL_SHARE &&
            sqrt(base.variance + new.variance) <= CONTROL_ERROR * (base.value + new.value))
            return true;
    }
    return false;
}

static bool varies_between_runs(const hl_tally *names, const double *paces)
{
    /* The median row is noisier than the total, whose noise is the one that is known. */
    const double most_by_chance = 4;
    const hl_comparison *comparison = names->comparison;
    size_t base_count = comparison->base_count;
    size_t new_count = comparison->count - base_count;
    double between = hl_mean_of(paces, base_count).variance * (double)base_count +
                     hl_mean_of(paces + base_count, new_count).variance * (double)new_count;
    double within = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        hl_estimate total = names->wholes[i].total.weight;
        within += total.variance / pow(total.value, 2);
    }
    return between / 2 > most_by_chance * within / (double)comparison->count;
}

/* For each capture, how its median row compares with that row's mean. Null if too few rows show it,
 * or if it varies no more than the noise within a capture. */
static double *find_paces(const hl_tally *names, const heavy_rows *rows)
{
    const hl_comparison *comparison = names->comparison;
    const double *totals = comparison->diff->totals;
    double *paces = HL_NEW(double, comparison->count);
    double *ratios = HL_NEW(double, comparison->count * rows->len); /* Capture by capture. */
    size_t used = 0;
    for (size_t i = 0; i < rows->len; i++) {
        const double *means = rows->at[i].means;
        if (means[HL_BASE] < PACE_ROW_SHARE * totals[HL_BASE] ||
            means[HL_NEW_SIDE] < PACE_ROW_SHARE * totals[HL_NEW_SIDE])
            continue;
        hl_tally_weights(names, rows->at[i].id, paces);
        for (size_t k = 0; k < comparison->count; k++)
            ratios[k * rows->len + used] = 2 * paces[k] / (means[HL_BASE] + means[HL_NEW_SIDE]);
        used++;
    }
    for (size_t k = 0; k < comparison->count; k++)
        paces[k] = hl_median(ratios + k * rows->len, used);
    free(ratios);
    if (used >= FEWEST_IN_DRIFT && varies_between_runs(names, paces))
        return paces;
    free(paces);
    return NULL;
}

static double find_drift(const hl_comparison *comparison)
{
    double noise = comparison->options->noise;
    if (is_repeated(comparison) || comparison->diff->normalized || comparison->diff->is_steady ||
        comparison->signs.count < FEWEST_IN_DRIFT)
        return 0;
    double most = log1p(MOST_DRIFT * (isnan(noise) ? HL_LEAST_ALLOWANCE : noise));
    return fmax(fmin(comparison->signs.common, most), -most);
}

void hl_noise_survey(hl_comparison *comparison, const hl_tally *names)
{
    pool rest = {0};
    heavy_rows rows = find_heavy_rows(names, &rest);
    comparison->signs = read_signs(names, &rows, rest);
    comparison->differs_in_code = has_one_sided_row(names);
    comparison->drift = find_drift(comparison);
    if (is_repeated(comparison) && !comparison->diff->normalized &&
        comparison->count >= FEWEST_FOR_PACE)
        comparison->paces = find_paces(names, &rows);
    free(rows.at);
}

static double share_apart(const hl_tally_pair *part)
{
    const hl_tally_part *sides = part->sides;
    return (sides[HL_BASE].apart + sides[HL_NEW_SIDE].apart) /
           (sides[HL_BASE].weight.value + sides[HL_NEW_SIDE].weight.value);
}

/* How far stalls moved the total of a trace: the move that most spans show in their means and not
 * in their medians. One span that hitches is no stall, since the other spans do not. */
static double shift_by_stalls(const hl_comparison *comparison)
{
    const hl_rerun_signs *signs = &comparison->signs;
    if (!comparison->medians || signs->count < FEWEST_IN_DRIFT ||
        comparison->medians->comparison.signs.count < FEWEST_IN_DRIFT ||
        comparison->diff->order == HL_IN_TURNS)
        return 0;
    return fabs(signs->common - comparison->medians->comparison.signs.common);
}

/* The relative standard deviation between blocks of frames or of calls, or else between the
 * captures of the one side that has several. */
static double spread_within(const hl_comparison *comparison, const hl_tally_pair *part)
{
    hl_coverage coverage = comparison->diff->coverage;
    if (coverage != HL_COVERS_ITERATIONS && coverage != HL_COVERS_CALLS)
        return part->spread;
    double squares = 0;
    for (hl_side side = 0; side < HL_SIDES; side++) {
        hl_estimate mean = part->sides[side].weight;
        if (mean.variance > 0)
            squares += mean.variance * fmin(mean.dof + 1, HL_MOST_BLOCKS) / mean.value / mean.value;
    }
    return sqrt(squares / 2);
}

double hl_noise_of_total(const hl_comparison *comparison, const hl_tally_pair *total)
{
    const hl_rerun_signs *signs = &comparison->signs;
    if (!isnan(comparison->options->noise))
        return log1p(comparison->options->noise);
    if (comparison->diff->is_steady || comparison->diff->normalized)
        return 0;
    double apart = share_apart(total);
    double least = hl_least_allowance_for_total(signs, apart, !comparison->lacks_sample_times);
    double stalls = 2 * shift_by_stalls(comparison);
    if (is_repeated(comparison)) {
        double if_few =
            hl_allowance_for_few_phases(signs, comparison->lacks_sample_times ? 1 : apart);
        double from_controls = fmax(hl_allowance_for_total(signs, 0, 0), fmax(least, if_few));
        return hl_allowance_between_runs(signs, hypot(from_controls, stalls), total->spread,
                                         comparison->diff->order);
    }
    double spread = spread_within(comparison, total);
    /* Calls also vary because they do different work, and that alone scatters no controls. */
    if (comparison->diff->coverage == HL_COVERS_CALLS)
        spread = fmin(spread, 3 * signs->scatter);
    /* Frames with nothing in them are the repeats of one benchmark. */
    if (signs->count < 2 && comparison->diff->coverage == HL_COVERS_ITERATIONS)
        return hl_allowance_for_repeats(spread);
    double allowance = fmax(hl_allowance_for_total(signs, spread, apart), least);
    return hypot(hypot(allowance, stalls), HL_LEAST_ALLOWANCE);
}

double hl_noise_unexplained(const hl_comparison *comparison)
{
    const hl_diff *diff = comparison->diff;
    if (!isnan(comparison->options->noise) || diff->is_steady ||
        diff->coverage != HL_COVERS_SAMPLING)
        return 0;
    double explained = diff->totals[HL_BASE];
    for (const hl_diff_row *row = diff->rows.at; row < diff->rows.at + diff->rows.len; row++)
        explained += row->significant ? hl_diff_delta(row) : 0;
    return fmin(fabs(log(diff->totals[HL_NEW_SIDE] / explained)),
                hl_allowance_for_all_parts(&comparison->signs));
}

double hl_noise_of_part(const hl_comparison *comparison, const hl_tally_pair *part)
{
    const hl_diff *diff = comparison->diff;
    /* What slows a machine down does not slow all code alike. */
    if (!isnan(comparison->options->noise))
        return hypot(comparison->options->noise, comparison->drift / 2);
    if (comparison->diff->is_steady)
        return 0;
    double from_controls =
        hl_allowance_for_part(&comparison->signs, is_repeated(comparison) ? 0 : share_apart(part));
    if (is_repeated(comparison))
        return hl_allowance_between_runs(
            &comparison->signs,
            hypot(from_controls, fmin(comparison->signs.moved, HL_COMMON_ALLOWANCE)), part->spread,
            diff->order);
    if (comparison->signs.count < 2)
        from_controls = log1p(diff->assumed_noise);
    double level = (part->sides[HL_BASE].weight.value + part->sides[HL_NEW_SIDE].weight.value) / 2;
    return hypot(PART_ALLOWANCE * sqrt(diff->totals[HL_BASE] / level), from_controls);
}

double hl_noise_threshold(const hl_comparison *comparison, const hl_tally_pair *part)
{
    if (!isnan(comparison->options->noise) || comparison->diff->is_steady ||
        is_repeated(comparison) || comparison->differs_in_code)
        return 0;
    double shift = log(part->sides[HL_NEW_SIDE].weight.value / part->sides[HL_BASE].weight.value);
    return hl_threshold_for_part(&comparison->signs, shift, share_apart(part),
                                 !comparison->lacks_sample_times);
}

double hl_noise_at_equal_pace(const hl_comparison *comparison)
{
    if (!isnan(comparison->options->noise))
        return comparison->options->noise;
    if (comparison->diff->is_steady || comparison->diff->order == HL_IN_TURNS)
        return 0;
    return hypot(HL_LEAST_ALLOWANCE, hl_allowance_for_part(&comparison->signs, 0) / 2);
}
