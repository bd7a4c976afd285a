#include "analyze/diff/medians.h"

#include <math.h>

#include "analyze/diff/noise.h"

void hl_medians_start(hl_medians *medians, hl_comparison *comparison)
{
    *medians = (hl_medians){.comparison = *comparison};
    medians->tally = hl_tally_new(&medians->comparison);
    comparison->medians = medians;
}

void hl_medians_free(hl_medians *medians)
{
    hl_tally_free(&medians->tally);
    free(medians->comparison.paces);
}

void hl_medians_add(hl_medians *medians, size_t capture, uint32_t id, hl_estimate median_ns,
                    double calls)
{
    hl_estimate us = hl_estimate_add((hl_estimate){0}, median_ns, calls / 1e3);
    hl_tally_add(&medians->tally, capture, id, (hl_tally_part){us, calls});
}

void hl_medians_survey(hl_comparison *comparison)
{
    hl_medians *medians = comparison->medians;
    if (!medians)
        return;
    hl_tally_add_up(&medians->tally);
    bool can_help = isnan(comparison->options->noise) && !comparison->diff->normalized;
    for (size_t i = 0; i < comparison->count; i++)
        can_help &= medians->tally.wholes[i].total.weight.value > 0;
    if (!can_help) {
        comparison->medians = NULL;
        return;
    }
    medians->diff = *comparison->diff;
    medians->comparison.diff = &medians->diff;
    hl_tally_pair total = hl_tally_pair_of(&medians->tally, HL_NONE);
    for (hl_side side = 0; side < HL_SIDES; side++)
        medians->diff.totals[side] = total.sides[side].weight.value;
    hl_noise_survey(&medians->comparison, &medians->tally);
}

bool hl_medians_cover(const hl_comparison *comparison, const hl_diff_row *row)
{
    enum { FEWEST_CALLS = 20 };
    const hl_diff *diff = comparison->diff;
    bool are_enough = comparison->medians != NULL;
    for (hl_side side = 0; side < HL_SIDES; side++) {
        double frames = (double)diff->counts[side] / (double)diff->captures[side];
        are_enough &=
            row->counts[side] * (diff->kind == HL_DIFF_OF_ITERATIONS ? frames : 1) >= FEWEST_CALLS;
    }
    return are_enough;
}
