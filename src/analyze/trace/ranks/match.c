/* Every rank of a group asks for the same collectives in the same order, so the Nth of a series in
 * a step is the same one on all of them. This needs no common clock. */
#include <math.h>

#include "analyze/trace/ranks/steps.h"
#include "base/sort.h"
#include "stats/series.h"

enum { LONGEST_LAG = 64, FEWEST_PAIRS = 6, MOST_PAIRS = 128 };

static inline bool was_issued_before(const hl_rank_part *a, const hl_rank_part *b)
{
    if (a->series != b->series || a->rank != b->rank)
        return hl_pair(a->series, a->rank) < hl_pair(b->series, b->rank);
    if (a->step != b->step)
        return a->step < b->step;
    return a->issued != b->issued ? a->issued < b->issued : a->start < b->start;
}

HL_DEFINE_SORT(sort_as_issued, hl_rank_part, was_issued_before(a, b))

static inline bool is_in_earlier_collective(const hl_rank_part *a, const hl_rank_part *b)
{
    if (a->series != b->series)
        return a->series < b->series;
    return a->step_number != b->step_number ? a->step_number < b->step_number
                                            : a->ordinal < b->ordinal;
}

HL_DEFINE_SORT(sort_by_collective, hl_rank_part, is_in_earlier_collective(a, b))

typedef struct {
    hl_rank_part *at;
    int64_t len;
} run;

/* How unevenly the ends differ, if part N of `own` is part N + lag of `first`. */
static double misfit(run first, run own, int64_t lag)
{
    int64_t from = HL_MAX(-lag, 0);
    int64_t pairs = HL_MIN(own.len, first.len - lag) - from;
    if (pairs < FEWEST_PAIRS || pairs < HL_MIN(own.len, first.len) / 2)
        return INFINITY;
    size_t count = (size_t)HL_MIN(pairs, MOST_PAIRS);
    double gaps[MOST_PAIRS];
    for (size_t i = 0; i < count; i++)
        gaps[i] = (double)(first.at[from + lag + (int64_t)i].end - own.at[from + (int64_t)i].end);
    double median = hl_median(gaps, count);
    double sum = HL_SUM(double, i, count, fabs(gaps[i] - median));
    return sum / (double)count;
}

/* Without steps, the recordings may have begun some collectives apart. The uneven rhythm of the
 * ends, which all ranks share, shows by how many. */
static int64_t find_lag(run first, run own)
{
    int64_t best = 0;
    double least = misfit(first, own, 0) / 3;
    for (int64_t i = 2; i <= 2 * LONGEST_LAG + 1 && least > 0; i++) {
        int64_t lag = i % 2 ? -(i / 2) : i / 2;
        double found = misfit(first, own, lag);
        if (found < least) {
            least = found;
            best = lag;
        }
    }
    return best;
}

static void number_run(const hl_ranks *ranks, run own, int64_t lag)
{
    for (int64_t i = 0; i < own.len; i++) {
        hl_rank_part *part = &own.at[i];
        part->ordinal = i && part[-1].step == part->step ? part[-1].ordinal + 1 : lag;
        if (ranks->by_step)
            part->step_number = ranks->all.at[part->rank].steps.at[part->step].number;
    }
}

static void number_parts(hl_ranks *ranks)
{
    hl_rank_part *parts = ranks->parts.at;
    sort_as_issued(parts, ranks->parts.len);
    run first = {0};
    for (size_t at = 0, end = 0; at < ranks->parts.len; at = end) {
        while (end < ranks->parts.len && parts[end].series == parts[at].series &&
               parts[end].rank == parts[at].rank)
            end++;
        run own = {parts + at, (int64_t)(end - at)};
        if (ranks->series.at[own.at->series].ranks++ == 0)
            first = own;
        number_run(ranks, own, ranks->by_step ? 0 : find_lag(first, own));
    }
}

/* The parts from `at` to `end` are those of one series in one step. If a rank has lost one there,
 * nothing says which, so the whole step goes. */
static void match_step(hl_ranks *ranks, size_t at, size_t end)
{
    const hl_rank_part *parts = ranks->parts.at;
    uint32_t members = ranks->series.at[parts[at].series].ranks;
    if (members < 2 ||
        (ranks->by_step && end - at != (size_t)(parts[end - 1].ordinal + 1) * members))
        return;
    for (size_t next = at; at < end; at = next) {
        while (next < end && parts[next].ordinal == parts[at].ordinal)
            next++;
        if (next - at == members) {
            HL_PUSH(ranks->matched, (hl_collective){(uint32_t)at, members});
            ranks->unmatched_parts -= members;
        }
    }
}

void hl_ranks_match(hl_ranks *ranks)
{
    ranks->unmatched_parts = ranks->parts.len;
    if (ranks->repeated_rank != HL_NONE)
        return;
    hl_rank_part *parts = ranks->parts.at;
    size_t kept = 0;
    for (size_t i = 0; i < ranks->parts.len; i++) {
        if (!ranks->by_step)
            parts[i].step = HL_NONE;
        if (!ranks->by_step || parts[i].step != HL_NONE)
            parts[kept++] = parts[i];
    }
    ranks->parts.len = kept;
    number_parts(ranks);
    sort_by_collective(parts, kept);
    for (size_t at = 0, end = 0; at < kept; at = end) {
        while (end < kept && parts[end].series == parts[at].series &&
               parts[end].step_number == parts[at].step_number)
            end++;
        match_step(ranks, at, end);
    }
}
