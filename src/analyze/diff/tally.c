#include "analyze/diff/tally.h"

#include <math.h>

#include "analyze/diff/drift.h"

/* Captures in all. Fewer leave too little freedom to fit the pace. */
enum { FEWEST_FOR_PACE = 6 };

hl_tally *hl_tallies_new(const hl_comparison *comparison)
{
    return HL_NEW(hl_tally, comparison->count);
}

void hl_tallies_free(const hl_comparison *comparison, hl_tally *tallies)
{
    for (size_t i = 0; i < comparison->count; i++)
        free(tallies[i].parts.at);
    free(tallies);
}

/* The parts of one capture draw on the same observations, so their freedom does not add up. */
static hl_estimate add_within_capture(hl_estimate a, hl_estimate b)
{
    return (hl_estimate){a.value + b.value, a.variance + b.variance,
                         a.variance > b.variance ? a.freedom : b.freedom};
}

void hl_tally_add(hl_tally *tally, uint32_t id, hl_estimate weight, double calls)
{
    while (tally->parts.len <= id)
        HL_PUSH(tally->parts, (hl_tally_part){0});
    hl_tally_part *part = &tally->parts.at[id];
    *part = (hl_tally_part){add_within_capture(part->weight, weight), part->calls + calls};
}

hl_estimate hl_tally_sum(const hl_tally *tally)
{
    hl_estimate sum = {0};
    for (size_t i = 0; i < tally->parts.len; i++)
        sum = hl_estimate_add(sum, tally->parts.at[i].weight, 1);
    return sum;
}

void hl_tally_normalise(hl_tally *tally, hl_estimate whole)
{
    double scale = whole.value > 0 ? 1 / whole.value : 0;
    for (size_t i = 0; i < tally->parts.len; i++) {
        hl_estimate *weight = &tally->parts.at[i].weight;
        double share = weight->value * scale;
        double rest = fmax(whole.variance - weight->variance, 0);
        weight->value = share;
        weight->variance =
            (pow(1 - share, 2) * weight->variance + share * share * rest) * scale * scale;
        weight->freedom = weight->freedom > 0 ? weight->freedom : whole.freedom;
    }
    tally->total = (hl_estimate){1, 0, INFINITY};
    tally->grain *= scale;
}

hl_tally_part hl_tally_part_of(const hl_tally *tally, uint32_t id)
{
    if (id == HL_NONE)
        return (hl_tally_part){tally->total};
    return id < tally->parts.len ? tally->parts.at[id] : (hl_tally_part){0};
}

static const hl_tally *first_of(const hl_comparison *comparison, const hl_tally *all, hl_side side)
{
    return side == HL_BASE ? all : all + comparison->base_count;
}

double hl_tallies_mean(const hl_comparison *comparison, const hl_tally *tallies, hl_side side,
                       uint32_t id)
{
    size_t count = comparison->diff->captures[side];
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += hl_tally_part_of(first_of(comparison, tallies, side) + i, id).weight.value;
    return sum / (double)count;
}

/* Several captures show their noise themselves, but a few can agree by luck, so it is never taken
 * as less than what lies within each. */
static hl_tally_part combine(const hl_comparison *comparison, const hl_tally *tallies, hl_side side,
                             uint32_t id)
{
    size_t count = comparison->diff->captures[side];
    tallies = first_of(comparison, tallies, side);
    if (count == 1)
        return hl_tally_part_of(tallies, id);
    double *values = HL_NEW(double, count);
    double within = 0;
    double calls = 0;
    for (size_t i = 0; i < count; i++) {
        hl_tally_part part = hl_tally_part_of(&tallies[i], id);
        values[i] = part.weight.value;
        within += part.weight.variance / (double)count / (double)count;
        calls += part.calls;
    }
    hl_estimate mean =
        id == HL_NONE ? hl_geometric_mean_of(values, count) : hl_mean_of(values, count);
    mean.variance = fmax(mean.variance, within);
    free(values);
    return (hl_tally_part){mean, calls / (double)count};
}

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

static hl_diff_row make_row(const hl_comparison *comparison, const hl_tally *tallies, uint32_t id)
{
    hl_diff_row row = {.id = id, .p = NAN};
    bool present[HL_SIDES];
    for (hl_side side = 0; side < HL_SIDES; side++) {
        hl_tally_part part = combine(comparison, tallies, side, id);
        row.sides[side] = part.weight;
        row.counts[side] = part.calls;
        present[side] = part.weight.value > 0 || part.calls > 0;
    }
    if (present[HL_BASE] != present[HL_NEW_SIDE])
        row.presence = present[HL_BASE] ? HL_VANISHED : HL_APPEARED;
    row.change = hl_change_of_shift(hl_shift_between(row.sides[HL_BASE], row.sides[HL_NEW_SIDE]),
                                    log1p(comparison->diff->assumed_noise));
    if (row.sides[HL_NEW_SIDE].value == 0 && row.sides[HL_BASE].value > 0)
        row.change.change = -1;
    find_causes(&row);
    return row;
}

static double floor_of(const hl_diff *diff)
{
    return HL_DIFF_FLOOR * fmax(diff->totals[HL_BASE], diff->totals[HL_NEW_SIDE]);
}

static hl_diff_rows make_rows(const hl_comparison *comparison, const hl_tally *tallies,
                              double least)
{
    size_t ids = 0;
    for (size_t i = 0; i < comparison->count; i++)
        ids = HL_MAX(ids, tallies[i].parts.len);
    hl_diff_rows rows = {0};
    for (uint32_t id = 0; id < ids; id++) {
        double most = fmax(hl_tallies_mean(comparison, tallies, HL_BASE, id),
                           hl_tallies_mean(comparison, tallies, HL_NEW_SIDE, id));
        if (most > 0 && most >= least)
            HL_PUSH(rows, make_row(comparison, tallies, id));
    }
    return rows;
}

static void test_row(const hl_comparison *comparison, double grain, hl_diff_row *row)
{
    const hl_diff *diff = comparison->diff;
    hl_estimate expected = row->sides[HL_BASE];
    expected.variance += pow(expected.value, 2) * comparison->drift.variance;
    hl_estimate excess =
        hl_estimate_add(row->sides[HL_NEW_SIDE], expected, -exp(comparison->drift.value));
    double delta = hl_diff_delta(row);
    row->significant = fabs(delta) >= floor_of(diff) && (excess.value > 0) == (delta > 0) &&
                       !(fabs(row->change.change) < diff->min_change);
    excess.value = fmax(fabs(excess.value) - grain, 0); /* Samples come whole. */
    /* What slows a machine down does not slow all code alike. */
    double assumed = hypot(diff->assumed_noise, comparison->drift.value / 2);
    row->p = hl_p_value(excess, assumed * (expected.value + row->sides[HL_NEW_SIDE].value) / 2);
}

/* Much of a row's noise between runs is the machine's pace, which the other rows show. A second
 * test therefore compares the sides at equal pace, and the two tests share the error rate. */
static void test_at_equal_pace(const hl_comparison *comparison, const hl_tally *tallies,
                               hl_diff_row *row)
{
    double *weights = HL_NEW(double, comparison->count);
    double within = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        hl_estimate weight = hl_tally_part_of(&tallies[i], row->id).weight;
        weights[i] = weight.value;
        within += weight.variance / (double)comparison->count;
    }
    hl_estimate excess = hl_adjusted_difference(weights, comparison->paces, comparison->base_count,
                                                comparison->count, within);
    free(weights);
    double level = (row->sides[HL_BASE].value + row->sides[HL_NEW_SIDE].value) / 2;
    double p = excess.value * hl_diff_delta(row) > 0
                   ? hl_p_value(excess, comparison->diff->assumed_noise * level)
                   : 1;
    row->p = fmin(2 * fmin(row->p, p), 1);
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

static void test_rows(const hl_comparison *comparison, const hl_tally *tallies, hl_diff_rows *rows)
{
    double grain = 0;
    for (size_t i = 0; comparison->diff->coverage != HL_COVERS_RUNS && i < comparison->count; i++)
        grain += tallies[i].grain / (double)comparison->count /
                 (double)comparison->diff->captures[hl_side_of(comparison, i)];
    for (size_t i = 0; i < rows->len; i++) {
        hl_diff_row *row = &rows->at[i];
        if (fmax(row->sides[HL_BASE].value, row->sides[HL_NEW_SIDE].value) <
            floor_of(comparison->diff))
            continue;
        test_row(comparison, grain, row);
        if (comparison->paces)
            test_at_equal_pace(comparison, tallies, row);
    }
    hl_diff_control_discoveries(rows);
    hl_diff_sort(rows, size_of);
    if (comparison->diff->drifted && rows->len && !rows->at->significant)
        put_significant_first(rows);
}

hl_diff_rows hl_tallies_test(const hl_comparison *comparison, const hl_tally *tallies, bool all)
{
    hl_diff_rows rows = make_rows(comparison, tallies, all ? 0 : floor_of(comparison->diff));
    test_rows(comparison, tallies, &rows);
    return rows;
}

bool hl_tallies_compare(hl_comparison *comparison, hl_tally *tallies, hl_coverage within,
                        hl_error *err)
{
    hl_diff *diff = comparison->diff;
    for (size_t i = 0; i < comparison->count; i++) {
        if (!(tallies[i].total.value > 0))
            return hl_fail(err, HL_ERR_INPUT,
                           "%s: there is nothing to compare: its weights add up to 0, or the "
                           "filters leave none",
                           comparison->inputs[i].name);
        if (diff->normalized)
            hl_tally_normalise(&tallies[i], hl_tally_sum(&tallies[i]));
    }
    bool repeated = diff->captures[HL_BASE] > 1 && diff->captures[HL_NEW_SIDE] > 1;
    diff->coverage = repeated ? HL_COVERS_RUNS : within;
    diff->assumed_noise = hl_diff_noise(comparison->options, repeated);
    hl_diff_row whole = make_row(comparison, tallies, HL_NONE);
    diff->change = whole.change;
    for (hl_side side = 0; side < HL_SIDES; side++)
        diff->totals[side] = whole.sides[side].value;

    diff->rows = make_rows(comparison, tallies, 0);
    for (size_t i = 0; i < diff->rows.len; i++)
        diff->rows.at[i].name = hl_strings_get(&diff->names, diff->rows.at[i].id);
    if (!repeated && !diff->normalized && diff->assumed_noise > 0)
        comparison->drift = hl_drift_between(diff);
    if (repeated && !diff->normalized && comparison->count >= FEWEST_FOR_PACE)
        comparison->paces = hl_drift_of_each(comparison, tallies);
    if (comparison->paces)
        HL_DIFF_NOTE(diff, "The runs differ in pace as a whole, so a row is also significant if it "
                           "differs between runs of equal pace.");
    diff->drift = expm1(comparison->drift.value);
    diff->drifted =
        fabs(comparison->drift.value) > hl_reach_of(comparison->drift, diff->assumed_noise);
    test_rows(comparison, tallies, &diff->rows);
    return true;
}
