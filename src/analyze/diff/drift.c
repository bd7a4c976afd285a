#include "analyze/diff/drift.h"

#include <math.h>

#include "stats/series.h"

/* A drift is looked for among the rows that have this share, and needs so many to agree. */
#define DRIFT_ROW_SHARE 0.01
enum { FEWEST_IN_DRIFT = 3 };
/* As a multiple of the assumed noise. What moves further is not put down to the machine. */
#define MOST_DRIFT 8

static bool shows_drift(const hl_diff *diff, const hl_diff_row *row)
{
    return row->sides[HL_BASE].value >= DRIFT_ROW_SHARE * diff->totals[HL_BASE] &&
           row->sides[HL_NEW_SIDE].value >= DRIFT_ROW_SHARE * diff->totals[HL_NEW_SIDE];
}

hl_estimate hl_drift_between(const hl_diff *diff)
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

static bool varies_between_runs(const hl_comparison *comparison, const hl_tally *tallies,
                                const double *paces)
{
    /* The median row is noisier than the total, whose noise is the one that is known. */
    const double most_by_chance = 4;
    size_t base_count = comparison->base_count;
    size_t new_count = comparison->count - base_count;
    double between = hl_mean_of(paces, base_count).variance * (double)base_count +
                     hl_mean_of(paces + base_count, new_count).variance * (double)new_count;
    double within = 0;
    for (size_t i = 0; i < comparison->count; i++)
        within += tallies[i].total.variance / pow(tallies[i].total.value, 2);
    return between / 2 > most_by_chance * within / (double)comparison->count;
}

double *hl_drift_of_each(const hl_comparison *comparison, const hl_tally *tallies)
{
    const hl_diff *diff = comparison->diff;
    double *paces = HL_NEW(double, comparison->count);
    double *ratios = HL_NEW(double, diff->rows.len);
    size_t count = 0;
    for (size_t capture = 0; capture < comparison->count; capture++) {
        count = 0;
        for (size_t i = 0; i < diff->rows.len; i++) {
            const hl_diff_row *row = &diff->rows.at[i];
            if (shows_drift(diff, row))
                ratios[count++] = 2 * hl_tally_part_of(&tallies[capture], row->id).weight.value /
                                  (row->sides[HL_BASE].value + row->sides[HL_NEW_SIDE].value);
        }
        paces[capture] = hl_median(ratios, count);
    }
    free(ratios);
    if (count >= FEWEST_IN_DRIFT && varies_between_runs(comparison, tallies, paces))
        return paces;
    free(paces);
    return NULL;
}
