#include "stats/change.h"

#include <math.h>

#include "stats/student.h"

typedef struct {
    double mean, variance; /* Of the mean itself. */
    double freedom;
} log_mean;

static log_mean mean_of_logs(const double *values, size_t count)
{
    double mean = count ? 0 : NAN;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i] > 0 ? log(values[i]) : NAN;
        double step = value - mean;
        mean += step / (double)(i + 1);
        squares += step * (value - mean);
    }
    double freedom = (double)count - 1;
    return (log_mean){mean, count > 1 ? squares / freedom / (double)count : NAN, freedom};
}

hl_change hl_change_unpaired(const double *base, size_t base_count, const double *new,
                             size_t new_count)
{
    log_mean a = mean_of_logs(base, base_count);
    log_mean b = mean_of_logs(new, new_count);
    double variance = a.variance + b.variance;
    double reach = variance; /* Right for 0 and NaN. */
    if (variance > 0) {
        double share = a.variance / variance;
        double freedom = 1 / (share * share / a.freedom + (1 - share) * (1 - share) / b.freedom);
        reach = hl_student_critical(0.05, freedom) * sqrt(variance);
    }
    double shift = b.mean - a.mean;
    return (hl_change){expm1(shift), expm1(shift - reach), expm1(shift + reach)};
}

bool hl_change_is_at_odds(hl_change change, double other)
{
    double low = isnan(change.low) ? change.change : change.low;
    double high = isnan(change.high) ? change.change : change.high;
    return change.change * other < 0 || other < low - 0.01 || other > high + 0.01;
}

hl_verdict hl_verdict_of(hl_change change, double margin, bool more_is_better)
{
    if ((change.low > 0 || change.high < 0) && fabs(change.change) >= margin)
        return (change.change > 0) == more_is_better ? HL_FASTER : HL_SLOWER;
    return change.low >= -margin && change.high <= margin ? HL_SAME : HL_INCONCLUSIVE;
}

const char *hl_verdict_name(hl_verdict verdict)
{
    static const char *const names[] = {"inconclusive", "same", "slower", "faster"};
    return names[verdict];
}
