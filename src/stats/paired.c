#include "stats/paired.h"

#include <math.h>

#include "stats/estimate.h"
#include "stats/series.h"
#include "stats/student.h"

enum { FIRST_LOOK = 10, MOST_EXACT = 100 };

/* Null if some value is not positive. */
static double *log_ratios(const double *base, const double *new, size_t count)
{
    double *ratios = HL_NEW(double, count);
    for (size_t i = 0; i < count; i++) {
        ratios[i] = log(new[i] / base[i]);
        if (!(base[i] > 0) || !isfinite(ratios[i])) {
            free(ratios);
            return NULL;
        }
    }
    return ratios;
}

hl_change hl_change_paired_mean(const double *base, const double *new, size_t count,
                                double error_rate)
{
    double *ratios = count ? log_ratios(base, new, count) : NULL;
    if (!ratios)
        return (hl_change){NAN, NAN, NAN};
    hl_estimate shift = hl_mean_of(ratios, count);
    free(ratios);
    double half_width =
        count > 1 ? hl_student_critical(error_rate, shift.dof) * sqrt(shift.variance) : NAN;
    return (hl_change){expm1(shift.value), expm1(shift.value - half_width),
                       expm1(shift.value + half_width)};
}

/* How many of the smallest values of the signed-rank statistic have a chance of at most `tail`. */
static uint64_t exact_tail_length(size_t count, double tail)
{
    size_t middle = count * (count + 1) / 4;
    double *ways = HL_NEW(double, middle + 1);
    ways[0] = 1;
    for (size_t rank = 1; rank <= count; rank++)
        for (size_t sum = middle; sum >= rank; sum--)
            ways[sum] += ways[sum - rank];
    double room = ldexp(tail, (int)count);
    size_t length = 0;
    while (length <= middle && ways[length] <= room)
        room -= ways[length++];
    free(ways);
    return length;
}

/* The normal curve has the longer tails, so this errs towards a wider interval. */
static uint64_t normal_tail_length(size_t count, double tail)
{
    double z = 0;
    for (int bit = 4; bit > -40; bit--)
        if (erfc((z + ldexp(1, bit)) / M_SQRT2) / 2 > tail)
            z += ldexp(1, bit);
    double n = (double)count;
    double last = n * (n + 1) / 4 - z * sqrt(n * (n + 1) * (2 * n + 1) / 24) - 0.5;
    return last < 0 ? 0 : (uint64_t)last + 1;
}

/* Of the sums of two of the sorted values, a value with itself included: how many are at most
 * `limit`, the largest of those, and the smallest of the rest. */
static uint64_t count_sums(const double *sorted, size_t count, double limit, double *below,
                           double *above)
{
    uint64_t found = 0;
    size_t end = count;
    *below = -INFINITY;
    *above = INFINITY;
    for (size_t i = 0; i < count && i <= end; i++) {
        while (end > i && sorted[i] + sorted[end - 1] > limit)
            end--;
        found += end - i;
        if (end > i)
            *below = fmax(*below, sorted[i] + sorted[end - 1]);
        if (end < count)
            *above = fmin(*above, sorted[i] + sorted[end]);
    }
    return found;
}

/* The `rank`-th smallest mean of two values, from 1, found without listing them all. */
static double walsh_average(const double *sorted, size_t count, uint64_t rank)
{
    double low = 2 * sorted[0];
    double high = 2 * sorted[count - 1];
    while (low < high) {
        double middle = low + (high - low) / 2;
        double below;
        double above;
        if (count_sums(sorted, count, middle < high ? middle : low, &below, &above) >= rank)
            high = below;
        else
            low = above;
    }
    return low / 2;
}

hl_change hl_change_paired(const double *base, const double *new, size_t count, double error_rate)
{
    uint64_t outside = count <= MOST_EXACT ? exact_tail_length(count, error_rate / 2)
                                           : normal_tail_length(count, error_rate / 2);
    if (outside == 0)
        return hl_change_paired_mean(base, new, count, error_rate);
    double *ratios = log_ratios(base, new, count);
    if (!ratios)
        return (hl_change){NAN, NAN, NAN};
    hl_sort_reals(ratios, count);
    uint64_t averages = (uint64_t)count * (count + 1) / 2;
    double lower_middle = walsh_average(ratios, count, (averages + 1) / 2);
    double upper_middle = walsh_average(ratios, count, averages / 2 + 1);
    hl_change change = {expm1((lower_middle + upper_middle) / 2),
                        expm1(walsh_average(ratios, count, outside)),
                        expm1(walsh_average(ratios, count, averages + 1 - outside))};
    free(ratios);
    return change;
}

double hl_looks_take(hl_looks *looks, size_t count)
{
    if (count < HL_MAX(looks->next_count, (size_t)FIRST_LOOK))
        return 0;
    /* These shares add up to 1, and the first lets ten pairs that all agree settle the matter. */
    double look = (double)looks->taken++;
    double error_rate = HL_ERROR_RATE / 2 * 6 / ((look + 6) * (look + 7));
    looks->next_count = count + count / 2;
    looks->spent += error_rate;
    return error_rate;
}

bool hl_change_is_sharp(hl_change change, double margin)
{
    double half_width = (log1p(change.high) - log1p(change.low)) / 2;
    return half_width <= fmax(margin, fabs(log1p(change.change)) / 5);
}
