/* Finds each rank's steps, and its parts in collectives. */
#include "analyze/trace/ranks/steps.h"
#include "base/hash.h"
#include "base/sort.h"
#include "model/trace/numbered_names.h"

typedef struct {
    hl_ranks *ranks;
    const hl_trace *trace;
    hl_map series_ids;
    hl_buf text;
    hl_gpu_launches launches;
} gatherer;

static int by_rank(const void *context, uint32_t a, uint32_t b)
{
    return HL_COMPARE(hl_track_process(context, a)->rank, hl_track_process(context, b)->rank);
}

static void list_ranks(hl_ranks *ranks)
{
    const hl_trace *trace = ranks->trace;
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(trace->tracks.len, by_rank, trace);
    for (size_t i = 0; i < trace->tracks.len; i++) {
        const hl_process *process = hl_track_process(trace, order[i]);
        if (process->rank == HL_NONE || trace->tracks.at[order[i]].spans.len == 0)
            continue;
        if (ranks->all.len == 0 || HL_LAST(ranks->all).number != process->rank)
            HL_PUSH(ranks->all, (hl_rank_figures){process->rank, process->input,
                                                  .moved = process->moved, .island = HL_NONE});
        hl_rank_figures *rank = &HL_LAST(ranks->all);
        HL_PUSH(rank->tracks, order[i]);
    }
    ranks->world_size = trace->world_size;
}

static void take_steps(gatherer *work, hl_rank_figures *rank, uint32_t index)
{
    const hl_track *track = &work->trace->tracks.at[index];
    HL_EACH (const hl_span, span, track->spans) {
        hl_rank_step step = {0, span->start, hl_span_end(span)};
        if ((span->flags & HL_SPAN_STATED_STEP) && !(span->flags & HL_SPAN_UNTIMED) &&
            hl_name_number(hl_trace_text(work->trace, span->name), &step.number))
            HL_PUSH(rank->steps, step);
    }
}

static int by_start(const void *a, const void *b)
{
    return HL_COMPARE(((const hl_rank_step *)a)->start, ((const hl_rank_step *)b)->start);
}

static void settle_steps(hl_ranks *ranks, hl_rank_figures *rank)
{
    if (rank->steps.len)
        qsort(rank->steps.at, rank->steps.len, sizeof *rank->steps.at, by_start);
    HL_AUTO(hl_map) seen = {0};
    for (size_t i = 0; i < rank->steps.len && ranks->repeated_rank == HL_NONE; i++)
        if (hl_map_intern(&seen, rank->steps.at[i].number, 0, i) != i)
            ranks->repeated_rank = rank->number;
}

static uint32_t step_at(const hl_rank_figures *rank, int64_t time)
{
    size_t low = HL_COUNT_LEADING(i, rank->steps.len, rank->steps.at[i].start <= time);
    return low && time < rank->steps.at[low - 1].end ? (uint32_t)low - 1 : HL_NONE;
}

/* In small letters alone, so that "AllReduce" and "all_reduce" read the same. */
static hl_str plain_spelling(gatherer *work, hl_str name)
{
    work->text.len = 0;
    for (size_t i = 0; i < name.len; i++)
        if (hl_is_alpha(name.ptr[i]))
            hl_buf_add_byte(&work->text, (char)(name.ptr[i] | 0x20));
    return hl_buf_str(&work->text);
}

static bool is_rooted(hl_str operation)
{
    return !hl_str_contains_any(operation, "allreduce allgather reducescatter") &&
           hl_str_contains_any(operation, "broadcast reduce gather scatter");
}

/* HL_NONE for a message between two ranks, since traces do not say which was sent to whom. */
static uint32_t series_of(gatherer *work, const hl_span *span)
{
    hl_ranks *ranks = work->ranks;
    hl_str name = hl_str_before(hl_trace_text(work->trace, span->name), HL_S("("));
    hl_collective_identity identity =
        work->trace->dialect->identify_collective(work->trace, span, name);
    hl_str operation = plain_spelling(work, identity.operation);
    if (hl_str_eq(operation, HL_S("send")) || hl_str_starts(operation, HL_S("recv")))
        return HL_NONE;
    bool rooted = is_rooted(operation);
    const hl_str traits[] = {name, identity.group, identity.members};
    for (size_t i = 0; i < HL_COUNT(traits); i++) {
        hl_buf_add_byte(&work->text, '\0');
        hl_buf_add(&work->text, traits[i]);
    }
    hl_digest key = hl_digest_of(hl_buf_str(&work->text));
    return HL_INTERN(
        &work->series_ids, key.low, key.high, ranks->series,
        (hl_collective_series){
            hl_strings_get(&ranks->names, hl_strings_intern(&ranks->names, name)), rooted});
}

/* The CPU runs ahead of the GPU, so a kernel is in the step that launched it. */
static bool find_launch(gatherer *work, hl_span_ref kernel, int64_t *time)
{
    const hl_trace *trace = work->trace;
    hl_span_ref call = hl_likely_gpu_launch_of(&work->launches, trace, kernel);
    if (call.track == HL_NONE ||
        hl_track_process(trace, call.track)->rank != hl_track_process(trace, kernel.track)->rank)
        return false;
    *time = hl_span_at(trace, call)->start;
    return true;
}

static void take_parts(gatherer *work, uint32_t rank_index, uint32_t index)
{
    const hl_rank_figures *rank = &work->ranks->all.at[rank_index];
    const hl_track *track = &work->trace->tracks.at[index];
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        if (!(span->flags & HL_SPAN_COLLECTIVE) || (span->flags & HL_SPAN_UNCOUNTED))
            continue;
        hl_rank_part part = {
            series_of(work, span),       rank_index,           HL_NONE,
            .issued = span->start,       .start = span->start, .end = hl_span_end(span),
            .span = {index, (uint32_t)i}};
        if (track->kind != HL_TRACK_GPU || find_launch(work, part.span, &part.issued))
            part.step = step_at(rank, part.issued);
        if (part.series != HL_NONE)
            HL_PUSH(work->ranks->parts, part);
    }
}

static void take_rank(gatherer *work, uint32_t index)
{
    hl_ranks *ranks = work->ranks;
    hl_rank_figures *rank = &ranks->all.at[index];
    for (size_t i = 0; i < rank->tracks.len; i++)
        if (work->trace->tracks.at[rank->tracks.at[i]].kind == HL_TRACK_THREAD)
            take_steps(work, rank, rank->tracks.at[i]);
    settle_steps(ranks, rank);
    size_t first = ranks->parts.len;
    for (size_t i = 0; i < rank->tracks.len; i++)
        take_parts(work, index, rank->tracks.at[i]);
    bool any_in_step = first == ranks->parts.len;
    for (size_t i = first; i < ranks->parts.len; i++)
        any_in_step |= ranks->parts.at[i].step != HL_NONE;
    ranks->by_step &= any_in_step;
}

void hl_ranks_gather(hl_ranks *ranks)
{
    list_ranks(ranks);
    if (ranks->all.len < 2)
        return;
    gatherer work = {ranks, ranks->trace, .launches = hl_find_gpu_launches(ranks->trace)};
    ranks->by_step = true;
    for (uint32_t i = 0; i < ranks->all.len; i++)
        take_rank(&work, i);
    hl_gpu_launches_free(&work.launches);
    hl_map_free(&work.series_ids);
    hl_buf_free(&work.text);
}
