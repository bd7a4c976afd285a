/* Gives each of the file's tracks its place in the model, and pairs its begins and ends.
 *
 * A thread's track is that thread. Any other with a name, or with no parent, is a track of its own
 * in the nearest process above it. One with a parent and no name holds async spans, and so do all
 * of these in Chrome's files, as they do in its JSON. */
#include <inttypes.h>
#include <stdatomic.h>

#include "base/sort.h"
#include "base/threads.h"
#include "read/traces/perfetto/reader.h"

/* Also what ends a cycle of parents. */
enum { MOST_ANCESTORS = 64 };

HL_DEFINE_SORT(sort_by_time, hl_span, a->start < b->start)

/* The nearest thread or process from `track` upwards, or else the topmost track. */
static const pf_track *owner_of(const pf_reader *reader, const pf_track *track)
{
    for (int steps = 0; steps < MOST_ANCESTORS && track->parent != HL_NONE &&
                        track->kind != PF_THREAD && track->kind != PF_PROCESS;
         steps++)
        track = &reader->tracks.at[track->parent];
    return track;
}

static uint32_t process_of(pf_reader *reader, const pf_track *track)
{
    const pf_track *owner = owner_of(reader, track);
    hl_trace *trace = reader->trace;
    if (owner->kind != PF_THREAD && owner->kind != PF_PROCESS)
        return hl_trace_process(trace, (hl_identity){HL_NO_ID, owner == track ? 0 : owner->name});
    uint32_t described = owner->kind == PF_PROCESS ? (uint32_t)(owner - reader->tracks.at)
                                                   : pf_process_track_of(reader, owner);
    hl_identity pid = described != HL_NONE ? reader->tracks.at[described].id
                      : owner->machine     ? pf_remote_process(reader, owner)
                                           : hl_numbered(owner->pid);
    uint32_t process = hl_trace_process(trace, pid);
    if (owner->kind == PF_PROCESS && owner->name)
        trace->processes.at[process].name = owner->name;
    return process;
}

/* Tracks are known by their names, and namesakes by a number after that. */
static uint32_t make_own_track(pf_reader *reader, const pf_track *track, uint32_t process)
{
    hl_trace *trace = reader->trace;
    uint32_t name = track->name;
    if (track->kind == PF_PROCESS)
        name = hl_trace_string(trace, HL_S("process"));
    else if (!name)
        name = track->uuid ? hl_trace_printf(trace, "track %" PRIu64, track->uuid)
                           : hl_trace_string(trace, HL_S("global"));
    hl_identity tid = {HL_NO_ID, name};
    while (hl_trace_find_track(trace, process, tid, HL_TRACK_THREAD) != HL_NONE)
        tid.text = hl_trace_printf(trace, "%s #%zu", hl_trace_text(trace, tid.text).ptr,
                                   (size_t)(track - reader->tracks.at));
    uint32_t made = hl_trace_thread(trace, process, tid);
    trace->tracks.at[made].name = name;
    return made;
}

bool pf_is_async(const pf_reader *reader, const pf_track *track)
{
    if (track->kind != PF_PLAIN)
        return track->kind == PF_ASYNC;
    return reader->from_chrome || (!track->name && track->parent != HL_NONE);
}

uint32_t pf_model_track(pf_reader *reader, uint32_t index)
{
    pf_track *track = &reader->tracks.at[index];
    if (track->model != HL_NONE)
        return track->model;
    uint32_t process = process_of(reader, track);
    if ((track->kind == PF_PLAIN && !pf_is_async(reader, track)) ||
        (track->kind == PF_PROCESS && track->has_events))
        return track->model = make_own_track(reader, track, process);
    const pf_track *owner = owner_of(reader, track);
    bool is_thread = owner->kind == PF_THREAD;
    track->model =
        hl_trace_thread(reader->trace, process, is_thread ? owner->id : hl_numbered(HL_NO_ID));
    if (track->kind == PF_THREAD && track->name)
        reader->trace->tracks.at[track->model].name = track->name;
    return track->model;
}

static void close_span(pf_reader *reader, hl_span *begin, const hl_span *end)
{
    begin->duration = end->start - begin->start;
    begin->end_args = end->args;
    begin->flags &= ~(uint32_t)HL_SPAN_UNFINISHED;
    for (uint32_t i = 0; i < end->end_args; i++) {
        hl_flow_point *point = &reader->links.at[end->parent + i].point;
        point->time = begin->start;
        point->span_name = begin->name;
        point->binding = HL_BIND_EXACT;
    }
}

/* An end closes the innermost open span, whatever its name. One that finds none stays, for the
 * model to count. Returns the extent of the events. */
static hl_window pair_up(pf_reader *reader, pf_track *track)
{
    hl_span *events = track->events.at;
    sort_by_time(events, track->events.len);
    uint32_t innermost = HL_NONE;
    uint32_t kept = 0;
    hl_window extent = HL_EMPTY_WINDOW;
    for (size_t i = 0; i < track->events.len; i++) {
        hl_span event = events[i];
        hl_window_widen(&extent, event.start, hl_span_end(&event));
        if ((event.flags & HL_SPAN_END_EVENT) && innermost != HL_NONE) {
            close_span(reader, &events[innermost], &event);
            innermost = events[innermost].parent;
            continue;
        }
        event.flags |= track->paired ? HL_SPAN_PAIRED : 0U;
        event.parent = innermost;
        innermost = event.flags & HL_SPAN_UNFINISHED ? kept : innermost;
        events[kept++] = event;
    }
    track->events.len = kept;
    return extent;
}

typedef struct {
    pf_reader *reader;
    hl_window *extents; /* For each track. */
    atomic_size_t next;
} pairing;

static void pair_tracks(void *context)
{
    pairing *work = context;
    for (size_t i; (i = work->next++) < work->reader->tracks.len;)
        work->extents[i] = pair_up(work->reader, &work->reader->tracks.at[i]);
}

static void pair_all(pf_reader *reader, size_t threads)
{
    enum { WORTH_THREADS = 100000 };
    pairing work = {reader, HL_NEW(hl_window, reader->tracks.len)};
    hl_threads_run(reader->events < WORTH_THREADS ? 1 : threads, pair_tracks, &work);
    for (size_t i = 0; i < reader->tracks.len; i++)
        hl_trace_cover(reader->trace, work.extents[i].from, work.extents[i].to);
    free(work.extents);
}

static void move_events(pf_reader *reader, uint32_t index)
{
    pf_track *track = &reader->tracks.at[index];
    uint32_t model = track->model;
    hl_track *target = &reader->trace->tracks.at[model];
    if (!pf_is_async(reader, track) && !target->spans.at) {
        target->spans.at = hl_realloc(track->events.at, track->events.len, sizeof(hl_span));
        target->spans.len = target->spans.cap = track->events.len;
        track->events.at = NULL;
        return;
    }
    for (size_t i = 0; i < track->events.len; i++) {
        hl_span span = track->events.at[i];
        if (pf_is_async(reader, track)) {
            span.flags |= HL_SPAN_PAIRED;
            hl_trace_add_async(reader->trace, model, track->uuid, span);
        } else {
            hl_trace_add_span(reader->trace, model, span);
        }
    }
}

bool pf_finish(pf_reader *reader, size_t threads, hl_error *err)
{
    hl_trace *trace = reader->trace;
    pf_flush_counter(reader);
    pf_separate_owners(reader);
    for (uint32_t i = 0; i < reader->tracks.len; i++) {
        const pf_track *track = &reader->tracks.at[i];
        if (track->has_events || track->kind == PF_THREAD)
            pf_model_track(reader, i);
        else if (track->kind == PF_PROCESS)
            process_of(reader, track);
    }
    if (reader->store && !pf_sort_out_store(reader, err))
        return false;
    pair_all(reader, threads);
    for (uint32_t i = 0; i < reader->tracks.len; i++)
        if (reader->tracks.at[i].events.len)
            move_events(reader, i);
    for (size_t i = 0; i < reader->async.len; i++) {
        const hl_async_event *event = &reader->async.at[i];
        hl_trace_add_async(trace, pf_model_track(reader, event->thread), event->lane, event->span);
    }
    pf_separate_counters(reader);
    for (size_t i = reader->first_mark; i < trace->marks.len; i++)
        trace->marks.at[i].track = pf_model_track(reader, trace->marks.at[i].track);
    pf_finish_flows(reader);
    return true;
}
