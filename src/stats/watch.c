#include "stats/watch.h"

#include <math.h>

#include "stats/series.h"
#include "stats/student.h"

/* The chance, at each value, that noise starts a new level. Later values undo most of those. */
#define OPEN_LEVEL 0.005
/* Trying every place among the latest values is like about this many separate tests. */
#define PLACES_TRIED 5
/* Two levels are one again once they differ by fewer standard errors than this. */
#define MERGE_ERRORS 2
/* A short past is filled up to FEWEST_DOF degrees of freedom with this relative deviation. */
#define USUAL_NOISE 0.05
/* Differences beyond this many deviations are steps or spikes, and not noise. */
#define NOISE_DEVIATIONS 4
/* Neighbours share the machine's mood, so a mean of n counts as one of n / (1 + 0.1 (n - 1)). */
#define LIKENESS 0.1

enum { FEWEST_DOF = 5, NOISE_WINDOW = 40, LONGEST_LAG = 3, LEVEL_WINDOW = 30, NOISE_LIFE = 8 };

typedef struct {
    double variance, dof; /* Of one value. */
} noise;

/* A value that belongs to a level, unlike those of a tall spike. */
typedef struct {
    size_t index;
    double sum; /* Of those before it. */
} member;

typedef struct {
    const double *y;
    double least;
    hl_watch *out;
    member *members; /* With one more at the end, for its sum. */
    size_t count;
    HL_VEC(size_t) starts; /* Of the levels, in `members`. */
    noise noise;
    size_t noise_from; /* How many values it was estimated from. */
} watcher;

/* What a change of 100% amounts to at the level `y`. */
static double unit_at(const watcher *watch, double y)
{
    return watch->out->scale.logs ? 1 : fabs(y + watch->out->scale.origin);
}

/* Rounded values have many ties, and their noise shows as frequent changes of one small size. */
static double rounding_of(const double *y, size_t count, double unit)
{
    enum { FEWEST_CHANGES = 4 };
    double smallest = INFINITY;
    size_t changes = 0;
    for (size_t i = 1; i < count; i++) {
        changes += y[i] != y[i - 1];
        smallest = y[i] != y[i - 1] ? fmin(smallest, fabs(y[i] - y[i - 1])) : smallest;
    }
    return changes >= FEWEST_CHANGES && smallest <= 0.15 * unit ? smallest : 0;
}

/* From the differences between near neighbours among the first `end` values. Those do not depend on
 * where the levels lie, and steps and spikes touch only a few of them. */
static noise noise_of(const watcher *watch, size_t end)
{
    size_t count = HL_MIN(end, (size_t)NOISE_WINDOW);
    const double *y = watch->y + end - count;
    double gaps[NOISE_WINDOW * LONGEST_LAG];
    size_t gap_count = 0;
    for (size_t lag = 1; lag <= LONGEST_LAG; lag++)
        for (size_t i = lag; i < count; i++)
            gaps[gap_count++] = fabs(y[i] - y[i - lag]) / M_SQRT2;
    double unit = unit_at(watch, y[count - 1]);
    /* A third of a normal variable's sizes are under 0.4307 deviations. */
    double deviation = gap_count ? hl_percentile_of_reals(gaps, gap_count, 333) / 0.4307 : 0;
    deviation = fmax(deviation, rounding_of(y, count, unit) / 2);
    if (count <= FEWEST_DOF)
        deviation = fmin(fmax(deviation, USUAL_NOISE * unit), 2 * USUAL_NOISE * unit);
    size_t kept = 0;
    for (int pass = 0; pass < 2; pass++) {
        double squares = 0;
        kept = 0;
        for (size_t i = 0; i < gap_count; i++) {
            kept += gaps[i] <= NOISE_DEVIATIONS * deviation;
            squares += gaps[i] <= NOISE_DEVIATIONS * deviation ? gaps[i] * gaps[i] : 0;
        }
        double measured = kept ? sqrt(squares / (double)kept) : 0;
        deviation = pass ? measured : fmax(deviation, measured);
    }
    double dof = kept ? (double)((count - 1) * kept) / (double)gap_count : 0;
    double lacking = fmax(FEWEST_DOF - dof, 0);
    double squares = dof * deviation * deviation + lacking * pow(USUAL_NOISE * unit, 2);
    return (noise){fmax(squares / (dof + lacking), 1e-24), dof + lacking};
}

static void measure_noise(watcher *watch, size_t end)
{
    if (watch->noise_from != end)
        watch->noise = noise_of(watch, end);
    watch->noise_from = end;
}

static double mean_of(const watcher *watch, size_t from, size_t to)
{
    return (watch->members[to].sum - watch->members[from].sum) / (double)(to - from);
}

static double share_of_variance(size_t count)
{
    return (1 - LIKENESS) / (double)count + LIKENESS;
}

/* Members `at` up to `to` against those from `from`, each side cut down to those nearest `at`. */
static hl_sighting compare(const watcher *watch, size_t from, size_t at, size_t to)
{
    from = at - HL_MIN(at - from, (size_t)LEVEL_WINDOW);
    to = HL_MIN(to, at + LEVEL_WINDOW);
    double before = mean_of(watch, from, at);
    double variance =
        watch->noise.variance * (share_of_variance(at - from) + share_of_variance(to - at));
    return (hl_sighting){
        watch->members[at].index, watch->members[to - 1].index, before,
        (hl_estimate){mean_of(watch, at, to) - before, variance, watch->noise.dof}};
}

static hl_sighting step_into(const watcher *watch, size_t level)
{
    const size_t *starts = watch->starts.at;
    return compare(watch, starts[level - 1], starts[level],
                   level + 1 < watch->starts.len ? starts[level + 1] : watch->count);
}

static double errors_in(hl_estimate rise)
{
    return fabs(rise.value) / sqrt(rise.variance);
}

static double p_of(const hl_sighting *step)
{
    double p = hl_student_two_tails(errors_in(step->rise), step->rise.dof);
    return fmin(step->seen == step->at ? p : p * PLACES_TRIED, 1);
}

static bool is_large(const watcher *watch, const hl_sighting *step)
{
    double rise = watch->out->scale.logs ? expm1(step->rise.value) : step->rise.value;
    return fabs(rise) >= watch->least * unit_at(watch, step->before) * (1 - 1e-9);
}

static void add_spike(watcher *watch, const hl_sighting *spike)
{
    double size = spike->rise.value;
    if (!watch->out->scale.logs)
        size = log1p(fmax(size / unit_at(watch, spike->before), -1));
    HL_PUSH(watch->out->spikes, (hl_spike){spike->at, size});
}

/* Ends the newest level as a spike if it is young and `y` has gone back. After one tall value it is
 * enough to be nearer to the old level, so that a spike does not take the blame for a step that
 * follows it. A low one may be the start of a small step, so `y` must have come all the way, and
 * the spike stays a member. */
static bool end_spike(watcher *watch, double y)
{
    size_t length = watch->count - HL_LAST(watch->starts);
    if (watch->starts.len < 2 || length > HL_LONGEST_SPIKE)
        return false;
    hl_sighting spike = step_into(watch, watch->starts.len - 1);
    double deviation = sqrt(watch->noise.variance);
    double away = fabs(y - spike.before);
    if (away >= fabs(y - spike.before - spike.rise.value) || (length > 1 && away > 3 * deviation))
        return false;
    bool is_tall = fabs(spike.rise.value) > (NOISE_DEVIATIONS + 1) * deviation;
    if (!is_tall && copysign(1, spike.rise.value) * (y - spike.before) > deviation)
        return false;
    add_spike(watch, &spike);
    watch->count -= is_tall ? length : 0;
    watch->starts.len--;
    return true;
}

/* The place among the latest members at which the newest level most likely changed, or 0. */
static size_t likeliest_step(const watcher *watch, double *errors)
{
    size_t start = HL_LAST(watch->starts);
    size_t end = watch->count;
    double newest = mean_of(watch, end - 1, end);
    size_t best = 0;
    double most = 0;
    for (size_t at = end - 1; at > start && end - at <= HL_WATCH_MEMORY; at--) {
        hl_sighting step = compare(watch, start, at, end);
        double squared = step.rise.value * step.rise.value / step.rise.variance;
        bool holds_newest = (newest - step.before) / step.rise.value > 0.5;
        if (squared > most && holds_newest) {
            most = squared;
            best = at;
        }
    }
    *errors = sqrt(most);
    return best;
}

static void open_level(watcher *watch, size_t index)
{
    const double too_few_errors =
        2.5; /* For OPEN_LEVEL, even if the noise has since fallen a bit. */
    double errors;
    size_t at = likeliest_step(watch, &errors);
    if (!at || errors < too_few_errors)
        return;
    measure_noise(watch, index);
    hl_sighting step = compare(watch, HL_LAST(watch->starts), at, watch->count);
    if (p_of(&step) <= OPEN_LEVEL && is_large(watch, &step))
        HL_PUSH(watch->starts, at);
}

static void merge_levels(watcher *watch)
{
    while (watch->starts.len > 1) {
        hl_sighting step = step_into(watch, watch->starts.len - 1);
        if (errors_in(step.rise) >= MERGE_ERRORS && is_large(watch, &step))
            return;
        watch->starts.len--;
    }
}

static void take_value(watcher *watch, size_t index, bool is_last)
{
    double y = watch->y[index];
    size_t newest = watch->members[HL_LAST(watch->starts)].index;
    /* The noise changes little with each further value, and is dear to measure. */
    if (index < HL_WATCH_MEMORY || index >= watch->noise_from + NOISE_LIFE ||
        index - newest <= HL_LONGEST_SPIKE)
        measure_noise(watch, index);
    while (end_spike(watch, y))
        continue;
    member *added = &watch->members[watch->count++];
    added[0].index = index;
    added[1].sum = added[0].sum + y;
    if (is_last)
        watch->out->last = compare(watch, HL_LAST(watch->starts), watch->count - 1, watch->count);
    size_t levels = watch->starts.len;
    open_level(watch, index);
    if (watch->starts.len == levels) {
        if (index < HL_WATCH_MEMORY)
            measure_noise(watch, index + 1);
        merge_levels(watch);
    }
    if (watch->starts.len > 1 &&
        index - watch->members[HL_LAST(watch->starts)].index < HL_WATCH_MEMORY)
        HL_PUSH(watch->out->sightings, step_into(watch, watch->starts.len - 1));
}

hl_watch hl_watch_series(const double *values, size_t count, double least)
{
    hl_watch out = {0};
    if (count < 2)
        return out;
    double *y = hl_scale_values(values, count, &out.scale);
    watcher watch = {y, least, &out, HL_NEW(member, count + 1), 1};
    watch.members[1].sum = y[0];
    HL_PUSH(watch.starts, 0);
    for (size_t i = 1; i < count; i++)
        take_value(&watch, i, i + 1 == count);
    for (size_t level = 1; level < watch.starts.len; level++)
        HL_PUSH(out.steps, step_into(&watch, level));
    free(watch.starts.at);
    free(watch.members);
    free(y);
    return out;
}

void hl_watch_free(hl_watch *watch)
{
    free(watch->steps.at);
    free(watch->sightings.at);
    free(watch->spikes.at);
    *watch = (hl_watch){0};
}

hl_step hl_watch_step(const hl_watch *watch, const hl_sighting *sighting)
{
    return hl_step_of(&watch->scale, sighting->at, sighting->before, sighting->rise,
                      p_of(sighting));
}
