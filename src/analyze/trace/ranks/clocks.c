/* The ranks leave a collective at about the same moment, so the median difference between their
 * ends is that of their clocks. Ranks that share no collective are set through those that do. */
#include <math.h>

#include "analyze/trace/ranks/steps.h"
#include "stats/quantile.h"

/* Setting clocks by ends is about this exact, when the collectives run on busy processors. */
enum { LEEWAY_NS = 1000000 };

typedef struct {
    HL_VEC(int64_t) gaps; /* From its ends to those of a rank whose clock is set. */
    bool contradicted;    /* Unmoved, it leaves a collective before another enters. */
} evidence;

static bool is_rooted(const hl_ranks *ranks, const hl_collective *collective)
{
    return ranks->series.at[ranks->parts.at[collective->first].series].rooted;
}

static void weigh_collective(const hl_ranks *ranks, const hl_collective *collective, evidence *all)
{
    const hl_rank_part *parts = &ranks->parts.at[collective->first];
    const hl_rank_part *set = parts;
    while (set < parts + collective->count && ranks->all.at[set->rank].island == HL_NONE)
        set++;
    if (set == parts + collective->count)
        return;
    int64_t shift = ranks->all.at[set->rank].shift;
    for (const hl_rank_part *part = parts; part < parts + collective->count; part++) {
        if (ranks->all.at[part->rank].island != HL_NONE)
            continue;
        HL_PUSH(all[part->rank].gaps, set->end + shift - part->end);
        all[part->rank].contradicted |=
            part->end < set->start + shift || set->end + shift < part->start;
    }
}

/* Ends differ a little on one host too, and that is no reason to touch a clock. */
static int64_t shift_from(evidence *seen)
{
    size_t count = seen->gaps.len;
    int64_t median = hl_percentile(seen->gaps.at, count, 500);
    for (size_t i = 0; i < count; i++)
        seen->gaps.at[i] = llabs(seen->gaps.at[i] / 2 - median / 2);
    double scatter = 2 * (double)hl_percentile(seen->gaps.at, count, 750);
    bool stands_out = count > 2 && fabs((double)median) > 3 * scatter;
    return seen->contradicted || stands_out ? median : 0;
}

static bool can_move(const hl_ranks *ranks, const hl_rank_figures *rank, int64_t shift)
{
    for (size_t t = 0; t < rank->tracks.len && shift; t++) {
        const hl_track *track = &ranks->trace->tracks.at[rank->tracks.at[t]];
        for (size_t i = 0; i < track->spans.len; i++)
            if (llabs(hl_span_end(&track->spans.at[i]) + shift) > HL_TIME_LIMIT)
                return false;
    }
    return true;
}

/* Sets the ranks that share a collective with one that is set, and counts them. */
static size_t widen_island(hl_ranks *ranks, uint32_t island, evidence *all)
{
    for (size_t i = 0; i < ranks->matched.len; i++)
        if (!is_rooted(ranks, &ranks->matched.at[i]))
            weigh_collective(ranks, &ranks->matched.at[i], all);
    size_t added = 0;
    for (size_t i = 0; i < ranks->all.len; i++) {
        hl_rank_figures *rank = &ranks->all.at[i];
        if (all[i].gaps.len == 0)
            continue;
        int64_t shift = shift_from(&all[i]);
        rank->shift = can_move(ranks, rank, shift) ? shift : 0;
        rank->island = island;
        free(all[i].gaps.at);
        all[i] = (evidence){0};
        added++;
    }
    return added;
}

static void find_islands(hl_ranks *ranks)
{
    HL_AUTOFREE evidence *all = HL_NEW(evidence, ranks->all.len);
    HL_AUTOFREE bool *has_parts = HL_NEW(bool, ranks->all.len);
    for (size_t i = 0; i < ranks->matched.len; i++)
        for (size_t k = 0; k < ranks->matched.at[i].count; k++)
            has_parts[ranks->parts.at[ranks->matched.at[i].first + k].rank] |=
                !is_rooted(ranks, &ranks->matched.at[i]);
    for (uint32_t i = 0; i < ranks->all.len; i++) {
        if (!has_parts[i] || ranks->all.at[i].island != HL_NONE)
            continue;
        ranks->all.at[i].island = i;
        while (widen_island(ranks, i, all))
            continue;
    }
}

/* Moves its parts onto the common clock, and says whether they can be those of one collective. */
static bool settle(hl_ranks *ranks, const hl_collective *collective)
{
    hl_rank_part *parts = &ranks->parts.at[collective->first];
    uint32_t island = ranks->all.at[parts->rank].island;
    hl_window shared = HL_ALL_TIME;
    bool on_one_clock = island != HL_NONE;
    for (hl_rank_part *part = parts; part < parts + collective->count; part++) {
        const hl_rank_figures *rank = &ranks->all.at[part->rank];
        part->start += rank->shift;
        part->end += rank->shift;
        shared = (hl_window){HL_MAX(shared.from, part->start), HL_MIN(shared.to, part->end)};
        on_one_clock &= rank->island == island;
    }
    return on_one_clock && (is_rooted(ranks, collective) || shared.from - LEEWAY_NS <= shared.to);
}

void hl_ranks_set_clocks(hl_ranks *ranks)
{
    find_islands(ranks);
    size_t kept = 0;
    size_t possible = 0;
    size_t impossible = 0;
    for (size_t i = 0; i < ranks->matched.len; i++) {
        hl_collective collective = ranks->matched.at[i];
        bool fits = settle(ranks, &collective);
        *(fits ? &possible : &impossible) += !is_rooted(ranks, &collective);
        if (fits)
            ranks->matched.at[kept++] = collective;
        else
            ranks->unmatched_parts += collective.count;
    }
    ranks->matched.len = kept;
    if (possible > impossible)
        return;
    for (size_t i = 0; i < kept; i++)
        ranks->unmatched_parts += ranks->matched.at[i].count;
    ranks->matched.len = 0;
    for (size_t i = 0; i < ranks->all.len; i++) {
        ranks->all.at[i].shift = 0;
        ranks->all.at[i].island = HL_NONE;
    }
}
