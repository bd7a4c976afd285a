#include "stats/estimate.h"

#include <math.h>

#include "base/sort.h"
#include "stats/quantile.h"
#include "stats/student.h"

#define NORMAL_95 1.959963984540054
/* Beyond this Student's t is the normal distribution to six digits. */
#define MOST_DOF 1e7

/* Of the values, or with a `unit` of their logarithms in that unit. */
static hl_estimate mean_in(double unit, const double *values, size_t count)
{
    double mean = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        double value = unit > 0 ? log(values[i] / unit) : values[i];
        double step = value - mean;
        mean += step / (double)(i + 1);
        squares += step * (value - mean);
    }
    double dof = (double)count - 1;
    return (hl_estimate){mean, count > 1 ? squares / dof / (double)count : NAN, dof};
}

hl_estimate hl_mean_of(const double *values, size_t count)
{
    return mean_in(0, values, count);
}

hl_estimate hl_geometric_mean_of(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!(values[i] > 0))
            return hl_mean_of(values, count);
    /* Going by the first value keeps the mean of equal values exact. */
    hl_estimate mean = mean_in(values[0], values, count);
    double value = values[0] * exp(mean.value);
    return (hl_estimate){value, mean.variance * value * value, mean.dof};
}

hl_estimate hl_median_of(int64_t *values, size_t count)
{
    size_t middle = hl_nearest_rank(count, 500);
    size_t ranks = (size_t)ceil(NORMAL_95 * sqrt((double)count) / 2);
    double median = (double)hl_select_rank(values, count, middle);
    double low = (double)hl_select_rank(values, count, middle - HL_MIN(ranks, middle));
    double high = (double)hl_select_rank(values, count, HL_MIN(middle + ranks, count - 1));
    return (hl_estimate){median, pow(fmax(median - low, high - median) / NORMAL_95, 2), INFINITY};
}

size_t hl_block_count(size_t count)
{
    /* More blocks would narrow the interval little, and shorter ones are more alike. */
    enum { FEWEST_BLOCKS = 5, SHORTEST_BLOCK = 100 };
    size_t blocks = HL_MIN(count / SHORTEST_BLOCK, (size_t)HL_MOST_BLOCKS);
    return HL_MIN(count, HL_MAX(blocks, (size_t)FEWEST_BLOCKS));
}

hl_estimate hl_estimate_add(hl_estimate a, hl_estimate b, double weight)
{
    b.variance *= weight * weight;
    double variance = a.variance + b.variance;
    double doubt = 0;
    if (a.variance > 0)
        doubt += pow(a.variance / variance, 2) / a.dof;
    if (b.variance > 0)
        doubt += pow(b.variance / variance, 2) / b.dof;
    return (hl_estimate){a.value + weight * b.value, variance, doubt > 0 ? 1 / doubt : INFINITY};
}

hl_estimate hl_shift_between(hl_estimate base, hl_estimate new)
{
    if (!(base.value > 0 && new.value > 0))
        return (hl_estimate){NAN, NAN, 0};
    return hl_estimate_add(
        (hl_estimate){log(new.value / base.value), new.variance / new.value / new.value, new.dof},
        (hl_estimate){0, base.variance / base.value / base.value, base.dof}, -1);
}

hl_estimate hl_adjusted_difference(const double *values, const double *covariate, size_t base_count,
                                   size_t count, double least_variance)
{
    size_t new_count = count - base_count;
    double y[] = {hl_mean_of(values, base_count).value,
                  hl_mean_of(values + base_count, new_count).value};
    double x[] = {hl_mean_of(covariate, base_count).value,
                  hl_mean_of(covariate + base_count, new_count).value};
    double xx = 0;
    double xy = 0;
    double yy = 0;
    for (size_t i = 0; i < count; i++) {
        double dx = covariate[i] - x[i >= base_count];
        double dy = values[i] - y[i >= base_count];
        xx += dx * dx;
        xy += dx * dy;
        yy += dy * dy;
    }
    double dof = (double)count - 3;
    double variance = fmax((yy - xy * xy / xx) / dof, least_variance);
    double gap = x[1] - x[0];
    return (hl_estimate){
        y[1] - y[0] - xy / xx * gap,
        variance * (1 / (double)base_count + 1 / (double)new_count + gap * gap / xx), dof};
}

double hl_half_width(hl_estimate estimate, double assumed)
{
    if (!(estimate.variance > 0))
        return estimate.variance + assumed; /* Right for 0 and NaN. */
    double critical = estimate.dof > MOST_DOF ? NORMAL_95 : hl_student_critical(0.05, estimate.dof);
    return hypot(critical * sqrt(estimate.variance), assumed);
}

hl_change hl_change_of_shift(hl_estimate shift, double assumed)
{
    double half_width = hl_half_width(shift, assumed);
    return (hl_change){expm1(shift.value), expm1(shift.value - half_width),
                       expm1(shift.value + half_width)};
}

static double two_tails(double size, double deviation, double dof)
{
    if (deviation == 0)
        return size == 0;
    return dof > MOST_DOF ? erfc(size / deviation / M_SQRT2)
                          : hl_student_two_tails(size / deviation, dof);
}

double hl_p_value(hl_estimate difference, double assumed)
{
    double size = fabs(difference.value);
    double measured = sqrt(difference.variance);
    double further = assumed / NORMAL_95;
    if (isnan(size) || isnan(measured))
        return 1;
    if (measured == 0 || difference.dof > MOST_DOF)
        return two_tails(size, hypot(measured, further), INFINITY);
    if (further == 0)
        return two_tails(size, measured, difference.dof);
    /* Splits the size between the two errors so that both parts are as unlikely. */
    double low = 0;
    double high = M_PI_2;
    for (int step = 0; step < 48; step++) {
        double angle = (low + high) / 2;
        if (two_tails(size * cos(angle), measured, difference.dof) <
            two_tails(size * sin(angle), further, INFINITY))
            low = angle;
        else
            high = angle;
    }
    return two_tails(size * cos(high), measured, difference.dof);
}

static int smallest_first(const void *context, uint32_t a, uint32_t b)
{
    const double *p = context;
    return HL_COMPARE(p[a], p[b]);
}

void hl_adjust_p_values(double *p, size_t count)
{
    hl_ids tested = {0};
    for (uint32_t i = 0; i < count; i++)
        if (!isnan(p[i]))
            HL_PUSH(tested, i);
    hl_sort_ids(tested.at, tested.len, smallest_first, p);
    double least = 1;
    for (size_t rank = tested.len; rank > 0; rank--) {
        least = fmin(least, p[tested.at[rank - 1]] * (double)tested.len / (double)rank);
        p[tested.at[rank - 1]] = least;
    }
    free(tested.at);
}
