/* Decides who straggles, from a table of each rank's waiting in each step. A rank that is held up
 * by a straggler in one group comes late to the next, but it has waited too, and so is not named.
 */
#include <math.h>

#include "analyze/trace/ranks/steps.h"
#include "stats/series.h"
#include "stats/student.h"

typedef struct {
    hl_ranks *ranks;
    hl_ids members;
    double *waits;  /* A row of steps for each member. */
    double *sorted; /* Room for one value from each member. */
} island;

static hl_rank_figures *member(const island *group, size_t index)
{
    return &group->ranks->all.at[group->members.at[index]];
}

/* Of the sorted values less one that equals `own`. */
static double median_of_others(const double *sorted, size_t count, double own)
{
    size_t low = (count - 2) / 2;
    size_t high = (count - 1) / 2;
    return (sorted[low + (sorted[low] >= own)] + sorted[high + (sorted[high] >= own)]) / 2;
}

static void set_leads(island *group)
{
    size_t count = group->members.len;
    for (size_t i = 0; i < count; i++)
        group->sorted[i] = (double)member(group, i)->waited;
    hl_sort_reals(group->sorted, count);
    for (size_t i = 0; i < count; i++) {
        double own = (double)member(group, i)->waited;
        member(group, i)->lead = median_of_others(group->sorted, count, own) - own;
    }
}

static void count_late_steps(island *group)
{
    size_t count = group->members.len;
    size_t steps = group->ranks->steps;
    double margin = HL_LEAST_STRAGGLE / 2 * group->ranks->duration / (double)steps;
    for (size_t step = 0; step < steps; step++) {
        for (size_t i = 0; i < count; i++)
            group->sorted[i] = group->waits[i * steps + step];
        hl_sort_reals(group->sorted, count);
        for (size_t i = 0; i < count; i++) {
            double own = group->waits[i * steps + step];
            member(group, i)->late_steps +=
                median_of_others(group->sorted, count, own) - own > margin;
        }
    }
}

/* The lead that chance gives some rank in 5% of jobs. The noise is what remains of the table once
 * each rank's and each step's mean is taken out. */
static double lead_by_chance(const island *group)
{
    double count = (double)group->members.len;
    size_t steps = group->ranks->steps;
    double grand_mean = HL_SUM(double, i, group->members.len,
                               (double)member(group, i)->waited / (count * (double)steps));
    double squares = 0;
    for (size_t step = 0; step < steps; step++) {
        double step_mean =
            HL_SUM(double, i, group->members.len, group->waits[i * steps + step] / count);
        for (size_t i = 0; i < group->members.len; i++) {
            double rank_mean = (double)member(group, i)->waited / (double)steps;
            double rest = group->waits[i * steps + step] - rank_mean - step_mean + grand_mean;
            squares += rest * rest;
        }
    }
    double dof = (count - 1) * (double)(steps - 1);
    double error = sqrt(squares / dof * (double)steps * count / (count - 1));
    return error * hl_student_critical(2 * 0.05 / count, dof);
}

static void name_stragglers(island *group)
{
    hl_ranks *ranks = group->ranks;
    double least = HL_LEAST_STRAGGLE * ranks->duration;
    double chance = ranks->steps >= HL_FEWEST_STEPS_TO_CONFIRM ? lead_by_chance(group) : 0;
    for (size_t i = 0; i < group->members.len; i++) {
        hl_rank_figures *rank = member(group, i);
        /* A scheduler's delays come in bursts, which `chance` understates. So a rank that is on
         * time in most steps must be behind by the margin even with chance taken off. */
        bool is_steady = 2 * rank->late_steps > ranks->steps;
        double needed = is_steady ? HL_MAX(least, chance) : least + chance;
        rank->straggles = rank->lead > 0 && rank->lead >= needed &&
                          rank->caused >= rank->lead / 4 &&
                          rank->late_steps >= HL_MIN(ranks->steps, 2);
        if (rank->straggles &&
            (ranks->straggler == HL_NONE || rank->lead > ranks->all.at[ranks->straggler].lead))
            ranks->straggler = group->members.at[i];
    }
}

static void judge_island(hl_ranks *ranks, uint32_t first)
{
    island group = {ranks};
    for (uint32_t i = first; i < ranks->all.len; i++)
        if (ranks->all.at[i].island == first)
            HL_PUSH(group.members, i);
    if (group.members.len >= 2) {
        group.waits = HL_NEW(double, group.members.len * ranks->steps);
        group.sorted = HL_NEW(double, group.members.len);
        for (size_t i = 0; i < group.members.len; i++) {
            const hl_rank_figures *rank = member(&group, i);
            HL_EACH (const hl_wait, wait, rank->waits)
                group.waits[i * ranks->steps + ranks->matched.at[wait->collective].step] +=
                    (double)(wait->to - wait->from);
        }
        set_leads(&group);
        count_late_steps(&group);
        name_stragglers(&group);
    }
    free(group.waits);
    free(group.sorted);
    free(group.members.at);
}

void hl_ranks_judge(hl_ranks *ranks)
{
    for (uint32_t i = 0; i < ranks->all.len; i++)
        judge_island(ranks, i);
    uint32_t struck =
        ranks->straggler == HL_NONE ? HL_NONE : ranks->all.at[ranks->straggler].island;
    size_t others = 0;
    HL_EACH (const hl_rank_figures, rank, ranks->all) {
        if (rank->island == HL_NONE || rank->straggles ||
            (struck != HL_NONE && rank->island != struck))
            continue;
        ranks->others_wait += (double)rank->waited;
        others++;
    }
    ranks->others_wait /= (double)HL_MAX(others, 1);
}
