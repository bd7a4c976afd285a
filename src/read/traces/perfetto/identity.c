/* Keeps apart what the file tells apart by uuid or machine, and the model by number or name. */
#include <inttypes.h>

#include "read/traces/perfetto/reader.h"

hl_identity pf_remote_process(pf_reader *reader, const pf_track *track)
{
    return (hl_identity){HL_NO_ID,
                         hl_trace_printf(reader->trace, "process %" PRId64 " on machine %" PRIu32,
                                         track->pid, track->machine ^ reader->home_machine)};
}

static void add_machine(pf_reader *reader, pf_track *process)
{
    process->id = pf_remote_process(reader, process);
    if (process->name)
        process->name = hl_trace_printf(reader->trace, "%s on machine %" PRIu32,
                                        hl_trace_text(reader->trace, process->name).ptr,
                                        process->machine ^ reader->home_machine);
}

/* A second descriptor of one pid or tid is another process or thread: the number was used again,
 * or each lives in a container of its own. */
void pf_separate_owners(pf_reader *reader)
{
    hl_map taken = {0};
    for (uint32_t i = 0; i < reader->tracks.len; i++) {
        pf_track *track = &reader->tracks.at[i];
        bool is_process = track->kind == PF_PROCESS;
        if (is_process && track->machine)
            add_machine(reader, track);
        if (!track->is_described ||
            !(is_process || (track->kind == PF_THREAD && track->has_events)))
            continue;
        int64_t number = is_process ? track->pid : track->tid;
        uint64_t scope = is_process ? hl_pair(HL_NONE, track->machine)
                                    : hl_pair(pf_process_track_of(reader, track) + 1U,
                                              (uint32_t)track->pid ^ track->machine);
        if (hl_map_intern(&taken, (uint64_t)number, scope, i) == i)
            continue;
        const char *what = is_process ? "process" : "thread";
        track->id = (hl_identity){
            HL_NO_ID, hl_trace_printf(reader->trace, "%s %" PRId64 " #%" PRIu32, what, number, i)};
    }
    hl_map_free(&taken);
}

static void add_parent_name(pf_reader *reader, pf_track *counter, size_t place)
{
    (void)place;
    const pf_track *parent =
        counter->parent == HL_NONE ? NULL : &reader->tracks.at[counter->parent];
    if (!parent || parent->kind == PF_PROCESS || (!parent->name && parent->kind != PF_THREAD))
        return;
    hl_trace *trace = reader->trace;
    const char *name = hl_trace_text(trace, counter->name).ptr;
    counter->name =
        parent->name
            ? hl_trace_printf(trace, "%s (%s)", name, hl_trace_text(trace, parent->name).ptr)
            : hl_trace_printf(trace, "%s (thread %" PRId64 ")", name, parent->tid);
}

static void add_place(pf_reader *reader, pf_track *counter, size_t place)
{
    const char *name = hl_trace_text(reader->trace, counter->name).ptr;
    counter->name = hl_trace_printf(reader->trace, "%s #%zu", name, place);
}

/* Calls `rename` for each counter that shares its name within its process, counting them from 1. */
static void rename_namesakes(pf_reader *reader, const hl_ids *counters,
                             void (*rename)(pf_reader *, pf_track *, size_t))
{
    hl_map ids = {0};
    uint32_t *group_of = HL_NEW(uint32_t, counters->len);
    size_t *sizes = HL_NEW(size_t, counters->len);
    size_t *renamed = HL_NEW(size_t, counters->len);
    for (size_t i = 0; i < counters->len; i++) {
        uint32_t track = pf_model_track(reader, counters->at[i]);
        group_of[i] = hl_map_intern(&ids, reader->tracks.at[counters->at[i]].name,
                                    reader->trace->tracks.at[track].process, i);
        sizes[group_of[i]]++;
    }
    for (size_t i = 0; i < counters->len; i++)
        if (sizes[group_of[i]] > 1)
            rename(reader, &reader->tracks.at[counters->at[i]], ++renamed[group_of[i]]);
    hl_map_free(&ids);
    free(group_of);
    free(sizes);
    free(renamed);
}

/* The model knows a counter by its process and name, as Trace Event JSON does. So namesakes become
 * "queue (left)" and "queue (right)" after their parents, or failing that "queue #1" and so on. */
void pf_separate_counters(pf_reader *reader)
{
    hl_ids counters = {0};
    for (uint32_t i = 0; i < reader->tracks.len; i++)
        if (reader->tracks.at[i].needs_own_name)
            HL_PUSH(counters, i);
    rename_namesakes(reader, &counters, add_parent_name);
    rename_namesakes(reader, &counters, add_place);
    free(counters.at);
    for (size_t i = reader->first_mark; i < reader->trace->marks.len; i++) {
        hl_mark *mark = &reader->trace->marks.at[i];
        if (mark->phase == 'C' && reader->tracks.at[mark->track].needs_own_name)
            mark->name = reader->tracks.at[mark->track].name;
    }
}
