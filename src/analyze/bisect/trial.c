#include "analyze/bisect/trial.h"

#include <math.h>

#include "base/base.h"
#include "stats/compare.h"

static bool run_round(hl_trial_data *data, size_t figure)
{
    hl_trial *trial = &data->trial;
    hl_trial_round round = {0};
    if (!data->lab->run_round(data->lab->context, trial, &round)) {
        data->state = HL_TRIAL_STOPPED;
        return false;
    }
    for (size_t i = 0; i < trial->count && !round.is_void; i++)
        round.is_void = hl_trial_can_spare(trial, i) &&
                        !(round.values[i * round.figures + figure] + data->offset > 0);
    if (round.is_void) {
        data->state = HL_TRIAL_VOID;
        return false;
    }
    for (size_t i = 0; i < trial->count * round.figures; i++)
        HL_PUSH(data->values, round.values[i]);
    data->figures = round.figures;
    data->more_is_better = round.more_is_better;
    data->seconds += round.seconds;
    trial->rounds++;
    return true;
}

/* The plan of looks starts at ten pairs. Counting each round several times starts it sooner, at the
 * same error rates: after four rounds where a mistake costs only time, and two for steady figures.
 */
static size_t pace_of(const hl_trial_data *data)
{
    if (data->options->is_steady)
        return 5;
    return data->trial.purpose == HL_TRIAL_SPLIT ? 3 : 1;
}

bool hl_trial_next_look(hl_trial_data *data, size_t figure)
{
    while (data->state == HL_TRIAL_OPEN && run_round(data, figure)) {
        if (data->seconds >= data->options->trial_seconds &&
            data->trial.rounds >= data->options->trial_rounds) {
            data->state = HL_TRIAL_OUT_OF_TIME;
            data->error_rate = hl_looks_left(&data->looks);
            return true;
        }
        data->error_rate = hl_looks_take(&data->looks, data->trial.rounds * pace_of(data));
        if (data->error_rate > 0)
            return true;
    }
    return false;
}

hl_change hl_trial_change(const hl_trial_data *data, size_t base, size_t new, size_t figure)
{
    size_t rounds = data->trial.rounds;
    HL_AUTOFREE double *values = HL_NEW(double, 2 * rounds);
    bool are_positive = true;
    for (size_t i = 0; i < rounds; i++) {
        values[i] = hl_trial_value(data, i, base, figure) + data->offset;
        values[rounds + i] = hl_trial_value(data, i, new, figure) + data->offset;
        are_positive &= values[i] > 0 && values[rounds + i] > 0;
    }
    hl_samples pairs = {{values, rounds}, {values + rounds, rounds}, HL_AS_PAIRS, data->error_rate};
    hl_outcome outcome = {.change = {NAN, NAN, NAN}};
    if (are_positive)
        hl_compare(&pairs, 1, &(hl_compare_rules){.noise = NAN, .skips_p = true}, &outcome);
    return outcome.change;
}
