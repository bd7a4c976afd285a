#include "read/stacks/perf/processes.h"

#include "base/sort.h"

/* NOLINTBEGIN(bugprone-sizeof-expression): these arrays hold pointers. */
hl_perf_process *hl_perf_process_of(hl_perf_processes *all, uint32_t pid)
{
    uint32_t id = hl_map_intern(&all->process_ids, pid, 0, all->processes.len);
    if (id == all->processes.len) {
        HL_PUSH(all->processes, HL_ARENA_NEW(&all->arena, hl_perf_process, 1));
        all->processes.at[id]->pid = pid;
    }
    return all->processes.at[id];
}

hl_perf_thread *hl_perf_thread_of(hl_perf_processes *all, uint32_t pid, uint32_t tid)
{
    uint32_t id = HL_INTERN(&all->thread_ids, tid, 0, all->threads,
                            HL_ARENA_NEW(&all->arena, hl_perf_thread, 1));
    hl_perf_thread *thread = all->threads.at[id];
    if (!thread->process || (thread->process->pid != pid && pid != HL_NONE))
        *thread = (hl_perf_thread){tid, hl_perf_process_of(all, pid), .labels = HL_NONE,
                                   .deferred = thread->deferred};
    return thread;
}
/* NOLINTEND(bugprone-sizeof-expression) */

hl_perf_thread *hl_perf_find_thread(const hl_perf_processes *all, uint32_t tid)
{
    uint32_t id = hl_map_get(&all->thread_ids, tid, 0);
    return id == HL_NONE ? NULL : all->threads.at[id];
}

void hl_perf_processes_free(hl_perf_processes *all)
{
    for (size_t i = 0; i < all->processes.len; i++)
        free(all->processes.at[i]->mappings.at);
    for (size_t i = 0; i < all->threads.len; i++)
        free(all->threads.at[i]->deferred.at);
    free((void *)all->processes.at);
    free((void *)all->threads.at);
    hl_map_free(&all->thread_ids);
    hl_map_free(&all->process_ids);
    hl_arena_free(&all->arena);
}

void hl_perf_fork(const hl_perf_thread *parent, hl_perf_thread *child, uint64_t time)
{
    const hl_perf_process *from = parent->process;
    hl_perf_process *to = child->process;
    *child = (hl_perf_thread){child->tid, to, parent->name, HL_NONE, .deferred = child->deferred};
    if (from == to)
        return;
    to->parent = from->pid;
    to->forked = time;
    to->ended = false;
    to->version = from->version;
    to->mappings.len = 0;
    for (size_t i = 0; i < from->mappings.len; i++)
        HL_PUSH(to->mappings, from->mappings.at[i]);
}

/* The index of the first mapping that ends after the address. */
static size_t first_after(const hl_perf_process *process, uint64_t address)
{
    return HL_COUNT_LEADING(i, process->mappings.len, process->mappings.at[i].end <= address);
}

/* A JIT compiler announces the same memory whenever it changes its protection. */
static bool is_known(const hl_perf_process *process, hl_mapping mapping)
{
    const hl_mapping *old = hl_perf_mapping_at(process, mapping.start);
    return old && old->module == mapping.module && old->end >= mapping.end &&
           old->start - old->offset == mapping.start - mapping.offset;
}

void hl_perf_map(hl_perf_processes *all, hl_perf_process *process, hl_mapping mapping)
{
    if (mapping.start >= mapping.end || is_known(process, mapping))
        return;
    HL_RESERVE(process->mappings, 2);
    hl_mapping *old = process->mappings.at;
    size_t first = first_after(process, mapping.start);
    size_t end = first;
    while (end < process->mappings.len && old[end].start < mapping.end)
        end++;

    hl_mapping pieces[3];
    size_t count = 0;
    if (first < end && old[first].start < mapping.start) {
        pieces[count] = old[first];
        pieces[count++].end = mapping.start;
    }
    if (mapping.module != HL_NONE)
        pieces[count++] = mapping;
    if (first < end && old[end - 1].end > mapping.end) {
        pieces[count] = old[end - 1];
        pieces[count].offset += mapping.end - old[end - 1].start;
        pieces[count++].start = mapping.end;
    }
    if (first == end && count == 0)
        return;
    memmove(old + first + count, old + end, (process->mappings.len - end) * sizeof *old);
    memcpy(old + first, pieces, count * sizeof *old);
    process->mappings.len += count - (end - first);
    process->version = ++all->versions;
}

const hl_mapping *hl_perf_mapping_at(const hl_perf_process *process, uint64_t address)
{
    size_t index = first_after(process, address);
    if (index == process->mappings.len || process->mappings.at[index].start > address)
        return NULL;
    return &process->mappings.at[index];
}
