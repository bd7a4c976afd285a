#include "analyze/heap/estimates.h"

#include <math.h>

#include "base/sort.h"

#define Z_95 1.96
/* With so many samples, a group shows at which intervals its blocks were allocated. */
enum { FEWEST_FOR_OWN_GRAIN = 10 };

typedef struct {
    double value, variance;
    double sampled, samples; /* Of the rows that are not exact. */
} row_sum;

/* For each group, and last for all. They are all zero for HL_NONE. */
static row_sum *sum_rows(const hl_heap_groups *groups, uint32_t metric)
{
    row_sum *sums = HL_NEW(row_sum, groups->count + 1);
    for (size_t i = 0; i < groups->profile->rows.len; i++) {
        const hl_row *row = &groups->profile->rows.at[i];
        if (row->metric != metric || groups->group_of_row[i] == HL_NONE)
            continue;
        row_sum *both[] = {&sums[groups->group_of_row[i]], &sums[groups->count]};
        bool is_sampled = groups->variances[i] >= 1;
        for (size_t k = 0; k < HL_COUNT(both); k++) {
            both[k]->value += hl_fixed_to_double(row->weight);
            both[k]->variance += groups->variances[i];
            both[k]->sampled += is_sampled ? hl_fixed_to_double(row->weight) : 0;
            both[k]->samples += is_sampled ? (double)row->samples : 0;
        }
    }
    return sums;
}

HL_DEFINE_SORT(sort_changes, hl_heap_change, a->moment < b->moment)

/* The history's changes of the rows that count, in order of time. */
typedef HL_VEC(hl_heap_change) change_list;

/* What one sample weighs in a row or a group of alloc_space or alloc_objects, which has `samples`.
 * Most samples of a run add no variance, so their number has a say too. `most` bounds that, since
 * large blocks that are certain may be among them. */
static double grain_of(row_sum sum, double samples, double most)
{
    return sum.sampled > 0
               ? fmax(sum.variance / sum.sampled, fmin(sum.sampled / fmax(samples, 1), most))
               : 0;
}

/* What a row adds to the variance of the difference between the heights of a moment and the peak.
 * Blocks that are live at both, or are certain, add nothing. */
static double doubt_of(const hl_heap_groups *groups, uint32_t id, double bytes, double at_peak)
{
    const hl_row *row = &groups->profile->rows.at[id];
    double variance = groups->variances[id];
    row_sum sum = {.variance = variance,
                   .sampled = variance >= 1 ? hl_fixed_to_double(row->weight) : 0};
    double grain = grain_of(sum, (double)row->samples, (double)groups->profile->period.length);
    return fmin(pow(bytes - at_peak, 2), (bytes + at_peak) * grain);
}

/* Sums over the moments before some one, of L, L s and L s^2. L is the likelihood that a moment was
 * the true peak, and s scales it to the peak's height. */
typedef struct {
    double by_power[3];
} rival_sums;

/* `unseen` is the variance for blocks that got no sample. */
static rival_sums *weigh_rivals(const hl_heap_groups *groups, const change_list *changes,
                                double unseen)
{
    const hl_heap_history *history = &groups->profile->heap;
    const hl_heap_change *end = changes->at + changes->len;
    double *at_peak = HL_NEW(double, groups->profile->rows.len);
    double *bytes = HL_NEW(double, groups->profile->rows.len);
    double peak = 0;
    for (const hl_heap_change *it = changes->at; it < end && it->moment <= history->peak; it++) {
        at_peak[it->row] += (double)it->bytes;
        peak += (double)it->bytes;
    }
    double doubt = 0;
    for (uint32_t row = 0; row < groups->profile->rows.len; row++)
        doubt += at_peak[row] > 0 ? doubt_of(groups, row, 0, at_peak[row]) : 0;
    rival_sums *sums = HL_NEW(rival_sums, history->moments.len + 1);
    double height = 0;
    const hl_heap_change *next = changes->at;
    for (uint32_t i = 0; i < history->moments.len; i++) {
        for (; next < end && next->moment == i; next++) {
            doubt -= doubt_of(groups, next->row, bytes[next->row], at_peak[next->row]);
            bytes[next->row] += (double)next->bytes;
            doubt += doubt_of(groups, next->row, bytes[next->row], at_peak[next->row]);
            height += (double)next->bytes;
        }
        double likelihood = exp(-pow(height - peak, 2) / (fmax(doubt, 0) + unseen) / 2);
        for (int power = 0; power < 3; power++)
            sums[i + 1].by_power[power] =
                sums[i].by_power[power] + likelihood * pow(peak / fmax(height, 1), power);
    }
    free(at_peak);
    free(bytes);
    return sums;
}

/* A group has held `bytes` since the moment `since`. */
typedef struct {
    double bytes, at_peak, squares;
    uint32_t since;
} holding;

/* Adds L (s bytes - at_peak)^2 for the moments up to `until`. */
static void hold_until(holding *group, const rival_sums *sums, uint32_t until)
{
    const double *from = sums[group->since].by_power;
    const double *to = sums[until].by_power;
    group->squares += group->bytes * group->bytes * (to[2] - from[2]) -
                      2 * group->bytes * group->at_peak * (to[1] - from[1]) +
                      group->at_peak * group->at_peak * (to[0] - from[0]);
    group->since = until;
}

/* Another moment may have been the true peak, if the samples cannot tell their heights apart. Each
 * group's variance gets the mean square of how much more or less it held at those moments. The
 * error of the height itself is in the variance already. */
static void allow_for_rival_peaks(const hl_heap_groups *groups, double unseen, hl_estimate *figures)
{
    const hl_heap_history *history = &groups->profile->heap;
    change_list changes = {0};
    for (size_t i = 0; unseen > 0 && i < history->changes.len; i++)
        if (groups->group_of_row[history->changes.at[i].row] != HL_NONE)
            HL_PUSH(changes, history->changes.at[i]);
    if (!changes.len)
        return;
    sort_changes(changes.at, changes.len);
    rival_sums *sums = weigh_rivals(groups, &changes, unseen);
    holding *held = HL_NEW(holding, groups->count);
    for (size_t i = 0; i < changes.len && changes.at[i].moment <= history->peak; i++)
        held[groups->group_of_row[changes.at[i].row]].at_peak += (double)changes.at[i].bytes;
    for (size_t i = 0; i < changes.len; i++) {
        holding *group = &held[groups->group_of_row[changes.at[i].row]];
        hold_until(group, sums, changes.at[i].moment);
        group->bytes += (double)changes.at[i].bytes;
    }
    uint32_t moments = (uint32_t)history->moments.len;
    for (size_t i = 0; i < groups->count; i++) {
        hold_until(&held[i], sums, moments);
        figures[i].variance +=
            fmax(held[i].squares, 0) / sums[moments].by_power[0] / (double)groups->runs;
    }
    free(changes.at);
    free(held);
    free(sums);
}

static uint32_t metric_of(const hl_profile *profile, hl_heap_figure figure)
{
    for (uint32_t i = 0; i < profile->metrics.len; i++)
        if (hl_heap_figure_of_metric(profile, i) == figure)
            return i;
    return HL_NONE;
}

/* What one sample weighs, for each group and last for all. Those of all that was allocated count
 * too: the blocks that stayed may have come while the interval was short, and others may have been
 * missed while it was long. */
static double *find_grains(const hl_heap_groups *groups, uint32_t metric, const row_sum *own)
{
    const hl_profile *profile = groups->profile;
    bool is_size = hl_heap_figure_is_size(hl_heap_figure_of_metric(profile, metric));
    row_sum *bytes = sum_rows(groups, metric_of(profile, HL_HEAP_ALLOCATED));
    row_sum *all = is_size ? bytes : sum_rows(groups, metric_of(profile, HL_HEAP_BLOCKS));
    bool is_recording = hl_variance_metric(profile, metric) != HL_NONE;
    double most = !is_recording ? 0 : is_size ? (double)profile->period.length : INFINITY;
    size_t last = groups->count;
    double *grains = HL_NEW(double, last + 1);
    grains[last] = fmax(grain_of(own[last], 0, 0),
                        grain_of(all[last], is_size ? 0 : bytes[last].samples, most));
    for (size_t i = 0; i < last; i++)
        grains[i] = is_recording && bytes[i].samples >= FEWEST_FOR_OWN_GRAIN
                        ? fmax(grain_of(own[i], 0, 0), grain_of(all[i], bytes[i].samples, most))
                        : grains[last];
    if (all != bytes)
        free(all);
    free(bytes);
    return grains;
}

/* A variance that is estimated from the samples knows nothing of blocks that got none, so it is too
 * small just where a figure is too low. By the rule of three, those may weigh as much as three
 * samples, which is the margin that this gives to a figure without any. */
static double variance_of_unsampled(double grain)
{
    return pow(3 * grain / Z_95, 2);
}

hl_estimate *hl_heap_estimate(const hl_heap_groups *groups, uint32_t metric, double *grain)
{
    double runs = (double)groups->runs;
    row_sum *sums = sum_rows(groups, metric);
    hl_estimate *figures = HL_NEW(hl_estimate, groups->count + 1);
    for (size_t i = 0; i <= groups->count; i++)
        figures[i] = (hl_estimate){sums[i].value / runs, sums[i].variance / runs / runs, INFINITY};
    double *grains = find_grains(groups, metric, sums);
    for (size_t i = 0; i <= groups->count; i++)
        figures[i].variance += variance_of_unsampled(grains[i] / runs);
    if (hl_heap_figure_of_metric(groups->profile, metric) == HL_HEAP_AT_PEAK)
        allow_for_rival_peaks(groups, variance_of_unsampled(grains[groups->count]), figures);
    if (grain)
        *grain = grains[groups->count] / runs;
    free(grains);
    free(sums);
    return figures;
}

double hl_heap_margin(hl_estimate figure)
{
    return Z_95 * sqrt(figure.variance);
}
