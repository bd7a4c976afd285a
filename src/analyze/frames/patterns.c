#include "analyze/frames/patterns.h"

#include "stats/series.h"

/* Idle gaps give a frame's time a long tail even in a steady run, so its limit lies far out. The
 * sum of its work has no such tail, and gives away the hitches that the gaps would hide. */
enum { TIME_DEVIATIONS = 6, WORK_DEVIATIONS = 5 };

/* What one group, or idle time, took in each frame of a neighbourhood. */
typedef struct {
    uint32_t group;
    double us[HL_NEIGHBOURHOOD];
} suspect;

typedef struct {
    const hl_frames *frames;
    uint32_t *suspect_of; /* By group. */
    HL_VEC(suspect) suspects;
} inquiry;

static void add_cause(hl_hitch *hitch, hl_hitch_cause cause)
{
    if (cause.excess_us < hitch->excess_us / 20)
        return;
    size_t at = hitch->cause_count;
    hitch->cause_count += at < HL_MOST_CAUSES;
    for (; at && hitch->causes[at - 1].excess_us < cause.excess_us; at--)
        if (at < HL_MOST_CAUSES)
            hitch->causes[at] = hitch->causes[at - 1];
    if (at < HL_MOST_CAUSES)
        hitch->causes[at] = cause;
}

/* Only a group that the hitch has can be its cause. */
static void name_suspects(inquiry *work, const hl_trace_frame *frame)
{
    work->suspects.len = 0;
    HL_PUSH(work->suspects, (suspect){HL_NONE});
    for (size_t i = 0; i < frame->member_count; i++) {
        uint32_t group = frame->members[i].group;
        if (group != HL_NONE && work->suspect_of[group] == HL_NONE) {
            work->suspect_of[group] = (uint32_t)work->suspects.len;
            HL_PUSH(work->suspects, (suspect){group});
        }
    }
}

static void find_causes(inquiry *work, size_t first, size_t count, hl_hitch *hitch)
{
    const hl_trace_frame *all = work->frames->all.at;
    name_suspects(work, &all[hitch->frame]);
    for (size_t k = 0; k < count; k++) {
        const hl_trace_frame *frame = &all[first + k];
        work->suspects.at[0].us[k] = frame->idle_us;
        for (size_t i = 0; i < frame->member_count; i++) {
            const hl_frame_member *member = &frame->members[i];
            if (member->group != HL_NONE && work->suspect_of[member->group] != HL_NONE)
                work->suspects.at[work->suspect_of[member->group]].us[k] += member->us;
        }
    }
    for (size_t i = 0; i < work->suspects.len; i++) {
        suspect *one = &work->suspects.at[i];
        double own = one->us[hitch->frame - first];
        if (own >= hitch->excess_us / 20)
            add_cause(hitch, (hl_hitch_cause){one->group, own - hl_median(one->us, count)});
        if (one->group != HL_NONE)
            work->suspect_of[one->group] = HL_NONE;
    }
}

/* One figure of a run of frames, and what counts as a spike in it. */
typedef struct {
    const double *values;
    size_t count;
    double *typical;
    hl_spike_rule rule;
} series;

static series series_of(const double *values, size_t count, double deviations)
{
    series out = {values, count, HL_NEW(double, count)};
    hl_running_median(values, count, out.typical);
    out.rule = hl_spike_rule_for(values, out.typical, count, deviations);
    return out;
}

static bool is_hitch(const series *time, const series *work, size_t at)
{
    if (time->values[at] > time->typical[at] * time->rule.limit)
        return true;
    return time->values[at] > time->typical[at] * (1 + HL_LEAST_SPIKE) && work->typical[at] > 0 &&
           work->values[at] > work->typical[at] * work->rule.limit &&
           work->values[at] >
               hl_higher_side(work->values, work->count, at) * (1 + work->rule.limit) / 2;
}

/* `time` is that of the frames after the warm-up. */
static void find_hitches(const hl_frames *frames, const series *time, hl_frame_patterns *out)
{
    size_t skipped = out->steady.first;
    double *sums = HL_NEW(double, time->count);
    for (size_t i = 0; i < time->count && frames->kind != HL_FRAMES_OF_PRESENTS; i++)
        sums[i] = frames->all.at[skipped + i].sum_us;
    series work = series_of(sums, time->count, WORK_DEVIATIONS);
    out->time_limit = time->rule.limit;
    out->work_limit = work.rule.limit;
    inquiry causes = {frames, hl_alloc_ids(hl_strings_count(&frames->groups.names))};
    for (size_t i = 0; i < time->count; i++) {
        if (!frames->all.at[skipped + i].selected || !is_hitch(time, &work, i))
            continue;
        hl_hitch hitch = {(uint32_t)(skipped + i), time->typical[i],
                          time->values[i] - time->typical[i]};
        find_causes(&causes, skipped + hl_neighbourhood_of(i, time->count),
                    HL_MIN(time->count, (size_t)HL_NEIGHBOURHOOD), &hitch);
        HL_PUSH(out->hitches, hitch);
    }
    free(causes.suspect_of);
    free(causes.suspects.at);
    free(work.typical);
    free(sums);
}

static hl_frame_stretch stretch_of(const double *times, size_t from, size_t to)
{
    hl_frame_stretch stretch = {from};
    if (to > from)
        stretch.times = hl_frame_distribution_of(times + from, to - from, 0);
    return stretch;
}

hl_frame_patterns hl_frame_patterns_of(const hl_frames *frames)
{
    size_t count = frames->all.len;
    double *times = hl_frames_times(frames, false);
    series time = series_of(times, count, TIME_DEVIATIONS);
    size_t warm = hl_warm_up_length(times, count, time.rule);
    if (warm) {
        free(time.typical);
        time = series_of(times + warm, count - warm, TIME_DEVIATIONS);
    }
    hl_drift drift = hl_drift_of(time.values, time.count);
    hl_frame_patterns out = {
        .warm_up = stretch_of(times, 0, warm),
        .steady = stretch_of(times, warm, warm + drift.from),
        .drift = stretch_of(times, warm + drift.from, count),
        .drift_change = drift.change,
    };
    find_hitches(frames, &time, &out);
    free(time.typical);
    free(times);
    return out;
}
