#include "stats/steps.h"

#include <math.h>
#include <string.h>

#include "stats/series.h"
#include "stats/student.h"

/* The chance that a search of one stretch cuts it for no reason, and that such a cut is kept. */
#define CUT_LEVEL 0.02
#define KEEP_LEVEL 0.004
#define OUTLIER_DEVIATIONS 3.5
#define MOST_OUTLIERS 0.15

enum { SHORTEST_LEVEL = 2, SHORTEST_ARC = 3, FEWEST_FOR_CLIPPING = 8 };

typedef struct {
    double *y; /* On the scale. */
    size_t count;
    hl_scale scale;
    double *sums, *squares, *products; /* Of the first N: values, squares, neighbours' products. */
    HL_VEC(size_t) cuts;               /* In order, from 0 to `count`. */
} series;

/* The noise of one value, from the median step between neighbours. */
static double robust_deviation(const double *y, size_t count)
{
    double *steps = HL_NEW(double, count);
    for (size_t i = 1; i < count; i++)
        steps[i - 1] = fabs(y[i] - y[i - 1]);
    double deviation = hl_percentile_of_reals(steps, count - 1, 500) / 0.9539;
    free(steps);
    return deviation;
}

/* The median of the seven values around `at` (near the ends, five or three) if that is over `limit`
 * away, else NaN. */
static double distant_median(const double *y, size_t count, size_t at, double limit)
{
    size_t room = HL_MIN(at, count - 1 - at);
    size_t width = room >= 3 ? 7 : room == 2 ? 5 : 3;
    size_t first = HL_MIN(at - HL_MIN(at, width / 2), count - width);
    size_t above = 0;
    size_t below = 0;
    for (size_t i = first; i < first + width; i++) {
        above += y[i] > y[at] + limit;
        below += y[i] < y[at] - limit;
    }
    if (HL_MAX(above, below) <= width / 2)
        return NAN;
    double window[7];
    memcpy(window, y + first, width * sizeof *y);
    return hl_median(window, width);
}

/* Moves lone outliers most of the way back. Where they are common they are the noise, and stay. */
static void clip_outliers(double *y, size_t count)
{
    double deviation = robust_deviation(y, count);
    double *clipped = HL_NEW(double, count);
    size_t outliers = 0;
    for (size_t i = 0; i < count; i++) {
        double typical = distant_median(y, count, i, OUTLIER_DEVIATIONS * deviation);
        bool far = !isnan(typical);
        clipped[i] = far ? typical + copysign(deviation / 2, y[i] - typical) : y[i];
        outliers += far;
    }
    if (outliers <= 1 || (double)outliers <= (deviation > 0 ? MOST_OUTLIERS : 0.02) * (double)count)
        memcpy(y, clipped, count * sizeof *y);
    free(clipped);
}

static double mean_of(const series *in, size_t from, size_t to)
{
    return (in->sums[to] - in->sums[from]) / (double)(to - from);
}

/* The sum of squares about the mean, never below the rounding of the running sums. */
static double scatter_of(const series *in, size_t from, size_t to)
{
    double sum = in->sums[to] - in->sums[from];
    return fmax(in->squares[to] - in->squares[from] - sum * sum / (double)(to - from),
                1e-13 * in->squares[to] + 1e-28);
}

/* The sum of the products of neighbours about the mean. */
static double lagged_scatter_of(const series *in, size_t from, size_t to)
{
    double mean = mean_of(in, from, to);
    return in->products[to] - in->products[from + 1] + mean * (in->y[from] + in->y[to - 1]) -
           mean * mean * (double)(to - from + 1);
}

/* The values from `from` up to `to`, against the rest of a stretch. */
typedef struct {
    size_t from, to;
    double gain; /* By how much two means lower the sum of squares. */
} arc;

static inline void try_arc(const series *in, arc whole, size_t from, size_t to, arc *best)
{
    double count = (double)(whole.to - whole.from);
    double inside = (double)(to - from);
    double excess = in->sums[to] - in->sums[from] -
                    (in->sums[whole.to] - in->sums[whole.from]) * inside / count;
    double gain = excess * excess * count / (inside * (count - inside));
    if (gain > best->gain)
        *best = (arc){from, to, gain};
}

static arc best_split(const series *in, arc whole)
{
    arc best = {0};
    for (size_t at = whole.from + SHORTEST_LEVEL; at + SHORTEST_LEVEL <= whole.to; at++)
        try_arc(in, whole, at, whole.to, &best);
    return best;
}

/* Widths and places are tried on a grid that grows with the width; later steps refine the ends. */
static arc best_arc(const series *in, arc whole)
{
    arc best = {0};
    size_t first = whole.from + SHORTEST_LEVEL;
    for (size_t width = SHORTEST_ARC; first + width + SHORTEST_LEVEL <= whole.to;
         width += 1 + width / 8)
        for (size_t at = first; at + width + SHORTEST_LEVEL <= whole.to; at += 1 + width / 8)
            try_arc(in, whole, at, at + width, &best);
    return best;
}

/* Siegmund and Yakir's approximation of the correction for a walk's overshoot. */
static double overshoot(double x)
{
    double half = erf(x / 2 / M_SQRT2) / 2;
    return 2 / x * half / (x / 2 * (half + 0.5) + exp(-x * x / 8) / sqrt(2 * M_PI));
}

/* The chance of a statistic `t` at the best of all splits, or arcs, of `count` values: that of one
 * test, times the number of separate tests that Siegmund's (1986) tail formulas amount to. */
static double scan_p(double t, size_t count, bool of_arcs)
{
    enum { PIECES = 8 };
    double n = (double)count;
    double b = fmin(fmax(t, 1), 6);
    double width = log(n - 1) / PIECES; /* Of the log-odds of the place, from the middle out. */
    double tests = 0;
    for (int i = 0; i < PIECES; i++) {
        double share = 1 / (1 + exp((i + 0.5) * width));
        double spread = share * (1 - share);
        double density = b * b * overshoot(b / sqrt(n * spread));
        tests += width * (of_arcs ? density * density / (4 * spread) : density);
    }
    tests = fmin(fmax(tests, 1), of_arcs ? n * n / 2 : n - 1);
    return fmin(1, tests * hl_student_two_tails(t, n - 2));
}

static double p_of_cut(const series *in, arc whole, arc part, bool of_arcs)
{
    size_t count = whole.to - whole.from;
    double scatter = scatter_of(in, whole.from, whole.to);
    if (part.gain <= 1e-12 * in->squares[whole.to] + 1e-24)
        return 1;
    /* Steps that are not yet cut swell the scatter, and hardly touch neighbours' differences. */
    double rest = fmax(scatter - part.gain, 1e-13 * scatter);
    double from_differences = scatter - lagged_scatter_of(in, whole.from, whole.to);
    double noise = fmin(rest, 1.5 * fmax(from_differences, 1e-13 * scatter));
    return scan_p(sqrt(part.gain / noise * (double)(count - 2)), count, of_arcs);
}

static void cut_stretches(series *in)
{
    HL_VEC(arc) waiting = {0};
    HL_PUSH(waiting, (arc){0, in->count});
    while (waiting.len) {
        arc whole = waiting.at[--waiting.len];
        arc part = best_split(in, whole);
        double p = p_of_cut(in, whole, part, false);
        if (p > CUT_LEVEL / 2) {
            part = best_arc(in, whole);
            p = p_of_cut(in, whole, part, true);
        }
        if (p > CUT_LEVEL / 2) {
            HL_PUSH(in->cuts, whole.from);
            continue;
        }
        if (part.to < whole.to)
            HL_PUSH(waiting, (arc){part.to, whole.to});
        HL_PUSH(waiting, part);
        HL_PUSH(waiting, (arc){whole.from, part.from});
    }
    HL_PUSH(in->cuts, in->count);
    free(waiting.at);
}

/* The later level less the earlier. Where neighbours are alike beyond chance, the variance grows as
 * that of an autoregressive series' mean does. */
static hl_estimate rise_at(const series *in, size_t from, size_t at, size_t to)
{
    double count = (double)(to - from);
    double scatter = scatter_of(in, from, at) + scatter_of(in, at, to);
    double likeness = (lagged_scatter_of(in, from, at) + lagged_scatter_of(in, at, to)) / scatter;
    likeness = fmin(fmax(likeness + 2 / count - 0.5 / sqrt(count), 0), 0.9);
    double variance = scatter / (count - 2) * (1 + likeness) / (1 - likeness);
    return (hl_estimate){mean_of(in, at, to) - mean_of(in, from, at),
                         variance * (1 / (double)(at - from) + 1 / (double)(to - at)), count - 2};
}

double hl_scale_value(const hl_scale *scale, double y)
{
    return scale->scale * (scale->logs ? exp(y) : y + scale->origin);
}

hl_step hl_step_of(const hl_scale *scale, size_t at, double before, hl_estimate rise, double p)
{
    hl_step step = {at, hl_scale_value(scale, before), hl_scale_value(scale, before + rise.value),
                    hl_change_of_shift(rise, 0), p};
    if (!scale->logs) {
        double half_width = hl_half_width(rise, 0);
        double base = fabs(before + scale->origin);
        step.change = (hl_change){rise.value / base, (rise.value - half_width) / base,
                                  (rise.value + half_width) / base};
    }
    return step;
}

static hl_step step_at_cut(const series *in, size_t cut)
{
    const size_t *at = &in->cuts.at[cut];
    hl_estimate rise = rise_at(in, at[-1], at[0], at[1]);
    return hl_step_of(&in->scale, at[0], mean_of(in, at[-1], at[0]), rise,
                      scan_p(fabs(rise.value) / sqrt(rise.variance), at[1] - at[-1], false));
}

/* Moves a cut to the best place between its neighbours, and says how doubtful it is there. */
static double settle_cut(series *in, size_t cut, double least)
{
    size_t *at = &in->cuts.at[cut];
    arc best = best_split(in, (arc){at[-1], at[1]});
    if (best.gain > 0)
        at[0] = best.from;
    hl_step step = step_at_cut(in, cut);
    double size = fabs(step.change.change);
    return size >= least * (1 - 1e-9) ? step.p : 2 - size / least;
}

/* Drops the most doubtful cut, until all stand. */
static void prune_cuts(series *in, double least)
{
    double *doubts = HL_NEW(double, in->cuts.len);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 1; i + 1 < in->cuts.len; i++)
            doubts[i] = settle_cut(in, i, least);
    while (in->cuts.len > 2) {
        size_t worst = 1;
        for (size_t i = 2; i + 1 < in->cuts.len; i++)
            worst = doubts[i] > doubts[worst] ? i : worst;
        if (doubts[worst] <= KEEP_LEVEL)
            break;
        size_t later = --in->cuts.len - worst;
        memmove(in->cuts.at + worst, in->cuts.at + worst + 1, later * sizeof(size_t));
        memmove(doubts + worst, doubts + worst + 1, later * sizeof(double));
        for (size_t i = worst > 2 ? worst - 2 : 1; i <= worst + 1 && i + 1 < in->cuts.len; i++)
            doubts[i] = settle_cut(in, i, least);
    }
    free(doubts);
}

/* The first values of a short level can pass for outliers, and would put its step too late. */
static hl_step with_clipped_start(const series *in, const double *raw, size_t cut)
{
    const size_t *at = &in->cuts.at[cut];
    double before = mean_of(in, at[-1], at[0]);
    double after = mean_of(in, at[0], at[1]);
    hl_step step = step_at_cut(in, cut);
    while (step.at > at[-1] + 1 && raw[step.at - 1] != in->y[step.at - 1] &&
           fabs(raw[step.at - 1] - after) < fabs(after - before) / 4)
        step.at--;
    return step;
}

double *hl_scale_values(const double *values, size_t count, hl_scale *out)
{
    double largest = 0;
    out->logs = true;
    for (size_t i = 0; i < count; i++) {
        out->logs &= values[i] > 0;
        largest = fmax(largest, fabs(values[i]));
    }
    /* A power of two divides exactly. */
    out->scale = out->logs ? values[0] : ldexp(1, largest > 0 ? ilogb(largest) : 0);
    out->origin = out->logs ? 0 : values[0] / out->scale;
    double *raw = HL_NEW(double, count);
    for (size_t i = 0; i < count; i++)
        raw[i] =
            out->logs ? log(values[i]) - log(out->scale) : values[i] / out->scale - out->origin;
    return raw;
}

hl_steps hl_steps_find(const double *values, size_t count, double least)
{
    hl_steps steps = {.level = NAN};
    if (count == 0)
        return steps;
    series in = {.count = count};
    double *raw = hl_scale_values(values, count, &in.scale);
    in.y = memcpy(HL_NEW(double, 4 * (count + 1)), raw, count * sizeof *raw);
    in.sums = in.y + count + 1;
    in.squares = in.sums + count + 1;
    in.products = in.squares + count + 1;
    if (count >= FEWEST_FOR_CLIPPING)
        clip_outliers(in.y, count);
    for (size_t i = 0; i < count; i++) {
        in.sums[i + 1] = in.sums[i] + in.y[i];
        in.squares[i + 1] = in.squares[i] + in.y[i] * in.y[i];
        in.products[i + 1] = in.products[i] + (i ? in.y[i] * in.y[i - 1] : 0);
    }
    cut_stretches(&in);
    prune_cuts(&in, least);
    for (size_t i = 1; i + 1 < in.cuts.len; i++)
        HL_PUSH(steps.all, with_clipped_start(&in, raw, i));
    steps.level = hl_scale_value(&in.scale, mean_of(&in, in.cuts.at[in.cuts.len - 2], count));
    free(in.cuts.at);
    free(in.y);
    free(raw);
    return steps;
}
