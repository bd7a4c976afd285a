/* Cuts the recording into slices, and joins the most alike neighbours until all that are left
 * differ clearly. */
#include "analyze/profile/phases.h"

#include <math.h>

#include "analyze/profile/ranking.h"

/* Each of the hottest functions is a class of samples, and all the rest share the last. */
enum { MOST_SLICES = 200, CLASSES = 32, OTHER = CLASSES - 1 };

typedef struct {
    int64_t from_ns, to_ns;
    double counts[CLASSES], all;
} stretch;

typedef struct {
    stretch at[MOST_SLICES + 2];
    size_t len;
    double all;
    uint32_t functions[CLASSES];
} stretches;

static int64_t since_origin(const hl_sample_times *times, size_t index)
{
    int64_t ns;
    return __builtin_sub_overflow(times->at[index].ns, times->origin_ns, &ns)
               ? 0
               : HL_MIN(HL_MAX(ns, 0), INT64_MAX / 2);
}

/* 1, 2 or 5 times a power of ten, and so a whole number of ticks. */
static int64_t slice_length(int64_t span_ns, int64_t tick_ns)
{
    int64_t least = HL_MAX(span_ns / MOST_SLICES + 1, HL_MIN(tick_ns, INT64_MAX / 20));
    int64_t power = hl_power_of_ten_within((uint64_t)least);
    if (least <= 2 * power)
        return least == power ? power : 2 * power;
    return least <= 5 * power ? 5 * power : 10 * power;
}

static void fill_slices(const hl_view *view, stretches *all)
{
    const hl_sample_times *times = &view->profile->times;
    int64_t first = INT64_MAX;
    int64_t last = 0;
    for (size_t i = 0; i < times->len; i++) {
        first = HL_MIN(first, since_origin(times, i));
        last = HL_MAX(last, since_origin(times, i));
    }
    int64_t length = slice_length(last - first, times->tick_ns);
    first -= first % length;
    for (int64_t from = first; from <= last; from += length)
        all->at[all->len++] = (stretch){from, from + length};

    HL_AUTOFREE uint32_t *classes = hl_alloc_ids(view->functions.len);
    HL_AUTOFREE hl_ranking hottest = hl_rank(view, &(hl_ranking_options){.most = OTHER});
    for (uint32_t i = 0; i < hottest.len; i++)
        classes[all->functions[i] = hottest.at[i].function] = i;
    for (size_t i = 0; i < times->len; i++) {
        const hl_sample_time *time = &times->at[i];
        uint32_t row = hl_view_row_of(view, time->row);
        if (row == HL_NONE)
            continue;
        uint32_t function = view->tree.nodes.at[view->rows.at[row].stack].frame;
        stretch *slice = &all->at[(since_origin(times, i) - first) / length];
        slice->counts[function == HL_NONE ? OTHER : HL_MIN(classes[function], OTHER)] +=
            time->samples;
        slice->all += time->samples;
        all->all += time->samples;
    }
}

static size_t leader_of(const stretch *one)
{
    size_t leader = 0;
    for (size_t i = 1; i < OTHER; i++)
        leader = one->counts[i] > one->counts[leader] ? i : leader;
    return leader;
}

/* Ward's cost of joining the two, or infinity if they are distinct phases. */
static double cost_of_joining(const stretch *a, const stretch *b, double fewest)
{
    if (a->all == 0 || b->all == 0)
        return 0;
    double squares = 0;
    double common = 0;
    double chi_square = 0;
    double classes = 0;
    for (size_t i = 0; i < CLASSES; i++) {
        double both = a->counts[i] + b->counts[i];
        double gap = a->counts[i] / a->all - b->counts[i] / b->all;
        squares += gap * gap;
        common += fmin(a->counts[i] / a->all, b->counts[i] / b->all);
        chi_square += both > 0 ? gap * gap * a->all * b->all / both : 0;
        classes += both > 0;
    }
    /* By chance, χ² is this large less than once in a million times, for any number of classes. */
    bool is_significant = chi_square > 25 + 2.5 * classes;
    if (is_significant && common < 0.5 && fmin(a->all, b->all) >= fewest &&
        leader_of(a) != leader_of(b))
        return INFINITY;
    return squares * a->all * b->all / (a->all + b->all);
}

static bool join_most_alike(stretches *all)
{
    const double least_share = 0.05;
    double least = INFINITY;
    stretch *best = NULL;
    for (size_t i = 0; i + 1 < all->len; i++) {
        double cost = cost_of_joining(&all->at[i], &all->at[i + 1], least_share * all->all);
        if (cost < least) {
            least = cost;
            best = &all->at[i];
        }
    }
    if (!best)
        return false;
    for (size_t i = 0; i < CLASSES; i++)
        best->counts[i] += best[1].counts[i];
    best->all += best[1].all;
    best->to_ns = best[1].to_ns;
    all->len--;
    memmove(best + 1, best + 2, (size_t)(all->at + all->len - best - 1) * sizeof *best);
    return true;
}

static bool is_of_waits(const hl_view *view)
{
    HL_EACH (const hl_metric, metric, view->profile->metrics)
        if (metric->is_wait &&
            hl_str_eq(hl_profile_text(view->profile, metric->name), view->metric))
            return true;
    return false;
}

hl_profile_phases hl_find_phases(const hl_view *view)
{
    hl_profile_phases phases = {0};
    /* Waits differ too much in length for their number to say where the time went. */
    if (!view->profile->times.len || is_of_waits(view))
        return phases;
    HL_AUTOFREE stretches *all = HL_NEW(stretches, 1);
    fill_slices(view, all);
    while (join_most_alike(all))
        continue;
    for (size_t i = 0; all->len > 1 && all->len <= HL_MOST_PHASES && i < all->len; i++) {
        const stretch *one = &all->at[i];
        size_t leader = leader_of(one);
        phases.at[phases.len++] =
            (hl_profile_phase){one->from_ns, one->to_ns, (uint64_t)one->all,
                               one->counts[leader] > 0 ? all->functions[leader] : HL_NONE,
                               (uint64_t)one->counts[leader]};
    }
    return phases;
}
