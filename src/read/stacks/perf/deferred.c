#include "read/stacks/perf/deferred.h"

void hl_perf_defer(hl_perf_thread *thread, const hl_perf_record *sample, hl_row row)
{
    bool in_user = (sample->header.misc & HL_PERF_MODE_MASK) == HL_PERF_IN_USER;
    HL_PUSH(thread->deferred, (hl_perf_deferred_row){row, sample->sample.cookie, in_user});
}

/* The stack that has the frames of `inner` on top of those of `outer`. */
static uint32_t joined(hl_tree *tree, uint32_t outer, uint32_t inner, hl_ids *sites)
{
    for (sites->len = 0; inner != HL_ROOT; inner = tree->nodes.at[inner].parent)
        HL_PUSH(*sites, tree->nodes.at[inner].frame);
    while (sites->len)
        outer = hl_tree_child(tree, outer, sites->at[--sites->len]);
    return outer;
}

void hl_perf_settle_deferred(hl_perf_replay *replay, hl_perf_thread *thread,
                             const hl_perf_record *stack)
{
    if (thread->deferred.len == 0)
        return;
    hl_perf_stacks *stacks = &replay->stacks;
    uint32_t user =
        stack ? hl_perf_stack_of(stacks, &replay->code, thread->process, stack) : HL_ROOT;
    hl_ids sites = {0};
    for (size_t i = 0; i < thread->deferred.len; i++) {
        hl_perf_deferred_row held = thread->deferred.at[i];
        if (!stack || held.cookie != stack->sample.cookie)
            replay->orphaned_rows++;
        else if (user != HL_ROOT)
            held.row.stack =
                held.in_user ? user : joined(&stacks->tree, user, held.row.stack, &sites);
        hl_perf_rows_add(&replay->rows, held.row);
    }
    thread->deferred.len = 0;
    free(sites.at);
}
