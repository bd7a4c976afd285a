#include "stats/change.h"

#include <math.h>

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
