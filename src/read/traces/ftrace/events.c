/* Replays the events in order of time. */
#include "read/traces/ftrace/events.h"

#include <inttypes.h>

#include "base/keys.h"
#include "base/sort.h"
#include "model/trace/numbered_names.h"
#include "read/traces/span_roles.h"

HL_DEFINE_SORT(sort_by_time, hl_ftrace_event, a->time < b->time)

typedef struct {
    uint32_t track;
    uint32_t tid; /* That runs on it: 0 if it is idle, and HL_NONE if that is not known. */
    int64_t since;
    int64_t runnable_ns; /* How long that thread had waited for a CPU, or HL_NO_ID. */
} cpu_state;

typedef struct {
    hl_ftrace *ftrace;
    hl_trace *trace;
    uint32_t atrace, sched; /* Categories. */
    hl_ids roles;           /* By name. */
    HL_VEC(cpu_state) cpus;
    hl_map cpu_ids;
    hl_keys lane_ids;
    hl_ids open_lanes; /* HL_NONE for one in which no async span is open. */
    /* A thread's spans already cover the time that it runs. Beside them, its turns on the CPUs are
     * async spans, so that rankings do not count that time twice. */
    bool turns_are_async;
} replay;

static uint32_t track_in(hl_ftrace *ftrace, uint32_t pid, uint32_t tid)
{
    uint32_t index =
        hl_trace_thread(ftrace->trace, hl_ftrace_process(ftrace, pid), hl_numbered(tid));
    hl_track *track = &ftrace->trace->tracks.at[index];
    track->name = track->name ? track->name : hl_ftrace_thread_of(ftrace, tid)->name;
    return index;
}

static uint32_t track_of(hl_ftrace *ftrace, uint32_t tid)
{
    const hl_ftrace_thread *thread = hl_ftrace_thread_of(ftrace, tid);
    if (thread->track != HL_NONE)
        return thread->track;
    uint32_t track = track_in(ftrace, thread->pid ? thread->pid : tid, tid);
    return hl_ftrace_thread_of(ftrace, tid)->track = track;
}

/* For what belongs to the process that the marker names. */
static uint32_t track_of_owner(hl_ftrace *ftrace, const hl_ftrace_event *event)
{
    bool is_own = !event->other || hl_ftrace_thread_of(ftrace, event->tid)->pid == event->other;
    return is_own ? track_of(ftrace, event->tid) : track_in(ftrace, event->other, event->other);
}

/* Android ends the name of the outermost spans of a frame in its id. */
static uint32_t vsync_args(hl_ftrace *ftrace, hl_str name)
{
    static const char *const stems[] = {
        "Choreographer#doFrame", "DrawFrames", "DrawFrame", "commit", "composite",
        "onMessageInvalidate"};
    uint64_t id;
    if (!(ftrace->needs & (HL_NEED_ARGS | HL_NEED_ITERATIONS)) || !hl_name_number(name, &id))
        return 0;
    for (size_t i = 0; i < HL_COUNT(stems); i++) {
        if (hl_str_eq(hl_name_stem(name), hl_str_of(stems[i]))) {
            hl_args_put_uint(&ftrace->scratch, HL_KEY(HL_VSYNC_ID), id);
            return hl_trace_take_args(ftrace->trace, &ftrace->scratch);
        }
    }
    return 0;
}

/* As in Perfetto, such a begin is ignored: Android writes some of them again and again. */
static bool begins_open_span(replay *work, const hl_ftrace_event *event)
{
    if (event->kind < HL_FTRACE_ASYNC_BEGIN || event->can_nest)
        return false;
    uint32_t lane = hl_keys_intern(&work->lane_ids, event->lane, 0);
    uint32_t *open = hl_id_at(&work->open_lanes, lane);
    bool was_open = *open != HL_NONE;
    *open = event->kind == HL_FTRACE_ASYNC_BEGIN ? lane : HL_NONE;
    return was_open && event->kind == HL_FTRACE_ASYNC_BEGIN;
}

static void add_edge(replay *work, const hl_ftrace_event *event)
{
    if (begins_open_span(work, event))
        return;
    hl_span span = {event->time, 0, event->name, work->atrace, .flags = HL_SPAN_END_EVENT};
    if (event->kind == HL_FTRACE_BEGIN || event->kind == HL_FTRACE_ASYNC_BEGIN) {
        hl_str name = hl_trace_text(work->trace, event->name);
        uint32_t *role = hl_id_at(&work->roles, event->name);
        *role = *role == HL_NONE ? hl_span_role(HL_S(""), name) : *role;
        span.flags = HL_SPAN_BEGIN_EVENT | *role;
        span.args = vsync_args(work->ftrace, name);
    }
    if (event->kind == HL_FTRACE_BEGIN || event->kind == HL_FTRACE_END)
        hl_trace_add_span(work->trace, track_of(work->ftrace, event->tid), span);
    else
        hl_trace_add_async(work->trace, track_of_owner(work->ftrace, event), event->lane, span);
}

static cpu_state *cpu_of(replay *work, uint32_t cpu)
{
    uint32_t index = hl_map_intern(&work->cpu_ids, cpu, 0, work->cpus.len);
    if (index < work->cpus.len)
        return &work->cpus.at[index];
    hl_trace *trace = work->trace;
    uint32_t process = hl_trace_process(trace, hl_numbered(HL_MADE_UP_PIDS));
    trace->processes.at[process].name = hl_trace_string(trace, HL_S("CPUs"));
    uint32_t track = hl_trace_thread(trace, process, hl_numbered((int64_t)cpu + 1));
    trace->tracks.at[track].name = hl_trace_printf(work->trace, "CPU %" PRIu32, cpu);
    HL_PUSH(work->cpus, (cpu_state){track, HL_NONE});
    return &HL_LAST(work->cpus);
}

static void add_mark(replay *work, const hl_ftrace_event *event)
{
    hl_ftrace *ftrace = work->ftrace;
    hl_trace_cover(work->trace, event->time, event->time);
    if (!(ftrace->needs & HL_NEED_MARKS))
        return;
    hl_mark mark = {event->time, .name = event->name, work->atrace, .phase = 'C'};
    if (event->kind == HL_FTRACE_INSTANT) {
        mark.phase = 'i';
        mark.track = track_of(ftrace, event->tid);
    } else if (event->kind == HL_FTRACE_COUNTER) {
        mark.track = track_of_owner(ftrace, event);
    } else {
        mark.track = cpu_of(work, event->cpu)->track;
        mark.category = work->sched;
        mark.name =
            hl_trace_printf(work->trace, "CPU %" PRIu32 " %s", event->cpu,
                            event->kind == HL_FTRACE_IDLE ? "idle state" : "frequency (kHz)");
    }
    if (mark.phase == 'C') {
        hl_args_put_real(&ftrace->scratch, HL_NO_KEY, event->value);
        mark.args = hl_trace_take_args(ftrace->trace, &ftrace->scratch);
    }
    hl_trace_add_mark(work->trace, mark);
}

/* Adds the turn on the CPU that `event` ends. */
static void add_turn(replay *work, const cpu_state *cpu, const hl_ftrace_event *event)
{
    hl_ftrace *ftrace = work->ftrace;
    const hl_ftrace_thread *thread = hl_ftrace_thread_of(ftrace, cpu->tid);
    hl_span span = {cpu->since, event->time - cpu->since, thread->name, work->sched};
    if (!span.name) {
        span.name = hl_trace_printf(work->trace, "thread %" PRIu32, thread->tid);
    }
    if (ftrace->needs & HL_NEED_ARGS) {
        hl_args_put_int(&ftrace->scratch, HL_KEY("tid"), thread->tid);
        if (thread->pid)
            hl_args_put_int(&ftrace->scratch, HL_KEY("pid"), thread->pid);
        hl_args_put_text(&ftrace->scratch, HL_ARG_TEXT, HL_KEY("end_state"),
                         hl_trace_text(work->trace, event->name));
        if (cpu->runnable_ns != HL_NO_ID)
            hl_args_put_int(&ftrace->scratch, HL_KEY("runnable_ns"), cpu->runnable_ns);
        span.args = hl_trace_take_args(ftrace->trace, &ftrace->scratch);
    }
    span.flags = work->turns_are_async ? HL_SPAN_PAIRED : 0;
    if (work->turns_are_async)
        hl_trace_add_async(work->trace, cpu->track, cpu->track, span);
    else
        hl_trace_add_span(work->trace, cpu->track, span);
}

/* A switch from another thread than the last one switched to means that events are missing. */
static void switch_threads(replay *work, const hl_ftrace_event *event)
{
    cpu_state *cpu = cpu_of(work, event->cpu);
    hl_trace_cover(work->trace, event->time, event->time);
    uint32_t old = event->other == HL_NONE ? cpu->tid : event->other;
    if (old != HL_NONE && old) {
        if (old == cpu->tid)
            add_turn(work, cpu, event);
        hl_ftrace_thread *thread = hl_ftrace_thread_of(work->ftrace, old);
        bool is_preempted = hl_str_starts(hl_trace_text(work->trace, event->name), HL_S("R"));
        thread->runnable_since = is_preempted ? event->time : HL_NO_ID;
        thread->is_running = false;
    }
    hl_ftrace_thread *next = hl_ftrace_thread_of(work->ftrace, event->tid);
    *cpu = (cpu_state){cpu->track, event->tid, event->time, HL_NO_ID};
    if (next->runnable_since != HL_NO_ID)
        cpu->runnable_ns = event->time - next->runnable_since;
    next->runnable_since = HL_NO_ID;
    next->is_running = true;
}

static void play(replay *work, const hl_ftrace_event *event)
{
    if (event->kind <= HL_FTRACE_ASYNC_END) {
        add_edge(work, event);
    } else if (event->kind == HL_FTRACE_SWITCH) {
        switch_threads(work, event);
    } else if (event->kind == HL_FTRACE_GAP) {
        cpu_of(work, event->cpu)->tid = HL_NONE;
    } else if (event->kind == HL_FTRACE_WAKING) {
        hl_ftrace_thread *thread = hl_ftrace_thread_of(work->ftrace, event->tid);
        if (!thread->is_running && thread->runnable_since == HL_NO_ID)
            thread->runnable_since = event->time;
    } else {
        add_mark(work, event);
    }
}

static void report(const replay *work, hl_capture *capture, const char *file,
                   const hl_observer *observer)
{
#define CURE "record with a larger buffer (`atrace -b`, or Perfetto's buffer_size_kb)"
    const hl_ftrace *ftrace = work->ftrace;
    hl_report_lost_events(capture, ftrace->lost, file, "the kernel", CURE, HL_NOTICE_DAMAGE,
                          observer);
    if (ftrace->gaps)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: gaps in which the kernel lost ftrace events: %" PRIu64 "; " CURE, file,
                  ftrace->gaps);
    if (ftrace->overwritten)
        hl_notify(observer, HL_NOTICE_DOUBT,
                  "%s: the start of the trace is missing: the kernel overwrote %" PRIu64
                  " events; " CURE,
                  file, ftrace->overwritten);
    if (ftrace->unread)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: left out ftrace events that are neither atrace's nor scheduling: %" PRIu64,
                  file, ftrace->unread);
}

void hl_ftrace_finish(hl_ftrace *ftrace, hl_capture *capture, const char *file,
                      const hl_observer *observer)
{
    hl_trace *trace = ftrace->trace;
    replay work = {ftrace, trace, .turns_are_async = ftrace->spans > 0};
    for (size_t i = trace->scaffold->first_track; i < trace->tracks.len; i++)
        work.turns_are_async |= trace->tracks.at[i].spans.len > 0;
    if (ftrace->events.len) {
        work.atrace = hl_trace_string(trace, HL_S("atrace"));
        work.sched = hl_trace_string(trace, HL_S("sched"));
    }
    sort_by_time(ftrace->events.at, ftrace->events.len);
    for (size_t i = 0; i < ftrace->events.len; i++)
        play(&work, &ftrace->events.at[i]);
    report(&work, capture, file, observer);
    free(work.roles.at);
    free(work.cpus.at);
    free(work.open_lanes.at);
    hl_map_free(&work.cpu_ids);
    hl_keys_free(&work.lane_ids);
}

void hl_ftrace_free(hl_ftrace *ftrace)
{
    free(ftrace->events.at);
    free(ftrace->threads.at);
    hl_map_free(&ftrace->thread_ids);
    hl_buf_free(&ftrace->scratch);
}
