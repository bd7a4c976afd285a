#include "analyze/diff/tally.h"

#include <math.h>

#include "stats/series.h"

/* A drift is looked for among the rows that have this share, and needs so many to agree. */
#define DRIFT_ROW_SHARE 0.01
enum { FEWEST_IN_DRIFT = 3 };
/* As a multiple of the assumed noise. What moves further is not put down to the machine. */
#define MOST_DRIFT 8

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

/* HL_NONE is the total. */
static hl_tally_part part_of(const hl_tally *tally, uint32_t id)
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
        sum += part_of(first_of(comparison, tallies, side) + i, id).weight.value;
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
        return part_of(tallies, id);
    double *values = HL_NEW(double, count);
    double within = 0;
    double calls = 0;
    for (size_t i = 0; i < count; i++) {
        hl_tally_part part = part_of(&tallies[i], id);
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

static bool shows_drift(const hl_diff *diff, const hl_diff_row *row)
{
    return row->sides[HL_BASE].value >= DRIFT_ROW_SHARE * diff->totals[HL_BASE] &&
           row->sides[HL_NEW_SIDE].value >= DRIFT_ROW_SHARE * diff->totals[HL_NEW_SIDE];
}

/* A rerun is a little faster or slower as a whole, which is no news of any one row. This finds the
 * shift of the rows that agree with the median row, if they hold half of the weight. */
static hl_estimate find_drift(const hl_diff *diff)
{
    double *shifts = HL_NEW(double, diff->rows.len);
    size_t count = 0;
    for (size_t i = 0; i < diff->rows.len; i++)
        if (shows_drift(diff, &diff->rows.at[i]))
            shifts[count++] = log1p(diff->rows.at[i].change.change);
    double median = hl_median(shifts, count);
    free(shifts);
    double assumed = hypot(diff->assumed_noise, median / 2);
    hl_estimate sums[HL_SIDES] = {0};
    double all = 0;
    size_t agreeing = 0;
    for (size_t i = 0; i < diff->rows.len; i++) {
        const hl_diff_row *row = &diff->rows.at[i];
        if (!shows_drift(diff, row))
            continue;
        all += row->sides[HL_BASE].value;
        hl_estimate shift = hl_shift_between(row->sides[HL_BASE], row->sides[HL_NEW_SIDE]);
        if (fabs(shift.value - median) > hl_reach_of(shift, assumed))
            continue;
        agreeing++;
        for (hl_side side = 0; side < HL_SIDES; side++)
            sums[side] = hl_estimate_add(sums[side], row->sides[side], 1);
    }
    if (agreeing < FEWEST_IN_DRIFT || sums[HL_BASE].value < all / 2)
        return (hl_estimate){0};
    hl_estimate drift = hl_shift_between(sums[HL_BASE], sums[HL_NEW_SIDE]);
    double most = log1p(MOST_DRIFT * diff->assumed_noise);
    drift.value = fmax(fmin(drift.value, most), -most);
    return drift;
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
        if (fmax(row->sides[HL_BASE].value, row->sides[HL_NEW_SIDE].value) >=
            floor_of(comparison->diff))
            test_row(comparison, grain, row);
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
        comparison->drift = find_drift(diff);
    diff->drift = expm1(comparison->drift.value);
    diff->drifted =
        fabs(comparison->drift.value) > hl_reach_of(comparison->drift, diff->assumed_noise);
    test_rows(comparison, tallies, &diff->rows);
    return true;
}
