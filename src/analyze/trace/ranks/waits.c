/* A rank can be in several collectives at once, so its waiting is a union of stretches. */
#include "analyze/trace/ranks/steps.h"
#include "analyze/trace/track_activity.h"
#include "base/sort.h"

/* That stand in for steps, where the job marks none. */
enum { MOST_STRETCHES = 8 };

HL_DEFINE_SORT(sort_waits, hl_wait, a->from < b->from)

HL_DEFINE_SORT(sort_by_arrival, hl_rank_part, a->start < b->start)

typedef HL_VEC(hl_window) stretches;

typedef struct {
    stretches collectives, active;
} coverage;

static const hl_rank_part *last_to_come(const hl_ranks *ranks, const hl_collective *collective)
{
    return &ranks->parts.at[collective->first + collective->count - 1];
}

static int by_time(const void *context, uint32_t a, uint32_t b)
{
    const hl_ranks *ranks = context;
    return HL_COMPARE(last_to_come(ranks, &ranks->matched.at[a])->start,
                      last_to_come(ranks, &ranks->matched.at[b])->start);
}

static void keep_window(hl_ranks *ranks, const hl_window *window)
{
    size_t kept = 0;
    for (size_t i = 0; i < ranks->matched.len; i++) {
        hl_collective collective = ranks->matched.at[i];
        sort_by_arrival(&ranks->parts.at[collective.first], collective.count);
        int64_t complete = last_to_come(ranks, &collective)->start;
        if (hl_window_meets(window, complete, complete))
            ranks->matched.at[kept++] = collective;
    }
    ranks->matched.len = kept;
}

static void number_steps(hl_ranks *ranks)
{
    size_t count = ranks->matched.len;
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(count, by_time, ranks);
    HL_AUTO(hl_map) ids = {0};
    for (size_t i = 0; i < count; i++) {
        hl_collective *collective = &ranks->matched.at[order[i]];
        uint64_t number = ranks->by_step ? ranks->parts.at[collective->first].step_number
                                         : i * MOST_STRETCHES / count;
        collective->step = hl_map_intern(&ids, number, 0, ids.len);
    }
    ranks->steps = ids.len;
}

/* The last of the parts, which are by arrival, that starts by `time`. The first does. */
static const hl_rank_part *last_by(const hl_rank_part *parts, size_t count, int64_t time)
{
    return &parts[HL_COUNT_LEADING(i, count - 1, parts[i + 1].start <= time)];
}

static void add_collective(hl_ranks *ranks, uint32_t index, coverage *covered)
{
    const hl_collective *collective = &ranks->matched.at[index];
    const hl_rank_part *parts = &ranks->parts.at[collective->first];
    bool rooted = ranks->series.at[parts->series].rooted;
    for (const hl_rank_part *part = parts; part < parts + collective->count; part++) {
        hl_rank_figures *rank = &ranks->all.at[part->rank];
        const hl_rank_part *last =
            last_by(parts, collective->count, rooted ? part->end : INT64_MAX);
        HL_PUSH(rank->waits,
                (hl_wait){part->start, HL_MIN(last->start, part->end), index, last->rank});
        coverage *own = &covered[part->rank];
        HL_PUSH(own->collectives, (hl_window){part->start, part->end});
        HL_PUSH(own->active, (hl_window){part->start, part->end});
        if (ranks->by_step) {
            const hl_rank_step *step = &rank->steps.at[part->step];
            HL_PUSH(own->active, (hl_window){step->start + rank->shift, step->end + rank->shift});
        }
    }
}

/* Without steps, from when the last rank's recording begins: who is late before that may only have
 * been slow to start the profiler. */
static hl_window common_stretch(const hl_ranks *ranks)
{
    hl_window common = {INT64_MIN, INT64_MIN};
    HL_EACH (const hl_rank_figures, rank, ranks->all) {
        int64_t first = INT64_MAX;
        for (size_t t = 0; t < rank->tracks.len; t++)
            first = HL_MIN(first, ranks->trace->tracks.at[rank->tracks.at[t]].spans.at->start);
        if (rank->island != HL_NONE)
            common.from = HL_MAX(common.from, first + rank->shift);
    }
    for (size_t i = 0; i < ranks->matched.len; i++)
        common.to = HL_MAX(common.to, last_to_come(ranks, &ranks->matched.at[i])->end);
    return common;
}

static void settle_waits(hl_ranks *ranks, hl_rank_figures *rank)
{
    sort_waits(rank->waits.at, rank->waits.len);
    size_t kept = 0;
    int64_t covered_to = rank->window.from;
    for (size_t i = 0; i < rank->waits.len; i++) {
        hl_wait wait = rank->waits.at[i];
        wait.from = HL_MAX(wait.from, covered_to);
        wait.to = HL_MIN(wait.to, rank->window.to);
        if (wait.to <= wait.from)
            continue;
        covered_to = wait.to;
        rank->waits.at[kept++] = wait;
        rank->waited += wait.to - wait.from;
        ranks->all.at[wait.culprit].caused += (double)(wait.to - wait.from);
        if (wait.to - wait.from > ranks->longest_wait.to - ranks->longest_wait.from)
            ranks->longest_wait = wait;
    }
    rank->waits.len = kept;
}

static hl_window hull_within(const stretches *all, const hl_window *window)
{
    hl_window hull = HL_EMPTY_WINDOW;
    for (size_t i = 0; i < all->len; i++)
        hl_window_widen(&hull, all->at[i].from, all->at[i].to);
    return (hl_window){HL_MAX(hull.from, window->from), HL_MIN(hull.to, window->to)};
}

void hl_ranks_measure_waits(hl_ranks *ranks, const hl_window *window)
{
    keep_window(ranks, window);
    number_steps(ranks);
    HL_AUTOFREE coverage *covered = HL_NEW(coverage, ranks->all.len);
    for (uint32_t i = 0; i < ranks->matched.len; i++)
        add_collective(ranks, i, covered);
    hl_window common = common_stretch(ranks);
    size_t measured = 0;
    for (size_t i = 0; i < ranks->all.len; i++) {
        hl_rank_figures *rank = &ranks->all.at[i];
        coverage *own = &covered[i];
        if (own->collectives.len == 0) {
            rank->island = HL_NONE;
            continue;
        }
        if (!ranks->by_step) {
            own->active.len = 0;
            HL_PUSH(own->active, common);
        }
        rank->window = hull_within(&own->active, window);
        rank->active = hl_union_length(own->active.at, own->active.len, rank->window);
        rank->in_collectives =
            hl_union_length(own->collectives.at, own->collectives.len, rank->window);
        free(own->active.at);
        free(own->collectives.at);
        settle_waits(ranks, rank);
        ranks->duration += (double)rank->active;
        measured++;
    }
    ranks->duration /= (double)HL_MAX(measured, 1);
}
