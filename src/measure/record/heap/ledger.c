#include "measure/record/heap/ledger.h"

#include <math.h>

#include "base/threads.h"
#include "io/proc.h"

enum {
    FIRST_POLL_NS = 15 * 1000 * 1000,
    MOST_RESIDENT_SIZES = 4 * HL_HEAP_PERIODS,
    /* The least interval doubles with each so many live blocks, which bounds hotlap's memory. */
    BLOCKS_PER_DOUBLING = 1 << 14,
    PAGE = 4096,
};

static hl_heap_level level_of(const hl_heap_block *block, uint32_t weight, int sign)
{
    double copies = hl_heap_copies(block, weight);
    double size = (double)block->size;
    return (hl_heap_level){sign * llround(size * copies),
                           sign * size * size * hl_heap_variance(copies)};
}

static hl_heap_level sampled_level(const hl_heap_block *block, int sign)
{
    hl_heap_level level = level_of(block, block->sample_weight, sign);
    return (hl_heap_level){level.bytes, block->before ? sign * block->rise : level.variance};
}

static void credit(hl_heap_ledger *ledger, const hl_heap_block *block, hl_heap_figure figure,
                   double variance)
{
    hl_heap_account *account = &ledger->accounts.at[block->site];
    double sum = hl_heap_copies(block, block->sample_weight) *
                 (hl_heap_figure_is_size(figure) ? (double)block->size : 1);
    /* Rounded as the levels are, so that the end and the peak agree when they are the same. */
    account->sums[figure] += figure == HL_HEAP_AT_END ? round(sum) : sum;
    account->variances[figure] += variance;
}

/* `sign` is 1 for a block that is born, and -1 for one that goes. */
static void move_levels(hl_heap_ledger *ledger, const hl_heap_block *block, int sign)
{
    if (block->site != HL_NONE)
        hl_heap_levels_add(&ledger->levels, block->site, sampled_level(block, sign));
    if (block->scout_weight)
        hl_heap_levels_scout(&ledger->levels, level_of(block, block->scout_weight, sign),
                             ledger->now_ns);
}

static void release(hl_heap_ledger *ledger, const hl_heap_block *block, bool is_whole)
{
    move_levels(ledger, block, -1);
    if (is_whole && block->site != HL_NONE && ledger->now_ns - block->born_ns < HL_SHORT_LIFE_NS)
        credit(ledger, block, HL_HEAP_SHORT_LIVED,
               hl_heap_variance(hl_heap_copies(block, block->sample_weight)));
}

/* What a program leaves when it calls exec was never meant to be freed, so that is not `left`. The
 * heights are compared once all blocks have gone, since no moment lies in between. */
static void end_process(hl_heap_ledger *ledger, hl_heap_process *process, bool is_left)
{
    hl_heap_blocks *blocks = &process->blocks;
    hl_heap_level scouted = {0};
    for (size_t i = 0; i < blocks->cap + blocks->mappings.len; i++) {
        const hl_heap_block *block =
            i < blocks->cap ? &blocks->slots[i] : &blocks->mappings.at[i - blocks->cap];
        if (!block->address)
            continue;
        if (block->site != HL_NONE && is_left)
            credit(ledger, block, HL_HEAP_AT_END, sampled_level(block, 1).variance);
        if (block->site != HL_NONE)
            hl_heap_levels_add(&ledger->levels, block->site, sampled_level(block, -1));
        hl_heap_level change = level_of(block, block->scout_weight, -1);
        scouted = (hl_heap_level){scouted.bytes + change.bytes, scouted.variance + change.variance};
    }
    hl_heap_levels_scout(&ledger->levels, scouted, ledger->now_ns);
    ledger->live_blocks -= blocks->len;
    hl_heap_blocks_free(blocks);
    hl_heap_mirrors_free(&process->mirrors);
    *process = ledger->processes.at[--ledger->processes.len];
}

static hl_heap_process *find_process(const hl_heap_ledger *ledger, uint32_t pid)
{
    for (size_t i = ledger->processes.len; i-- > 0;)
        if (ledger->processes.at[i].pid == pid)
            return &ledger->processes.at[i];
    return NULL;
}

static void mark_gone(hl_heap_ledger *ledger, hl_heap_process *process, int64_t ns)
{
    if (process->gone_ns && process->gone_ns < ns)
        return;
    process->gone_ns = HL_MAX(ns, 1);
    if (!ledger->next_gone_ns || process->gone_ns < ledger->next_gone_ns)
        ledger->next_gone_ns = process->gone_ns;
}

/* A process is ended only when another goes on, so that the history's last moment has what the
 * command left. Its own other threads may also have more to say. */
static void end_gone_processes(hl_heap_ledger *ledger, uint32_t active_pid)
{
    if (!ledger->next_gone_ns || ledger->next_gone_ns > ledger->now_ns)
        return;
    ledger->next_gone_ns = 0;
    for (size_t i = ledger->processes.len; i-- > 0;) {
        hl_heap_process *process = &ledger->processes.at[i];
        if (process->gone_ns && process->gone_ns <= ledger->now_ns && process->pid != active_pid)
            end_process(ledger, process, true);
        else if (process->gone_ns)
            mark_gone(ledger, process, process->gone_ns);
    }
}

static uint32_t account_of(hl_heap_ledger *ledger, hl_heap_process *process, hl_perf_thread *thread,
                           const hl_perf_record *record, hl_heap_event_kind allocator)
{
    hl_perf_replay *replay = ledger->replay;
    replay->samples++;
    hl_perf_record whole = *record;
    whole.sample.stack = hl_heap_mirrors_apply(&process->mirrors, record->sample.stack);
    uint32_t stack = hl_perf_replay_stack(replay, thread->process, &whole);
    uint32_t labels = hl_perf_replay_labels(replay, thread);
    uint32_t id = hl_map_intern(&ledger->account_ids, hl_pair(stack, labels), allocator,
                                ledger->accounts.len);
    if (id == ledger->accounts.len)
        HL_PUSH(ledger->accounts, (hl_heap_account){stack, labels, allocator});
    ledger->accounts.at[id].samples++;
    return id;
}

static void unmap(hl_heap_ledger *ledger, hl_heap_process *process, const hl_heap_event *event)
{
    uint64_t end = (event->address + event->size + PAGE - 1) / PAGE * PAGE;
    hl_heap_block part;
    for (bool is_whole;
         hl_heap_blocks_unmap(&process->blocks, event->address, end, &part, &is_whole);)
        release(ledger, &part, is_whole);
}

static void free_block(hl_heap_ledger *ledger, hl_heap_process *process, uint64_t address)
{
    hl_heap_block block;
    if (!hl_heap_blocks_take(&process->blocks, address, &block))
        return;
    const hl_heap_block *first = hl_heap_cut_run(&process->blocks, &block);
    if (first)
        hl_heap_levels_add(&ledger->levels, first->site,
                           (hl_heap_level){0, sampled_level(first, 1).variance - first->rise});
    release(ledger, &block, true);
    ledger->live_blocks--;
}

static void allocate(hl_heap_ledger *ledger, hl_heap_process *process, const hl_heap_event *event,
                     uint32_t account)
{
    hl_heap_block block = {event->address, event->size,          ledger->now_ns,
                           account,        event->sample_weight, event->scout_weight};
    /* If something is there already, it was freed in a way that the agent did not see. */
    bool is_mapping = event->kind == HL_HEAP_BY_MMAP;
    if (is_mapping)
        unmap(ledger, process, event);
    else
        free_block(ledger, process, event->address);
    if (account != HL_NONE) {
        hl_heap_variances_added added =
            hl_heap_series_add(&ledger->series, ledger->accounts.at[account].labels,
                               event->interval, &process->blocks, &block);
        credit(ledger, &block, HL_HEAP_ALLOCATED, added.bytes);
        credit(ledger, &block, HL_HEAP_BLOCKS, added.blocks);
        ledger->intervals += event->interval;
    }
    (is_mapping ? hl_heap_blocks_map : hl_heap_blocks_add)(&process->blocks, block);
    ledger->live_blocks += !is_mapping;
    move_levels(ledger, &block, 1);
}

static void apply(hl_heap_ledger *ledger, hl_perf_thread *thread, const hl_perf_record *record,
                  const hl_heap_event *event)
{
    const uint64_t largest = UINT64_C(1) << 56; /* A program may write over what it sends. */
    hl_heap_process *process = find_process(ledger, record->pid);
    if (!process) {
        HL_PUSH(ledger->processes, (hl_heap_process){record->pid});
        process = &HL_LAST(ledger->processes);
    }
    if (event->kind <= HL_HEAP_BY_MMAP && event->address && event->size < largest) {
        bool is_sample = record->header.type == HL_PERF_SAMPLE;
        allocate(ledger, process, event,
                 is_sample ? account_of(ledger, process, thread, record, event->kind) : HL_NONE);
    } else if (event->kind == HL_HEAP_FREED) {
        free_block(ledger, process, event->address);
    } else if (event->kind == HL_HEAP_UNMAPPED) {
        unmap(ledger, process, event);
    } else if (event->kind == HL_HEAP_EXITED) {
        mark_gone(ledger, process, ledger->now_ns);
    } else if (event->kind > HL_HEAP_EXITED && event->kind < 32) {
        ledger->unseen |= 1U << event->kind;
        ledger->unseen_in = ledger->unseen_in ? ledger->unseen_in : thread->name;
    }
}

static bool hear(hl_perf_listener *listener, hl_perf_thread *thread, const hl_perf_record *record)
{
    hl_heap_ledger *ledger = (hl_heap_ledger *)listener;
    uint32_t type = record->header.type;
    bool is_exec = type == HL_PERF_COMM && (record->header.misc & HL_PERF_COMM_OF_EXEC);
    hl_heap_process *former = is_exec || (type == HL_PERF_FORK && record->pid == record->tid)
                                  ? find_process(ledger, record->pid)
                                  : NULL;
    bool is_mine = type == HL_PERF_SAMPLE || type == HL_AGENT_HEAP_RECORD;
    if (!is_mine && !former)
        return false;
    int64_t ns = (int64_t)HL_MIN(record->time, INT64_MAX / 4) - ledger->replay->zero_ns;
    ledger->now_ns = HL_MAX(ledger->now_ns, ns);
    hl_heap_levels_advance(&ledger->levels, ledger->now_ns);
    if (former)
        end_process(ledger, former, !is_exec);
    end_gone_processes(ledger, record->pid);
    hl_str bytes = type == HL_PERF_SAMPLE ? record->sample.raw : record->body;
    hl_heap_event event;
    if (is_mine && bytes.len >= sizeof event) {
        memcpy(&event, bytes.ptr, sizeof event);
        apply(ledger, thread, record, &event);
    }
    return is_mine;
}

static void note_resident_size(hl_heap_ledger *ledger, hl_resident_size size)
{
    HL_PUSH(ledger->resident, size);
    if (ledger->resident.len < MOST_RESIDENT_SIZES)
        return;
    hl_resident_size *sizes = ledger->resident.at;
    ledger->resident.len /= 2;
    for (size_t i = 0; i < ledger->resident.len; i++)
        sizes[i] = sizes[2 * i + (sizes[2 * i + 1].bytes > sizes[2 * i].bytes)];
    ledger->between_polls_ns *= 2;
}

/* Reads the resident sizes, and so also finds the processes that were killed. */
static void poll_processes(hl_perf_listener *listener)
{
    hl_heap_ledger *ledger = (hl_heap_ledger *)listener;
    uint32_t doublings = (uint32_t)HL_MIN(ledger->live_blocks / BLOCKS_PER_DOUBLING, 24);
    __atomic_store_n(&ledger->pace->least_interval, 1U << doublings << 6, __ATOMIC_RELAXED);
    hl_resident_size sum = {hl_clock_ns() - ledger->replay->zero_ns};
    if (sum.ns < ledger->polled_ns + FIRST_POLL_NS)
        return;
    ledger->polled_ns = sum.ns;
    hl_buf room = {0};
    for (size_t i = 0; i < ledger->processes.len; i++) {
        hl_heap_process *process = &ledger->processes.at[i];
        hl_proc_stat stat;
        if (hl_proc_read_stat(process->pid, &room, &stat))
            sum.bytes += (uint64_t)stat.resident_bytes;
        else
            mark_gone(ledger, process, hl_clock_ns() - ledger->replay->zero_ns);
    }
    hl_buf_free(&room);
    hl_resident_size *last = ledger->resident.len ? &HL_LAST(ledger->resident) : NULL;
    if (last && sum.ns < last->ns + ledger->between_polls_ns)
        last->bytes = HL_MAX(last->bytes, sum.bytes);
    else if (sum.bytes)
        note_resident_size(ledger, sum);
}

void hl_heap_ledger_init(hl_heap_ledger *ledger, hl_perf_replay *replay)
{
    *ledger = (hl_heap_ledger){{hear, poll_processes}, replay};
    replay->listener = &ledger->listener;
}

void hl_heap_ledger_start_run(hl_heap_ledger *ledger, hl_agent_channel *channel)
{
    ledger->pace = &channel->heap_pace;
    ledger->now_ns = ledger->next_gone_ns = ledger->polled_ns = 0;
    ledger->resident.len = 0;
    ledger->between_polls_ns = FIRST_POLL_NS;
}

static void add_resident_sizes(const hl_heap_ledger *ledger, hl_heap_history *history)
{
    const hl_resident_size *sizes = ledger->resident.at;
    for (size_t i = 0; i < ledger->resident.len; i++)
        history->peak_resident_bytes = HL_MAX(history->peak_resident_bytes, sizes[i].bytes);
    for (size_t i = 0, near = 0; ledger->resident.len && i < history->moments.len; i++) {
        int64_t ns = history->moments.at[i].ns;
        while (near + 1 < ledger->resident.len && sizes[near + 1].ns - ns < ns - sizes[near].ns)
            near++;
        if (llabs(sizes[near].ns - ns) <= 2 * ledger->between_polls_ns)
            history->moments.at[i].resident_bytes = sizes[near].bytes;
    }
}

void hl_heap_ledger_end_run(hl_heap_ledger *ledger, int64_t duration_ns,
                            uint64_t peak_resident_bytes)
{
    hl_heap_levels *levels = &ledger->levels;
    hl_heap_levels_end(levels, HL_MAX(duration_ns, ledger->now_ns));
    for (uint32_t i = 0; i < ledger->accounts.len; i++) {
        hl_heap_level level = hl_heap_level_at_peak(levels, i);
        ledger->accounts.at[i].sums[HL_HEAP_AT_PEAK] += (double)level.bytes;
        ledger->accounts.at[i].variances[HL_HEAP_AT_PEAK] += fmax(level.variance, 0);
    }
    if (!ledger->history.moments.len) {
        ledger->history = levels->history;
        levels->history = (hl_heap_history){0};
        ledger->history.peak_resident_bytes = peak_resident_bytes;
        add_resident_sizes(ledger, &ledger->history);
    }
    while (ledger->processes.len)
        end_process(ledger, ledger->processes.at, true);
    hl_heap_levels_free(levels);
}

void hl_heap_ledger_free(hl_heap_ledger *ledger)
{
    for (size_t i = 0; i < ledger->processes.len; i++) {
        hl_heap_blocks_free(&ledger->processes.at[i].blocks);
        hl_heap_mirrors_free(&ledger->processes.at[i].mirrors);
    }
    free(ledger->processes.at);
    free(ledger->accounts.at);
    free(ledger->resident.at);
    hl_map_free(&ledger->account_ids);
    hl_heap_series_free(&ledger->series);
    hl_heap_levels_free(&ledger->levels);
    hl_heap_history_free(&ledger->history);
}
