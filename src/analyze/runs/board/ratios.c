#include "analyze/runs/board/ratios.h"
#include "base/number.h"
#include "stats/student.h"

#include <math.h>

static const hl_ratio no_ratio = {NAN, NAN, NAN};
static const hl_estimate no_shift = {NAN, NAN, 0};

static const hl_launch_record *next_good(const hl_board_input *input, uint32_t *at)
{
    while (*at != HL_NONE) {
        const hl_launch_record *launch = &input->launches->all.at[*at];
        *at = launch->next;
        if (hl_launch_is_good(launch, input->measure.figure))
            return launch;
    }
    return NULL;
}

static bool ran_in_pairs(const hl_board_input *input, const hl_score *a, const hl_score *b)
{
    uint32_t at[] = {a->first_launch, b->first_launch};
    for (size_t i = 0; i < a->count; i++) {
        const hl_launch_record *one = next_good(input, &at[0]);
        const hl_launch_record *other = next_good(input, &at[1]);
        if (!one || !other || !one->in_round || !other->in_round ||
            one->texts[HL_LAUNCH_RUN] != other->texts[HL_LAUNCH_RUN] ||
            one->texts[HL_LAUNCH_HOST] != other->texts[HL_LAUNCH_HOST])
            return false;
    }
    return a->count == b->count;
}

/* Puts the logarithms of a figure in one of the maker's sides. False unless all are positive. */
static bool take_logs(hl_row_maker *maker, size_t side, const hl_score *score,
                      hl_launch_figure figure)
{
    maker->sides[side].len = 0;
    uint32_t at = score->first_launch;
    for (const hl_launch_record *launch; (launch = next_good(maker->input, &at));) {
        double value = hl_launch_value(maker->input->launches, launch, figure);
        if (value <= 0)
            return false;
        if (!isnan(value))
            HL_PUSH(maker->sides[side], log(value));
    }
    return maker->sides[side].len > 0;
}

/* log(top / bottom), from the launches. */
static hl_estimate shift_of(hl_row_maker *maker, const hl_score *top, const hl_score *bottom,
                            hl_launch_figure figure)
{
    if (!take_logs(maker, 0, top, figure) || !take_logs(maker, 1, bottom, figure))
        return no_shift;
    double *logs = maker->sides[0].at;
    size_t count = maker->sides[0].len;
    if (count == top->count && count == maker->sides[1].len &&
        ran_in_pairs(maker->input, top, bottom)) {
        for (size_t i = 0; i < count; i++)
            logs[i] -= maker->sides[1].at[i];
        return hl_mean_of(logs, count);
    }
    return hl_estimate_add(hl_mean_of(logs, count),
                           hl_mean_of(maker->sides[1].at, maker->sides[1].len), -1);
}

/* The ratio is of medians and the interval of means, so the one is widened to hold the other. */
static hl_ratio with_interval(double ratio, hl_estimate shift, unsigned places)
{
    /* A board has tens of thousands of these, and keeps three places of each. */
    double reach = hl_student_critical_roughly(shift.freedom) * sqrt(shift.variance);
    if (!isfinite(ratio))
        return no_ratio;
    ratio = hl_round_places(ratio, places);
    if (!isfinite(exp(shift.value + reach)))
        return (hl_ratio){ratio, NAN, NAN};
    return (hl_ratio){ratio, fmin(ratio, hl_round_places(exp(shift.value - reach), places)),
                      fmax(ratio, hl_round_places(exp(shift.value + reach), places))};
}

static void rate_cost(hl_row_maker *maker, hl_board_row *row, size_t baseline)
{
    bool inverse = maker->input->measure.more_is_better;
    const hl_score *top = inverse ? row->baselines[baseline] : row->subject;
    const hl_score *bottom = inverse ? row->subject : row->baselines[baseline];
    row->ratios[baseline] = no_ratio;
    row->shifts[baseline] = no_shift;
    row->spreads[baseline][0] = row->spreads[baseline][1] = NAN;
    if (!top || !bottom || bottom->medians[HL_SCORE_COST] == 0)
        return;
    row->shifts[baseline] = shift_of(maker, top, bottom, maker->input->measure.figure);
    row->ratios[baseline] = with_interval(
        top->medians[HL_SCORE_COST] / bottom->medians[HL_SCORE_COST], row->shifts[baseline], 3);
    if (bottom->least > 0) {
        row->spreads[baseline][0] = hl_round_places(top->least / bottom->most, 3);
        row->spreads[baseline][1] = hl_round_places(top->most / bottom->least, 3);
    }
}

void hl_row_rate(hl_row_maker *maker, hl_board_row *row)
{
    for (size_t i = 0; i < HL_MOST_BASELINES; i++)
        rate_cost(maker, row, i);
    const hl_score *baseline = row->baselines[0];
    row->memory = no_ratio;
    if (row->subject && baseline && row->subject->medians[HL_SCORE_RSS] != 0)
        row->memory =
            with_interval(row->subject->medians[HL_SCORE_RSS] / baseline->medians[HL_SCORE_RSS],
                          shift_of(maker, row->subject, baseline, HL_LAUNCH_RSS), 2);
}

static hl_ratio geometric_mean(const hl_board_row *rows, size_t row_count, size_t baseline)
{
    double logs = 0;
    double count = 0;
    hl_estimate sum = {0, 0, INFINITY};
    for (size_t i = 0; i < row_count; i++) {
        const hl_board_row *row = &rows[i];
        if (!hl_board_row_is_rated(row, baseline))
            continue;
        logs += log(row->ratios[baseline].value);
        sum = hl_estimate_add(sum, row->shifts[baseline], 1);
        count++;
    }
    if (count == 0)
        return no_ratio;
    hl_estimate mean = {sum.value / count, sum.variance / count / count, sum.freedom};
    return with_interval(exp(logs / count), mean, 3);
}

void hl_arch_rate(hl_board_arch *arch, const hl_board_row *rows, double margin)
{
    for (size_t i = 0; i < HL_MOST_BASELINES; i++)
        arch->means[i] = geometric_mean(rows, arch->row_count, i);
    double limit = hl_round_places(1 + margin, 6);
    for (size_t i = 0; i < arch->row_count; i++) {
        bool rated = hl_board_row_is_rated(&rows[i], 0);
        arch->rated += rated;
        arch->within += rated && rows[i].ratios[0].value <= limit;
    }
}
