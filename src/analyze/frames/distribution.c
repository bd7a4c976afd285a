#include "analyze/frames/distribution.h"

#include <math.h>
#include <string.h>

#include "base/base.h"
#include "stats/quantile.h"
#include "stats/series.h"

enum { WANTED_BINS = 12 };

static double mean_of(const double *values, size_t count)
{
    return HL_SUM(double, i, count, values[i]) / (double)count;
}

static double mean_of_slowest(const double *sorted, size_t count, size_t one_in)
{
    size_t slowest = (count + one_in - 1) / one_in;
    return mean_of(sorted + count - slowest, slowest);
}

/* The least of 1, 2 or 5 times a power of ten that is at least `width`. */
static double round_width(double width)
{
    double power = pow(10, floor(log10(width)));
    double times = width / power;
    return power * (times <= 1 ? 1 : times <= 2 ? 2 : times <= 5 ? 5 : 10);
}

static void fill_bins(hl_iteration_distribution *out, const double *sorted)
{
    /* A few very long or short iterations must not squeeze all others into one bin. */
    double p10 = sorted[hl_nearest_rank(out->iterations, 100)];
    double margin = fmax(2 * (out->p90_us - p10), out->p50_us / 50);
    double low = fmax(out->min_us, p10 - margin / 2);
    double high = fmin(out->max_us, out->p90_us + margin);
    double width = round_width(fmax(fmax((high - low) / WANTED_BINS, out->p50_us / 1000), 0.001));
    double step = floor(low / width);
    for (size_t done = 0; done < out->iterations;) {
        hl_iteration_bin bin = {step * width, (step + 1) * width};
        if (done == 0 && sorted[0] < bin.from_us)
            bin = (hl_iteration_bin){sorted[0], bin.from_us};
        else
            step++;
        bool is_tail = bin.from_us > high || out->bin_count + 1 == HL_MOST_BINS;
        bin.to_us = is_tail ? fmax(bin.to_us, out->max_us) : bin.to_us;
        for (; done < out->iterations && (is_tail || sorted[done] < bin.to_us); done++)
            bin.iterations++;
        out->bins[out->bin_count++] = bin;
    }
}

hl_iteration_distribution hl_iteration_distribution_of(const double *times_us, size_t count,
                                                       double budget_us)
{
    HL_AUTOFREE double *sorted = memcpy(HL_NEW(double, count), times_us, count * sizeof *times_us);
    hl_sort_reals(sorted, count);
    hl_iteration_distribution out = {
        .iterations = count,
        .mean_us = mean_of(times_us, count),
        .min_us = sorted[0],
        .p50_us = sorted[hl_nearest_rank(count, 500)],
        .p90_us = sorted[hl_nearest_rank(count, 900)],
        .p99_us = sorted[hl_nearest_rank(count, 990)],
        .p999_us = sorted[hl_nearest_rank(count, 999)],
        .max_us = sorted[count - 1],
        .slowest_1_us = mean_of_slowest(sorted, count, 100),
        .slowest_01_us = mean_of_slowest(sorted, count, 1000),
    };
    for (size_t i = 0; i < count; i++)
        out.over_budget += hl_is_over_budget(sorted[i], budget_us);
    fill_bins(&out, sorted);
    return out;
}
