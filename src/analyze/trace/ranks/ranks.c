#include "analyze/trace/ranks/ranks.h"

#include <inttypes.h>

#include "analyze/trace/ranks/steps.h"
#include "model/trace/merge.h"

static hl_ranks match_ranks(const hl_trace *trace)
{
    hl_ranks ranks = {trace, .repeated_rank = HL_NONE, .straggler = HL_NONE};
    hl_ranks_gather(&ranks);
    hl_ranks_match(&ranks);
    hl_ranks_set_clocks(&ranks);
    return ranks;
}

hl_ranks hl_measure_ranks(const hl_trace *trace, const hl_span_scope *scope)
{
    hl_ranks ranks = match_ranks(trace);
    hl_ranks_measure_waits(&ranks, &scope->window);
    if (ranks.matched.len)
        hl_ranks_judge(&ranks);
    if (ranks.straggler != HL_NONE)
        hl_ranks_find_excess(&ranks, scope->view);
    return ranks;
}

void hl_ranks_free(hl_ranks *ranks)
{
    for (size_t i = 0; i < ranks->all.len; i++) {
        free(ranks->all.at[i].tracks.at);
        free(ranks->all.at[i].steps.at);
        free(ranks->all.at[i].waits.at);
    }
    hl_strings_free(&ranks->names);
    free(ranks->all.at);
    free(ranks->series.at);
    free(ranks->parts.at);
    free(ranks->matched.at);
    free(ranks->excess.at);
}

static void move_ranks(hl_trace *trace, const hl_ranks *ranks)
{
    HL_AUTO(hl_map) indexes = {0};
    for (size_t i = 0; i < ranks->all.len; i++)
        hl_map_intern(&indexes, ranks->all.at[i].number, 0, i);
    HL_AUTOFREE int64_t *shifts = HL_NEW(int64_t, trace->processes.len);
    for (size_t i = 0; i < trace->processes.len; i++) {
        uint32_t index = hl_map_get(&indexes, trace->processes.at[i].rank, 0);
        shifts[i] = index == HL_NONE ? 0 : ranks->all.at[index].shift;
    }
    hl_trace_shift_processes(trace, shifts);
}

static void tell_of_move(const hl_ranks *ranks, const hl_rank_figures *farthest, size_t moved,
                         const hl_observer *observer)
{
    HL_AUTO(hl_buf) amount = {0};
    hl_format_duration(&amount, (double)llabs(farthest->shift));
    if (moved > 1)
        hl_buf_printf(&amount, ", the most of %zu ranks that were moved", moved);
    hl_notify(observer, HL_NOTICE_CHOICE,
              "clocks differ, by the ends of %zu collectives: rank %" PRIu32
              " was moved %s against rank %" PRIu32 " by %s",
              ranks->matched.len, farthest->number, farthest->shift > 0 ? "later" : "earlier",
              ranks->all.at[farthest->island].number, hl_buf_cstr(&amount));
}

void hl_align_ranks(hl_trace *trace, const hl_observer *observer)
{
    HL_AUTO(hl_ranks) ranks = match_ranks(trace);
    const hl_rank_figures *farthest = ranks.all.at;
    size_t moved = 0;
    size_t unset = 0;
    for (size_t i = 0; i < ranks.all.len; i++) {
        const hl_rank_figures *rank = &ranks.all.at[i];
        moved += rank->shift != 0;
        unset += i && rank->island != 0;
        farthest = llabs(rank->shift) > llabs(farthest->shift) ? rank : farthest;
    }
    if (moved) {
        move_ranks(trace, &ranks);
        tell_of_move(&ranks, farthest, moved, observer);
    }
    if (unset)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "ranks that no matching collectives link with rank %" PRIu32
                  ", so that their clocks are not checked against its: %zu",
                  ranks.all.at->number, unset);
}
