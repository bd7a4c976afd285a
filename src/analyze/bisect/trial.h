/* trial.h: the rounds of one trial of a bisection, and the looks at them. */
#ifndef HL_BISECT_TRIAL_H
#define HL_BISECT_TRIAL_H

#include "analyze/bisect/search.h"
#include "stats/paired.h"

typedef enum {
    HL_TRIAL_OPEN,
    HL_TRIAL_OUT_OF_TIME,
    HL_TRIAL_VOID,
    HL_TRIAL_STOPPED
} hl_trial_state;

/* Set the first four, and leave the rest zero. */
typedef struct {
    hl_trial trial;
    const hl_bisect_lab *lab;
    const hl_bisect_options *options;
    double offset; /* Added to every value, so that a figure that is sometimes 0 has ratios. */

    hl_trial_state state;
    HL_VEC(double) values; /* Those of each round in turn. */
    size_t figures;
    bool more_is_better;
    double seconds;
    hl_looks looks;
    double error_rate; /* Of the latest look. */
} hl_trial_data;

/* Runs rounds until a look is due. False if there will be none: the last look has been taken, or
 * the trial is void or stopped. `figure` plus the offset must be above 0 for the commits that the
 * trial can spare.
 */
bool hl_trial_next_look(hl_trial_data *data, size_t figure);

/* The change from one of the trial's commits to another, at the latest look's error rate. It is NaN
 * unless the figure plus the offset is above 0 in every run of both. */
hl_change hl_trial_change(const hl_trial_data *data, size_t base, size_t new, size_t figure);

static inline double hl_trial_value(const hl_trial_data *data, size_t round, size_t index,
                                    size_t figure)
{
    return data->values.at[(round * data->trial.count + index) * data->figures + figure];
}

#endif
