#include "analyze/diff/rows.h"

#include <math.h>

#include "analyze/diff/medians.h"
#include "analyze/diff/noise.h"
#include "base/sort.h"

/* The change is the product of that in the calls and that in the cost of one. Either counts if it
 * makes up a quarter of the two. */
static void find_causes(hl_diff_row *row)
{
    double calls = log(row->counts[HL_NEW_SIDE] / row->counts[HL_BASE]);
    double cost = log1p(row->change.change) - calls;
    double least = (fabs(calls) + fabs(cost)) / 4;
    if (!isfinite(least))
        return;
    row->calls_moved = fabs(calls) >= least ? HL_COMPARE(calls, 0) : 0;
    row->cost_moved = fabs(cost) >= least ? HL_COMPARE(cost, 0) : 0;
}

/* `allowance` is a logarithm. */
static hl_diff_row make_row(uint32_t id, const hl_tally_pair *part, double allowance)
{
    hl_diff_row row = {.id = id, .p = NAN};
    bool present[HL_SIDES];
    for (hl_side side = 0; side < HL_SIDES; side++) {
        row.sides[side] = part->sides[side].weight;
        row.counts[side] = part->sides[side].calls;
        present[side] = row.sides[side].value > 0 || row.counts[side] > 0;
    }
    if (present[HL_BASE] != present[HL_NEW_SIDE])
        row.presence = present[HL_BASE] ? HL_VANISHED : HL_APPEARED;
    row.change =
        hl_change_of_shift(hl_shift_between(row.sides[HL_BASE], row.sides[HL_NEW_SIDE]), allowance);
    if (row.sides[HL_NEW_SIDE].value == 0 && row.sides[HL_BASE].value > 0)
        row.change.change = -1;
    find_causes(&row);
    return row;
}

static double floor_of(const hl_diff *diff)
{
    return HL_DIFF_FLOOR * fmax(diff->totals[HL_BASE], diff->totals[HL_NEW_SIDE]);
}

static bool is_large_enough(const hl_diff *diff, const hl_diff_row *row)
{
    return fabs(hl_diff_delta(row)) >= floor_of(diff) &&
           !(fabs(row->change.change) < diff->min_change);
}

static void test_row(const hl_comparison *comparison, double grain, double allowance,
                     double threshold, hl_diff_row *row)
{
    const hl_diff *diff = comparison->diff;
    hl_estimate expected =
        hl_estimate_add((hl_estimate){0}, row->sides[HL_BASE], exp(comparison->drift));
    hl_estimate excess = hl_estimate_add(row->sides[HL_NEW_SIDE], expected, -1);
    double delta = hl_diff_delta(row);
    double level = (expected.value + row->sides[HL_NEW_SIDE].value) / 2;
    /* When one share grows the others all shrink, which is no move of theirs. */
    double shift = log1p(row->change.change) - (diff->normalized ? comparison->signs.common : 0);
    row->significant = is_large_enough(diff, row) && (excess.value > 0) == (delta > 0) &&
                       !(fabs(shift) < threshold);
    excess.value = fmax(fabs(excess.value) - grain, 0); /* Samples come whole. */
    row->p = hl_p_value(excess, allowance * level);
}

/* Much of a row's noise between runs is the machine's pace, which the other rows show. A second
 * test therefore compares the sides at equal pace, and the two tests share the error rate. */
static void test_at_equal_pace(const hl_tally *tally, hl_diff_row *row)
{
    const hl_comparison *comparison = tally->comparison;
    double *weights = HL_NEW(double, comparison->count);
    double within = hl_tally_weights(tally, row->id, weights);
    hl_estimate excess = hl_adjusted_difference(weights, comparison->paces, comparison->base_count,
                                                comparison->count, within);
    free(weights);
    double level = (row->sides[HL_BASE].value + row->sides[HL_NEW_SIDE].value) / 2;
    double p = excess.value * hl_diff_delta(row) > 0
                   ? hl_p_value(excess, hl_noise_at_equal_pace(comparison) * level)
                   : 1;
    row->p = fmin(2 * fmin(row->p, p), 1);
}

/* What one sample weighs in the difference of the sides; 0 where the captures show their noise. */
static double grain_of(const hl_tally *tally)
{
    const hl_comparison *comparison = tally->comparison;
    double grain = 0;
    for (size_t i = 0; comparison->diff->coverage != HL_COVERS_RUNS && i < comparison->count; i++)
        grain += tally->wholes[i].grain / (double)comparison->count /
                 (double)comparison->diff->captures[hl_side_of(comparison, i)];
    return grain;
}

static hl_diff_row compare_part(const hl_tally *tally, uint32_t id, double grain)
{
    const hl_comparison *comparison = tally->comparison;
    hl_tally_pair part = hl_tally_pair_of(tally, id);
    double allowance = hl_noise_of_part(comparison, &part);
    /* The interval is of the plain change, which holds the drift. */
    double whole = log1p(comparison->diff->assumed_noise);
    hl_diff_row row = make_row(
        id, &part, isnan(comparison->options->noise) ? fmax(log1p(allowance), whole) : whole);
    if (fmax(row.sides[HL_BASE].value, row.sides[HL_NEW_SIDE].value) < floor_of(comparison->diff))
        return row;
    test_row(comparison, grain, allowance, hl_noise_threshold(comparison, &part), &row);
    if (comparison->paces)
        test_at_equal_pace(tally, &row);
    return row;
}

/* A span gets a second test, of its median call, and the two tests share the error rate. The row
 * shows the mean, so that must have moved the same way. */
static void test_median(const hl_comparison *comparison, hl_diff_row *row)
{
    if (isnan(row->p) || !hl_medians_cover(comparison, row))
        return;
    hl_diff_row median = compare_part(&comparison->medians->tally, row->id, 0);
    if (median.significant && hl_diff_delta(&median) * hl_diff_delta(row) > 0 &&
        (median.p < row->p || !row->significant)) {
        row->significant = is_large_enough(comparison->diff, row);
        row->p = median.p;
    }
    row->p = fmin(2 * row->p, 1);
}

static double size_of(const hl_diff_row *row)
{
    return fabs(hl_diff_delta(row));
}

/* For when the largest changes are only the drift, and would bury those that stand out from it. */
static void put_significant_first(hl_diff_rows *rows)
{
    for (size_t i = 0, placed = 0; i < rows->len; i++) {
        hl_diff_row row = rows->at[i];
        if (!row.significant)
            continue;
        memmove(rows->at + placed + 1, rows->at + placed, (i - placed) * sizeof row);
        rows->at[placed++] = row;
    }
}

typedef struct {
    double *sizes;           /* By id. */
    const hl_strings *names; /* Null if the parts are stacks. */
} part_order;

/* As hl_diff_sort has it. */
static int largest_first(const void *context, uint32_t a, uint32_t b)
{
    const part_order *by = context;
    int order = HL_COMPARE(by->sizes[b], by->sizes[a]);
    if (order || !by->names)
        return order;
    return hl_str_compare(hl_strings_get(by->names, a), hl_strings_get(by->names, b));
}

/* A row takes far more memory than a part, so only those get one that are tested or shown. */
static hl_ids choose_parts(const hl_tally *tally, const hl_strings *names, size_t most, size_t *all)
{
    double floor = floor_of(tally->comparison->diff);
    part_order by = {HL_NEW(double, hl_tally_size(tally)), names};
    hl_leaders light = {largest_first, &by, most};
    hl_ids chosen = {0};
    *all = 0;
    for (uint32_t id = 0; id < hl_tally_size(tally); id++) {
        double means[HL_SIDES];
        hl_tally_means(tally, id, means);
        double weight = fmax(means[HL_BASE], means[HL_NEW_SIDE]);
        by.sizes[id] = fabs(means[HL_NEW_SIDE] - means[HL_BASE]);
        *all += weight > 0;
        if (weight > 0 && (weight >= floor || most == SIZE_MAX))
            HL_PUSH(chosen, id);
        else if (weight > 0 && most)
            hl_leaders_offer(&light, id);
    }
    hl_leaders_settle(&light);
    for (size_t i = 0; i < light.ids.len; i++)
        HL_PUSH(chosen, light.ids.at[i]);
    free(light.ids.at);
    free(by.sizes);
    return chosen;
}

hl_diff_rows hl_rows_test(const hl_tally *tally, const hl_strings *names, size_t most, size_t *all)
{
    hl_ids ids = choose_parts(tally, names, most, all);
    hl_diff_rows rows = {HL_NEW(hl_diff_row, ids.len), ids.len, ids.len};
    double grain = grain_of(tally);
    for (size_t i = 0; i < ids.len; i++) {
        rows.at[i] = compare_part(tally, ids.at[i], grain);
        if (!names)
            continue;
        rows.at[i].name = hl_strings_get(names, ids.at[i]);
        test_median(tally->comparison, &rows.at[i]);
    }
    free(ids.at);
    hl_diff_control_discoveries(&rows);
    hl_diff_sort(&rows, size_of);
    if (tally->comparison->diff->drifted && rows.len && !rows.at->significant)
        put_significant_first(&rows);
    return rows;
}

static void note_medians(const hl_comparison *comparison)
{
    hl_diff *diff = comparison->diff;
    bool is_needed = false;
    for (size_t i = 0; i < diff->rows.len; i++) {
        const hl_diff_row *row = &diff->rows.at[i];
        is_needed |= row->significant && hl_medians_cover(comparison, row) &&
                     row->change.low <= 0 && row->change.high >= 0;
    }
    if (is_needed)
        HL_DIFF_NOTE(diff, "The rows show mean times. A span is also significant if its median "
                           "call changed, which a busy machine disturbs less.");
}

/* A total of 0 has no ratio to another, so the test is of their difference. */
static hl_change change_of_total(const hl_tally_pair *total, double allowance)
{
    hl_estimate base = total->sides[HL_BASE].weight;
    hl_estimate new = total->sides[HL_NEW_SIDE].weight;
    if (base.value > 0 && new.value > 0)
        return make_row(HL_NONE, total, allowance).change;
    double change = new.value > 0 ? INFINITY : base.value > 0 ? -1 : 0;
    hl_estimate difference = hl_estimate_add(new, base, -1);
    bool is_sure = change == 0 || fabs(difference.value) > hl_half_width(difference, 0);
    return is_sure ? (hl_change){change, change, change} : (hl_change){change, -1, INFINITY};
}

bool hl_rows_compare(hl_comparison *comparison, hl_tally *names, hl_coverage within, hl_error *err)
{
    hl_diff *diff = comparison->diff;
    for (size_t i = 0; i < comparison->count; i++)
        if (!(names->wholes[i].total.weight.value > 0) && !comparison->may_be_zero)
            return hl_fail(err, HL_ERR_INPUT,
                           "%s: there is nothing to compare: its weights add up to 0, or the "
                           "filters leave none",
                           comparison->inputs[i].name);
    if (diff->normalized) {
        hl_tally_add_up(names);
        hl_tally_normalise(names);
    }
    bool repeated = diff->captures[HL_BASE] > 1 && diff->captures[HL_NEW_SIDE] > 1;
    diff->coverage = repeated ? HL_COVERS_RUNS : within;
    hl_tally_pair total = hl_tally_pair_of(names, HL_NONE);
    for (hl_side side = 0; side < HL_SIDES; side++)
        diff->totals[side] = total.sides[side].weight.value;

    hl_noise_survey(comparison, names);
    hl_medians_survey(comparison);
    double allowance = hl_noise_of_total(comparison, &total);
    hl_diff_set_allowance(comparison, allowance);
    if (comparison->paces)
        HL_DIFF_NOTE(diff, "The runs differ in pace as a whole, so a row is also significant if it "
                           "differs between runs of equal pace.");
    diff->drift = expm1(comparison->drift);
    diff->drifted = comparison->drift != 0 && fabs(comparison->signs.common) > HL_LEAST_ALLOWANCE &&
                    comparison->signs.moved > HL_LEAST_ALLOWANCE;
    size_t most = comparison->options->most_rows;
    diff->rows = hl_rows_test(names, &diff->names, most ? most : SIZE_MAX, &diff->all_rows);
    allowance = fmax(allowance, hl_noise_unexplained(comparison));
    hl_diff_set_allowance(comparison, allowance);
    diff->change = change_of_total(&total, allowance);
    note_medians(comparison);
    return true;
}
