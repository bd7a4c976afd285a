#include "analyze/diff/tally.h"

#include <math.h>

static const hl_tally_detail no_detail = {0, INFINITY, 0};

hl_tally hl_tally_new(const hl_comparison *comparison)
{
    return (hl_tally){comparison, HL_NEW(hl_tally_whole, comparison->count)};
}

void hl_tally_free(hl_tally *tally)
{
    free(tally->wholes);
    free(tally->last_cells.at);
    free(tally->cells.at);
    free(tally->details.at);
    *tally = (hl_tally){0};
}

static uint32_t last_cell(const hl_tally *tally, uint32_t id)
{
    return id < tally->last_cells.len ? tally->last_cells.at[id] : HL_NONE;
}

static hl_tally_part part_in(const hl_tally *tally, uint32_t index)
{
    const hl_tally_cell *cell = &tally->cells.at[index];
    hl_tally_detail detail = index < tally->details.len ? tally->details.at[index] : no_detail;
    return (hl_tally_part){{cell->weight, cell->variance, detail.dof},
                           detail.calls,
                           cell->weight * detail.share_apart};
}

static void set_cell(hl_tally *tally, uint32_t index, hl_tally_part part)
{
    tally->cells.at[index].weight = part.weight.value;
    tally->cells.at[index].variance = part.weight.variance;
    bool is_plain = part.calls == 0 && part.apart == 0 && isinf(part.weight.dof);
    if (is_plain && index >= tally->details.len)
        return;
    while (tally->details.len <= index)
        HL_PUSH(tally->details, no_detail);
    tally->details.at[index] =
        (hl_tally_detail){part.calls, (float)part.weight.dof,
                          part.apart > 0 ? (float)(part.apart / part.weight.value) : 0};
}

/* The parts of one capture draw on the same observations, so their degrees of freedom do not add
 * up. */
static hl_tally_part add_within_capture(hl_tally_part a, hl_tally_part b)
{
    hl_estimate weight = {a.weight.value + b.weight.value, a.weight.variance + b.weight.variance,
                          a.weight.variance > b.weight.variance ? a.weight.dof : b.weight.dof};
    return (hl_tally_part){weight, a.calls + b.calls, a.apart + b.apart};
}

void hl_tally_add(hl_tally *tally, size_t capture, uint32_t id, hl_tally_part part)
{
    uint32_t *last = hl_id_at(&tally->last_cells, id);
    if (*last != HL_NONE && tally->cells.at[*last].capture == capture) {
        part = add_within_capture(part_in(tally, *last), part);
    } else {
        HL_PUSH(tally->cells, (hl_tally_cell){.capture = (uint32_t)capture, .next = *last});
        *last = (uint32_t)tally->cells.len - 1;
    }
    set_cell(tally, *last, part);
}

hl_tally_part hl_tally_part_of(const hl_tally *tally, size_t capture, uint32_t id)
{
    uint32_t at = last_cell(tally, id);
    while (at != HL_NONE && tally->cells.at[at].capture > capture)
        at = tally->cells.at[at].next;
    bool has_it = at != HL_NONE && tally->cells.at[at].capture == capture;
    return has_it ? part_in(tally, at) : (hl_tally_part){0};
}

void hl_tally_add_up(hl_tally *tally)
{
    for (size_t i = 0; i < tally->comparison->count; i++)
        tally->wholes[i].total = (hl_tally_part){0};
    for (uint32_t i = 0; i < tally->cells.len; i++) {
        hl_tally_part *total = &tally->wholes[tally->cells.at[i].capture].total;
        hl_tally_part part = part_in(tally, i);
        total->weight = hl_estimate_add(total->weight, part.weight, 1);
        total->apart += part.apart;
    }
}

void hl_tally_normalise(hl_tally *tally)
{
    for (uint32_t i = 0; i < tally->cells.len; i++) {
        hl_estimate whole = tally->wholes[tally->cells.at[i].capture].total.weight;
        double scale = whole.value > 0 ? 1 / whole.value : 0;
        hl_tally_part part = part_in(tally, i);
        hl_estimate *weight = &part.weight;
        double share = weight->value * scale;
        double rest = fmax(whole.variance - weight->variance, 0);
        weight->value = share;
        weight->variance =
            (pow(1 - share, 2) * weight->variance + share * share * rest) * scale * scale;
        weight->dof = weight->dof > 0 ? weight->dof : whole.dof;
        part.apart *= scale;
        set_cell(tally, i, part);
    }
    for (size_t i = 0; i < tally->comparison->count; i++) {
        hl_tally_whole *whole = &tally->wholes[i];
        double all = whole->total.weight.value;
        *whole = (hl_tally_whole){{{1, 0, INFINITY}}, all > 0 ? whole->grain / all : 0};
    }
}

/* A capture's stacks, each with its callers, as ids. A caller's id is below its callees'. */
static void list_with_callers(const hl_tree *tree, uint32_t stack, uint32_t capture,
                              uint32_t *listed_for, hl_ids *list)
{
    size_t start = list->len;
    for (; stack != HL_NONE && listed_for[stack] != capture; stack = tree->nodes.at[stack].parent) {
        listed_for[stack] = capture;
        HL_PUSH(*list, stack);
    }
    if (list->len > start)
        hl_reverse_ids(list->at + start, list->len - start);
}

hl_tally hl_tally_with_callees(const hl_tally *stacks, const hl_tree *tree)
{
    hl_tally totals = hl_tally_new(stacks->comparison);
    uint32_t *owners = hl_alloc_ids(stacks->cells.len);
    for (uint32_t id = 0; id < hl_tally_size(stacks); id++)
        for (uint32_t at = last_cell(stacks, id); at != HL_NONE; at = stacks->cells.at[at].next)
            owners[at] = id;
    uint32_t *listed_for = hl_alloc_ids(tree->nodes.len);
    hl_ids list = {0};
    for (uint32_t capture = 0, at = 0; capture < stacks->comparison->count; capture++) {
        totals.wholes[capture] = stacks->wholes[capture];
        for (; at < stacks->cells.len && stacks->cells.at[at].capture == capture; at++) {
            hl_tally_part own = part_in(stacks, at);
            own.calls = 0;
            hl_tally_add(&totals, capture, owners[at], own);
            list_with_callers(tree, owners[at], capture, listed_for, &list);
        }
        while (list.len) {
            uint32_t id = list.at[--list.len];
            if (id != HL_ROOT)
                hl_tally_add(&totals, capture, tree->nodes.at[id].parent,
                             hl_tally_part_of(&totals, capture, id));
        }
    }
    free(list.at);
    free(listed_for);
    free(owners);
    return totals;
}

void hl_tally_means(const hl_tally *tally, uint32_t id, double means[HL_SIDES])
{
    means[HL_BASE] = means[HL_NEW_SIDE] = 0;
    for (uint32_t at = last_cell(tally, id); at != HL_NONE; at = tally->cells.at[at].next)
        means[hl_side_of(tally->comparison, tally->cells.at[at].capture)] +=
            tally->cells.at[at].weight;
    for (hl_side side = 0; side < HL_SIDES; side++)
        means[side] /= (double)tally->comparison->diff->captures[side];
}

/* What the captures of one side have of a part. */
typedef struct {
    hl_tally_part sum;
    hl_estimate mean; /* With the variance that their differences show. */
} gathering;

static void gather_part(const hl_tally *tally, uint32_t id, gathering sides[HL_SIDES])
{
    const hl_comparison *comparison = tally->comparison;
    double means[HL_SIDES];
    hl_tally_means(tally, id, means);
    double squares[HL_SIDES] = {0};
    double present[HL_SIDES] = {0};
    for (uint32_t at = last_cell(tally, id); at != HL_NONE; at = tally->cells.at[at].next) {
        hl_side side = hl_side_of(comparison, tally->cells.at[at].capture);
        sides[side].sum = add_within_capture(sides[side].sum, part_in(tally, at));
        squares[side] += pow(tally->cells.at[at].weight - means[side], 2);
        present[side]++;
    }
    for (hl_side side = 0; side < HL_SIDES; side++) {
        double count = (double)comparison->diff->captures[side];
        squares[side] += (count - present[side]) * means[side] * means[side];
        sides[side].mean =
            (hl_estimate){means[side], squares[side] / (count - 1) / count, count - 1};
    }
}

static void gather_total(const hl_tally *tally, gathering sides[HL_SIDES])
{
    const hl_comparison *comparison = tally->comparison;
    double *totals = HL_NEW(double, comparison->count);
    for (size_t i = 0; i < comparison->count; i++) {
        gathering *side = &sides[hl_side_of(comparison, i)];
        side->sum = add_within_capture(side->sum, tally->wholes[i].total);
        totals[i] = tally->wholes[i].total.weight.value;
    }
    sides[HL_BASE].mean = hl_geometric_mean_of(totals, comparison->base_count);
    sides[HL_NEW_SIDE].mean = hl_geometric_mean_of(totals + comparison->base_count,
                                                   comparison->count - comparison->base_count);
    free(totals);
}

/* Several captures show their noise themselves, but a few can agree by luck, so it is never taken
 * as less than what lies within each. */
hl_tally_pair hl_tally_pair_of(const hl_tally *tally, uint32_t id)
{
    enum { FEWEST_TO_AGREE = 4 };
    gathering sides[HL_SIDES] = {0};
    if (id == HL_NONE)
        gather_total(tally, sides);
    else
        gather_part(tally, id, sides);
    hl_tally_pair pair = {0};
    for (hl_side side = 0; side < HL_SIDES; side++) {
        double count = (double)tally->comparison->diff->captures[side];
        hl_tally_part sum = sides[side].sum;
        hl_estimate mean = sides[side].mean;
        pair.sides[side] = sum;
        if (count == 1)
            continue;
        double within = sum.weight.variance / count / count;
        if (mean.variance > within)
            pair.spread =
                hypot(pair.spread, sqrt((mean.variance - within) * count / 2) / mean.value);
        /* Sampling noise is known from theory, so captures that vary less leave less doubt. */
        if (mean.variance < within && isinf(sum.weight.dof) && count >= FEWEST_TO_AGREE)
            mean.dof *= within / mean.variance;
        mean.variance = fmax(mean.variance, within);
        pair.sides[side] = (hl_tally_part){mean, sum.calls / count, sum.apart / count};
    }
    return pair;
}

double hl_tally_weights(const hl_tally *tally, uint32_t id, double *weights)
{
    size_t count = tally->comparison->count;
    memset(weights, 0, count * sizeof *weights);
    double variance = 0;
    for (uint32_t at = last_cell(tally, id); at != HL_NONE; at = tally->cells.at[at].next) {
        weights[tally->cells.at[at].capture] = tally->cells.at[at].weight;
        variance += tally->cells.at[at].variance / (double)count;
    }
    return variance;
}
