#include "stats/series.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "stats/quantile.h"

#define LEAST_WARM_UP 0.03
#define LEAST_DRIFT 0.05
#define DRIFT_STEPS 4.0

enum { FEWEST_FOR_SPIKES = 5, DRIFT_PARTS = 12, FEWEST_IN_PART = 3 };

double hl_percentile_of_reals(const double *values, size_t count, unsigned per_mille)
{
    int64_t *keys = memcpy(HL_NEW(int64_t, count), values, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        keys[i] = hl_orderable_bits(keys[i]);
    int64_t bits = hl_orderable_bits(hl_percentile(keys, count, per_mille));
    free(keys);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

HL_DEFINE_SORT(sort_reals, double, *a < *b)

void hl_sort_reals(double *values, size_t count)
{
    sort_reals(values, count);
}

static double middle_of_sorted(const double *values, size_t count)
{
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

static inline void order_pair(double *a, double *b)
{
    double least = *b < *a ? *b : *a;
    *b = *a > *b ? *a : *b;
    *a = least;
}

double hl_median(double *values, size_t count)
{
    /* A few values in random order cost less than the branches that would sort them. */
    if (count > 4)
        sort_reals(values, count);
    else
        for (size_t end = count; end > 1; end--)
            for (size_t i = 1; i < end; i++)
                order_pair(&values[i - 1], &values[i]);
    return middle_of_sorted(values, count);
}

static void replace_in_sorted(double *sorted, size_t count, double old, double new)
{
    size_t at = 0;
    for (size_t i = 0; i < count; i++)
        at += sorted[i] < old;
    for (; at + 1 < count && sorted[at + 1] < new; at++)
        sorted[at] = sorted[at + 1];
    for (; at && sorted[at - 1] > new; at--)
        sorted[at] = sorted[at - 1];
    sorted[at] = new;
}

void hl_running_median(const double *values, size_t count, double *typical)
{
    double window[HL_NEIGHBOURHOOD];
    size_t width = HL_MIN(count, (size_t)HL_NEIGHBOURHOOD);
    for (size_t i = 0; i < width; i++)
        window[i] = values[i];
    sort_reals(window, width);
    for (size_t i = 0, first = 0; i < count; i++) {
        for (; first < hl_neighbourhood_of(i, count); first++)
            replace_in_sorted(window, width, values[first], values[first + width]);
        typical[i] = middle_of_sorted(window, width);
    }
}

hl_spike_rule hl_spike_rule_for(const double *values, const double *typical, size_t count,
                                double deviations)
{
    if (count < FEWEST_FOR_SPIKES)
        return (hl_spike_rule){0, INFINITY};
    double *excess = HL_NEW(double, count);
    for (size_t i = 0; i < count; i++)
        excess[i] = typical[i] > 0 ? values[i] / typical[i] - 1 : 0;
    /* Only the slow side is measured, since durations are skewed. A normal distribution has its
     * 80th percentile this many deviations up. */
    double noise = fmax(hl_percentile_of_reals(excess, count, 800), 0) / 0.8416;
    free(excess);
    double doubt = 1 + 5 / (double)count; /* Few values say little of the noise. */
    return (hl_spike_rule){noise, 1 + fmax(deviations * noise * doubt, HL_LEAST_SPIKE)};
}

static double median_of_side(const double *values, size_t count)
{
    double side[HL_NEIGHBOURHOOD / 2];
    return hl_median(memcpy(side, values, count * sizeof *values), count);
}

double hl_higher_side(const double *values, size_t count, size_t at)
{
    size_t before = HL_MIN(at, (size_t)HL_NEIGHBOURHOOD / 2);
    size_t after = HL_MIN(count - at - 1, (size_t)HL_NEIGHBOURHOOD / 2);
    return fmax(median_of_side(values + at - before, before),
                median_of_side(values + at + 1, after));
}

size_t hl_warm_up_length(const double *values, size_t count, hl_spike_rule rule)
{
    if (count < FEWEST_FOR_SPIKES)
        return 0;
    double level = hl_percentile_of_reals(values, count, 500);
    if (!(values[0] > level * rule.limit))
        return 0;
    size_t length = 1;
    while (length < count && values[length] > level * (1 + fmax(2 * rule.noise, LEAST_WARM_UP)))
        length++;
    return length <= count / 3 ? length : 0;
}

hl_drift hl_drift_of(const double *values, size_t count)
{
    hl_drift none = {count, 0};
    if (count < (size_t)DRIFT_PARTS * FEWEST_IN_PART)
        return none;
    double levels[DRIFT_PARTS];
    double steps[DRIFT_PARTS - 1];
    for (size_t i = 0; i < DRIFT_PARTS; i++) {
        size_t from = count * i / DRIFT_PARTS;
        levels[i] =
            hl_percentile_of_reals(values + from, count * (i + 1) / DRIFT_PARTS - from, 500);
        if (i)
            steps[i - 1] = fabs(levels[i] - levels[i - 1]);
    }
    double opening[] = {levels[0], levels[1], levels[2]};
    double start = hl_median(opening, HL_COUNT(opening));
    double end = levels[DRIFT_PARTS - 1];
    double sign = end < start ? -1 : 1;
    double lasting = fmin(sign * (end - start), sign * (levels[DRIFT_PARTS - 2] - start));
    if (start <= 0 || lasting < LEAST_DRIFT * start ||
        lasting < DRIFT_STEPS * hl_median(steps, HL_COUNT(steps)))
        return none;
    size_t part = DRIFT_PARTS - 2;
    while (part > 1 && sign * (levels[part - 1] - start) > lasting / 4)
        part--;
    return (hl_drift){count * part / DRIFT_PARTS, end / start - 1};
}
