#include "read/stacks/calls/invocations.h"

#include "model/profile/arcs.h"

/* These take 48 bytes each. */
enum { MOST_OUTER = 1 << 24 };

void hl_invocations_add(hl_invocations *all, uint32_t function, uint32_t name, uint32_t callee,
                        const hl_fixed *costs, size_t count)
{
    all->is_unusable |= count > HL_INVOCATION_EVENTS;
    if (all->is_unusable)
        return;
    all->is_open = true;
    all->function = function;
    all->name = name;
    for (size_t i = 0; i < count; i++)
        all->cost.of[i] = hl_saturating_add(all->cost.of[i], costs[i]);
    if (callee != HL_NONE)
        HL_PUSH(all->callees, callee);
}

/* Returns the first record inside the open one, or HL_NONE if its callees are not where they
 * belong. */
static uint32_t claim_callees(hl_invocations *all)
{
    size_t count = all->callees.len;
    if (count == 0)
        return all->records;
    if (count > all->unclaimed_names.len)
        return HL_NONE;
    size_t first = all->unclaimed_starts.len = all->unclaimed_names.len -= count;
    return memcmp(all->unclaimed_names.at + first, all->callees.at, count * sizeof(uint32_t))
               ? HL_NONE
               : all->unclaimed_starts.at[first];
}

static void add_to_total(hl_invocations *all, const hl_invocation_cost *cost, int sign)
{
    while (all->totals.len <= all->function)
        HL_PUSH(all->totals, (hl_invocation_cost){0});
    hl_fixed *total = all->totals.at[all->function].of;
    for (size_t i = 0; i < HL_INVOCATION_EVENTS; i++)
        total[i] = hl_saturating_add(total[i], sign * cost->of[i]);
}

void hl_invocations_end_record(hl_invocations *all)
{
    if (!all->is_open || all->is_unusable)
        return;
    uint32_t start = claim_callees(all);
    all->is_unusable = start == HL_NONE || all->outer.len >= MOST_OUTER;
    uint32_t *latest = hl_id_at(&all->latest, all->function);
    for (; *latest != HL_NONE && all->outer.at[*latest].record >= start;
         *latest = all->outer.at[*latest].earlier) {
        add_to_total(all, &all->outer.at[*latest].cost, -1);
        HL_PUSH(all->spare, *latest);
    }
    add_to_total(all, &all->cost, 1);
    if (all->spare.len == 0) {
        HL_PUSH(all->spare, (uint32_t)all->outer.len);
        HL_PUSH(all->outer, (hl_outer_invocation){0});
    }
    uint32_t place = all->spare.at[--all->spare.len];
    all->outer.at[place] = (hl_outer_invocation){all->cost, all->records++, *latest};
    *latest = place;
    HL_PUSH(all->unclaimed_names, all->name);
    HL_PUSH(all->unclaimed_starts, start);
    all->is_open = false;
    all->cost = (hl_invocation_cost){0};
    all->callees.len = 0;
}

void hl_invocations_free(hl_invocations *all)
{
    free(all->totals.at);
    free(all->callees.at);
    free(all->unclaimed_names.at);
    free(all->unclaimed_starts.at);
    free(all->outer.at);
    free(all->latest.at);
    free(all->spare.at);
    *all = (hl_invocations){0};
}
