#include "stats/rerun.h"

#include <math.h>

#include "base/loops.h"
#include "base/sort.h"
#include "stats/series.h"

/* Uneven moves can be the code's doing too, so they explain only so much. For a total it is 65%,
 * which leaves a doubling surely more than 20%. For a part it leaves a row that vanished sure. */
#define MOST_FOR_TOTAL 0.5
#define MOST_FOR_PART 1.25
/* A factor of 100, beyond which an interval says nothing more. */
#define MOST_FOR_BENCHMARK 4.6
/* While a part runs in a phase of its own, no control is there to show the state of the machine. */
#define LEAST_IN_PHASES 0.5
#define MOST_IN_PHASES 1.0
/* So few controls say little of how far one more row can move. */
#define FEW_CONTROLS 4
/* With fewer, the spreads of equally steady benchmarks differ too much to be compared. */
#define FEWEST_TELLING_REPEATS 5
/* Among more, some are likely to be disturbed even if most stand still. */
#define MANY_CONTROLS 8
/* The range of the threshold for a phase: a factor of 2.7 leaves a tripling sure, and reruns hardly
 * ever pass a factor of 5. */
#define THRESHOLD_BESIDE_STILL_ROWS 1.0
#define MOST_THRESHOLD 1.6
/* A neighbour on the same core can slow one timing by this much while the others stand still. */
#define ONE_TIMING_ALLOWANCE 0.38

/* 1 for a few controls, falling towards 0 for many. */
static double fewness(size_t count)
{
    return pow(fmin(FEW_CONTROLS / (double)count, 1), 2);
}

/* The upper quartile, which a few rows that really changed do not reach, but at most five times
 * the median, which two of four do not reach either. */
static double typical_size(const double *sorted, size_t count)
{
    return count ? fmin(sorted[count - 1 - count / 4], 5 * sorted[(count - 1) / 2]) : 0;
}

/* Puts the distances of sorted shifts from `centre` in order. The largest is at one of the ends. */
static void sort_distances(double centre, const double *shifts, size_t count, double *out)
{
    for (size_t low = 0, left = count; left > 0; left--) {
        double below = fabs(shifts[low] - centre);
        double above = fabs(shifts[low + left - 1] - centre);
        out[left - 1] = below > above ? below : above;
        low += below > above;
    }
}

/* The typical one of the sorted `distances` from `centre`, less what chance explains. It may
 * overwrite them. */
static double beyond_chance(double centre, const hl_control *controls, size_t count,
                            double *distances)
{
    if (HL_ANY(i, count, controls[i].variance != 0)) {
        for (size_t i = 0; i < count; i++)
            distances[i] = sqrt(fmax(pow(controls[i].shift - centre, 2) - controls[i].variance, 0));
        hl_sort_reals(distances, count);
    }
    return typical_size(distances, count - 1);
}

static double scatter_of(const hl_control *controls, size_t count)
{
    double all = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        all += controls[i].weight;
        sum += controls[i].weight * controls[i].shift;
    }
    double squares = 0;
    double dof = 0;
    for (size_t i = 0; i < count; i++) {
        double share = controls[i].weight / all;
        squares +=
            share * (pow(controls[i].shift - sum / all, 2) - (1 - share) * controls[i].variance);
        dof += share * (1 - share);
    }
    return squares > 0 && dof > 0 ? sqrt(squares / dof) : 0;
}

hl_rerun_signs hl_rerun_signs_of(const hl_control *controls, size_t count)
{
    hl_rerun_signs signs = {count, .spread = NAN, .widest = INFINITY};
    if (count == 0)
        return signs;
    double *scratch = HL_NEW(double, 2 * count);
    double *shifts = scratch + count;
    for (size_t i = 0; i < count; i++)
        shifts[i] = controls[i].shift;
    hl_sort_reals(shifts, count);
    signs.common = fmax(shifts[(count - 1) / 2], fmin(shifts[count / 2], 0));
    signs.second_rise = count > 1 ? fmax(shifts[count - 2], 0) : 0;
    signs.second_fall = count > 1 ? fmax(-shifts[1], 0) : 0;
    sort_distances(0, shifts, count, scratch);
    double runner_up = count > 1 ? scratch[count - 2] : 0;
    double third = count > MANY_CONTROLS ? fmin(scratch[count - 3], 15 * scratch[count / 2]) : 0;
    signs.moved = fmax(beyond_chance(0, controls, count, scratch), fabs(signs.common));
    signs.tail = fmax(signs.moved, third);
    sort_distances(signs.common, shifts, count, scratch);
    signs.unrest = typical_size(scratch, count - 1) * fewness(count);
    /* Of two or three controls, one is `common` itself, which makes the typical distance 0. */
    if (count > 1 && count < FEW_CONTROLS) {
        double variance = 0;
        for (size_t i = 0; i < count; i++)
            variance += controls[i].variance / (double)count;
        signs.unrest = sqrt(fmax(pow(fmin(scratch[1], runner_up), 2) - variance, 0));
    }
    signs.uneven = beyond_chance(signs.common, controls, count, scratch);
    signs.scatter = scatter_of(controls, count);
    size_t repeated = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(controls[i].spread))
            scratch[repeated++] = controls[i].spread;
    hl_sort_reals(scratch, repeated);
    signs.spread = repeated ? typical_size(scratch, repeated) : NAN;
    if (repeated)
        signs.worst_spread =
            fmin(scratch[repeated - 1], 3 * scratch[repeated - HL_MIN(repeated, 2)]);
    if (repeated == count && scratch[(count - 1) / 2] > 0)
        signs.widest = 2 * scratch[count - 1] / (scratch[(count - 1) / 2] + scratch[count / 2]);
    free(scratch);
    return signs;
}

double hl_allowance_for_all_parts(const hl_rerun_signs *signs)
{
    return fmin(hypot(HL_COMMON_ALLOWANCE, 4 * signs->scatter), MOST_FOR_TOTAL);
}

double hl_allowance_for_total(const hl_rerun_signs *signs, double spread, double apart)
{
    if (signs->count < 2)
        return HL_COMMON_ALLOWANCE;
    return fmin(hypot(3 * signs->moved, apart * HL_COMMON_ALLOWANCE),
                hypot(hl_allowance_for_all_parts(signs), 6 * spread));
}

double hl_allowance_for_part(const hl_rerun_signs *signs, double apart)
{
    double if_all_moved = hypot(signs->common / 2, 2.5 * signs->uneven);
    double from_controls = fmin(fmin(2 * signs->moved, if_all_moved), MOST_FOR_PART);
    return hypot(sqrt(fmax(1 - apart, 0)) * from_controls, apart * LEAST_IN_PHASES);
}

double hl_threshold_for_part(const hl_rerun_signs *signs, double shift, double apart,
                             bool apart_is_known)
{
    double same_way = shift > 0 ? signs->second_rise : signs->second_fall;
    double threshold = fmin(fmax(3 * same_way, THRESHOLD_BESIDE_STILL_ROWS), MOST_THRESHOLD);
    if (!apart_is_known)
        return fmin(100 * signs->unrest * fewness(signs->count), threshold * fewness(signs->count));
    /* The slices of time at the ends of a phase hold other parts too, so no `apart` reaches 1. */
    return fmin(1.25 * apart, 1) * threshold;
}

double hl_least_allowance_for_total(const hl_rerun_signs *signs, double apart, bool apart_is_known)
{
    if (signs->count < 2)
        return 0;
    /* One changed part leaves `moved` small, and a change of all parts alike leaves `scatter` so.
     */
    double disorder = 4 * fmin(signs->moved, signs->scatter);
    return fmin((apart_is_known ? apart : fewness(signs->count)) * disorder, MOST_IN_PHASES);
}

double hl_allowance_for_few_phases(const hl_rerun_signs *signs, double apart)
{
    return signs->count < FEW_CONTROLS ? 0 : apart * fmin(8 * signs->unrest, MOST_FOR_TOTAL);
}

double hl_allowance_for_benchmark(const hl_rerun_signs *signs)
{
    if (signs->count < 2)
        return 0;
    /* Where all repeats are steady, benchmarks that move far apart were changed by the code. */
    double uneven = fmin(3 * signs->uneven, 5 * signs->spread);
    return fmin(2 * signs->moved, hypot(HL_COMMON_ALLOWANCE, uneven));
}

double hl_allowance_for_repeats(double spread)
{
    return hypot(HL_LEAST_ALLOWANCE, 2 * spread);
}

double hl_spread_of_sides(const hl_rerun_signs *one, const hl_rerun_signs *other)
{
    return hypot(one->spread, other->spread) / M_SQRT2;
}

/* For a best repeat that others do not confirm, in a run that shows signs of a disturbance. */
static double allowance_for_gap(const hl_rerun_signs *side, const hl_rerun_signs *other, double gap,
                                double repeats)
{
    double spread = hl_spread_of_sides(side, other);
    double allowance = 5e5 * gap * side->worst_spread * spread / pow(repeats, 2) /
                       sqrt(repeats * (double)side->count);
    if (side->count < FEW_CONTROLS || repeats < FEWEST_TELLING_REPEATS)
        return allowance;
    /* A disturbance hits some benchmarks harder than others. If all vary alike, that is jitter,
     * which the test of the repeats covers. */
    double unlike = fmax(fmax(side->widest, other->widest) - 1.8, 0);
    return fmin(allowance, spread * hypot(30 * unlike, 9 * spread));
}

double hl_allowance_for_best(const hl_rerun_signs *side, const hl_rerun_signs *other, bool is_rise,
                             double gap, double other_spread, double repeats)
{
    double count = (double)side->count;
    /* What differs from run to run and not from repeat to repeat, such as the layout of memory. */
    double of_run = fmin(hypot(120 * pow(hl_spread_of_sides(side, other), 2), 7 * side->uneven),
                         0.08 / sqrt(sqrt(count)));
    /* What slows some repeats can slow a whole run. A small suite cannot show that, but the
     * benchmark's slow repeats on the other side can. */
    double lasting = fmax(hypot(1.3, 20 * side->spread) * side->spread / sqrt(count), other_spread);
    /* Where all repeats are steady, benchmarks that moved far were changed by the code. */
    double of_most =
        fmin(count > 1 ? side->moved : 0, hypot(HL_COMMON_ALLOWANCE, 100 * pow(side->spread, 2)));
    double second = is_rise ? side->second_rise : side->second_fall;
    double of_some = fmin(3.5 * second * sqrt(second), 5 * side->spread);
    double disturbed = hypot(lasting, allowance_for_gap(side, other, gap, repeats));
    double moved = hypot(hypot(HL_LEAST_ALLOWANCE, of_run), hypot(of_most, of_some));
    return fmin(hypot(disturbed, moved), MOST_FOR_BENCHMARK);
}

double hl_allowance_without_repeats(const hl_rerun_signs *signs, bool is_mean)
{
    double uneven = signs->count < FEW_CONTROLS ? signs->unrest : signs->uneven;
    double from_controls = fmax(80 / (double)signs->count, 5) * uneven;
    return fmin(hypot(hypot(ONE_TIMING_ALLOWANCE, from_controls), is_mean ? 0 : signs->tail),
                MOST_FOR_BENCHMARK);
}

double hl_allowance_between_runs(const hl_rerun_signs *signs, double from_controls, double spread,
                                 hl_run_order order)
{
    if (order == HL_IN_TURNS)
        return 0;
    if (signs->count < 2)
        return 3 * spread;
    /* They may well have been taken in turns, so the controls count only as far as the runs of one
     * side bear them out. */
    if (order == HL_ORDER_UNKNOWN)
        from_controls = fmin(from_controls, 4 * spread);
    return hypot(from_controls, 2 * spread);
}

hl_run_time hl_run_time_of_file(int64_t written_ns, bool is_base)
{
    /* Files that were written in quicker succession were copied or converted, not measured. */
    enum { LEAST_GAP_NS = 100000000 };
    return (hl_run_time){written_ns - (written_ns > 0 ? LEAST_GAP_NS : 0), written_ns, is_base};
}

HL_DEFINE_SORT(sort_earliest_first, hl_run_time, a->from < b->from)

hl_run_order hl_order_of_runs(hl_run_time *runs, size_t count)
{
    sort_earliest_first(runs, count);
    size_t of_base = 0;
    size_t switches = 0;
    for (size_t i = 0; i < count; i++) {
        /* Runs that overlap are on different clocks, as when each counts from its own start. */
        if (runs[i].to <= runs[i].from || (i && runs[i].from < runs[i - 1].to))
            return HL_ORDER_UNKNOWN;
        of_base += runs[i].is_base;
        switches += i && runs[i].is_base != runs[i - 1].is_base;
    }
    /* With n runs a side, ABAB changes sides 2n - 1 times, ABBA n times, and AABB once. */
    size_t n = HL_MIN(of_base, count - of_base);
    return n < 2 ? HL_ORDER_UNKNOWN : switches >= n ? HL_IN_TURNS : HL_IN_BLOCKS;
}
