#include "read/stacks/perf/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "agent/protocol.h"
#include "read/stacks/perf/naming.h"
#include "read/stacks/perf/wait_calls.h"
#include "read/stacks/wait_clip.h"

/* Batches follow the size of blocks, so that tests reach several with small files. */
enum { BLOCK_BYTES_FOR_A_SAMPLE = 32, LIVE_BATCH = 32 };

void hl_perf_replay_init(hl_perf_replay *replay, const hl_perf_origin *origin, hl_profile *profile)
{
    *replay = (hl_perf_replay){.profile = profile, .waits.metric = HL_NONE, .first_ns = INT64_MAX};
    hl_perf_code_init(&replay->code, origin);
    /* A recording in progress leaves the other processors to its program. */
    const hl_tuning *tuning = &origin->request->tuning;
    hl_perf_rows_init(&replay->rows, origin->name ? tuning->threads : 1,
                      origin->name ? tuning->block_size / BLOCK_BYTES_FOR_A_SAMPLE : LIVE_BATCH);
}

void hl_perf_replay_free(hl_perf_replay *replay)
{
    hl_perf_events_free(&replay->events);
    hl_perf_processes_free(&replay->processes);
    hl_perf_code_free(&replay->code);
    hl_perf_stacks_free(&replay->stacks);
    hl_perf_queue_free(&replay->queue);
    hl_perf_rows_free(&replay->rows);
    hl_perf_waits_free(&replay->waits);
}

/* An event that was asked for twice samples the same work twice, so the two must not add up. */
static hl_str metric_name_of(hl_perf_events *events, const hl_perf_event *event)
{
    size_t twins = 0;
    for (const hl_perf_event *other = events->list.at; other < event; other++)
        twins += other->type == event->type && other->config == event->config &&
                 hl_str_eq(other->name, event->name);
    hl_str name = hl_perf_metric_name(&events->names, event->name);
    return twins ? hl_str_printf(&events->names, "%.*s#%zu", HL_STR_ARG(name), twins + 1) : name;
}

uint32_t hl_perf_replay_metric(hl_perf_replay *replay, hl_perf_event *event)
{
    if (event->metric == HL_NONE) {
        event->metric = hl_profile_metric(replay->profile, metric_name_of(&replay->events, event),
                                          hl_perf_event_unit(event), true);
        event->ends_waits = hl_str_eq(event->name, HL_S(HL_PERF_OFF_CPU_EVENT));
        replay->profile->metrics.at[event->metric].is_wait |= event->ends_waits;
    }
    if (event->starts_waits)
        replay->waits.metric = event->metric;
    return event->metric;
}

void hl_perf_replay_name_thread(hl_perf_replay *replay, hl_perf_thread *thread, hl_str name)
{
    thread->name = hl_profile_string(replay->profile, name);
    thread->labels = HL_NONE;
}

static int64_t label_id(uint32_t id)
{
    return id == HL_NONE ? HL_NO_ID : id;
}

uint32_t hl_perf_replay_labels(hl_perf_replay *replay, hl_perf_thread *thread)
{
    if (thread->labels != HL_NONE)
        return thread->labels;
    hl_profile *profile = replay->profile;
    hl_labels labels = {label_id(thread->process->pid), label_id(thread->tid), thread->name,
                        hl_profile_string(profile, hl_str_of(replay->code.origin.name)),
                        replay->tags};
    if (!labels.thread) { /* These are perf's names for them. */
        char name[16];
        snprintf(name, sizeof name, ":%" PRId32, (int32_t)thread->tid);
        labels.thread = hl_profile_string(profile, hl_str_of(thread->tid ? name : "swapper"));
    }
    return thread->labels = hl_profile_labels(profile, labels);
}

/* The weight stays unscaled until the end, so that it cannot overflow. */
static hl_row row_of(hl_perf_replay *replay, hl_perf_thread *thread, uint32_t stack,
                     uint32_t metric, uint64_t weight)
{
    return (hl_row){weight, 1, stack, hl_perf_replay_labels(replay, thread), metric};
}

static void add_row(hl_perf_replay *replay, hl_row row, int64_t ns, const hl_perf_path *path)
{
    hl_perf_rows_add(&replay->rows, row, HL_MAX(ns, replay->zero_ns) - replay->zero_ns, path);
}

uint32_t hl_perf_replay_stack(hl_perf_replay *replay, const hl_perf_process *process,
                              const hl_perf_record *record)
{
    return hl_perf_rows_node(&replay->rows,
                             hl_perf_path_of(&replay->stacks, &replay->code, process, record));
}

void hl_perf_replay_add_row(hl_perf_replay *replay, hl_row row, int64_t ns)
{
    add_row(replay, row, ns, NULL);
}

static void add_sample(hl_perf_replay *replay, hl_perf_thread *thread, const hl_perf_record *record,
                       hl_row row)
{
    bool in_user = (record->header.misc & HL_PERF_MODE_MASK) == HL_PERF_IN_USER;
    hl_perf_log_event(replay,
                      (hl_thread_event){replay->now_ns, .tid = thread->tid, .stack = row.stack});
    if (record->sample.is_deferred)
        HL_PUSH(thread->deferred, (hl_perf_deferred_row){row, record->sample.cookie, in_user});
    else
        add_row(replay, row, replay->now_ns, NULL);
}

/* Adds the rows that a thread holds back. Those with the cookie of `stack`, a record of the type
 * HL_PERF_DEFERRED_CHAIN, get its frames as their callers. With null, none does. */
static void settle_deferred(hl_perf_replay *replay, hl_perf_thread *thread,
                            const hl_perf_record *stack)
{
    if (thread->deferred.len == 0)
        return;
    uint32_t user = stack ? hl_perf_replay_stack(replay, thread->process, stack) : HL_ROOT;
    for (size_t i = 0; i < thread->deferred.len; i++) {
        hl_perf_deferred_row held = thread->deferred.at[i];
        if (!stack || held.cookie != stack->sample.cookie)
            replay->orphaned_rows++;
        else if (user != HL_ROOT)
            held.row.stack = held.in_user ? user
                                          : hl_tree_graft(hl_perf_rows_settle(&replay->rows), user,
                                                          held.row.stack, HL_ROOT);
        add_row(replay, held.row, replay->now_ns, NULL);
    }
    thread->deferred.len = 0;
}

/* Says whether --time keeps the sample. */
static bool note_time(hl_perf_replay *replay, uint64_t time)
{
    int64_t ns = time <= INT64_MAX ? (int64_t)time : replay->last_ns;
    if (ns && (replay->code.origin.request->needs.parts & HL_NEED_SAMPLE_TIMES) &&
        !replay->rows.keeps_times) {
        hl_helper_finish(&replay->rows.helper);
        replay->rows.keeps_times = true;
    }
    if (replay->samples++ == 0)
        replay->start_ns = ns;
    if (!hl_time_range_holds(&replay->code.origin.request->time, ns - replay->start_ns))
        return false;
    replay->first_ns = HL_MIN(replay->first_ns, ns);
    replay->last_ns = HL_MAX(replay->last_ns, ns);
    replay->now_ns = ns;
    return true;
}

/* A group's leader samples for all of it: each member weighs what it has counted since. */
static void add_readings(hl_perf_replay *replay, hl_perf_thread *thread,
                         const hl_perf_record *record, uint32_t stack)
{
    const hl_perf_sample *sample = &record->sample;
    for (size_t at = 0; at < sample->readings.len; at += sample->reading_size) {
        const char *reading = sample->readings.ptr + at;
        hl_perf_counter *counter =
            hl_perf_events_counter(&replay->events, hl_load_le64(reading + sample->reading_id_at));
        if (!counter)
            continue;
        hl_perf_event *event = &replay->events.list.at[counter->event];
        uint64_t *last = hl_perf_events_last_count(&replay->events, counter, record->tid);
        uint64_t count = hl_load_le64(reading);
        /* A count that fell is that of a new thread with a used id. */
        uint64_t gain = count >= *last ? count - *last : event->is_inherited ? count : 0;
        *last = count;
        if (gain == 0)
            continue;
        uint32_t metric = hl_perf_replay_metric(replay, event);
        if (stack != HL_NONE)
            add_sample(replay, thread, record, row_of(replay, thread, stack, metric, gain));
    }
}

/* `perf record --off-cpu` dates a long wait by its end. It sums up the others by stack, and dates
 * those sums to the end of time. */
static void add_ended_wait(hl_perf_replay *replay, hl_perf_thread *thread,
                           const hl_perf_record *record, uint32_t metric)
{
    const hl_time_range *range = &replay->code.origin.request->time;
    uint64_t length = record->sample.period;
    int64_t ns = HL_PERF_UNDATED;
    if (record->time <= INT64_MAX && length <= record->time) {
        note_time(replay, record->time);
        int64_t since_start = (int64_t)(record->time - length) - replay->start_ns;
        if (!hl_clip_wait(range, &since_start, &length))
            return;
        ns = since_start + replay->start_ns;
    } else {
        replay->samples++;
        replay->undated_waits++;
        if (range->given)
            return;
    }
    uint32_t stack = hl_perf_replay_stack(replay, thread->process, record);
    hl_perf_rows_add(&replay->rows, row_of(replay, thread, stack, metric, length), ns, NULL);
}

static void settle_timed(hl_perf_replay *replay, hl_perf_thread *thread)
{
    hl_perf_timed timed = thread->timed;
    thread->timed = (hl_perf_timed){0};
    if (timed.weight)
        add_sample(replay, thread, &(hl_perf_record){0},
                   row_of(replay, thread, timed.stack, timed.metric, timed.weight));
}

/* Where Python's frames cannot be read in time from outside, a timer in each of its threads reads
 * them. The kernel's samples then supply only the weight, so that all programs share one metric:
 * those that follow a timer's sample are added up under its stack. */
static void apply_python_time(hl_perf_replay *replay, hl_perf_thread *thread,
                              const hl_perf_record *record)
{
    enum { MOST_SAMPLES = 256 }; /* The timer has stopped if it lets so many go by. */
    uint32_t stack = hl_perf_replay_stack(replay, thread->process, record);
    note_time(replay, record->time);
    settle_timed(replay, thread);
    thread->timed = (hl_perf_timed){.stack = stack, .samples_left = MOST_SAMPLES};
}

static bool leaves_to_timer(hl_perf_thread *thread, const hl_perf_record *record, uint32_t metric)
{
    if (!thread->timed.samples_left || record->event->starts_waits)
        return false;
    thread->timed.samples_left--;
    thread->timed.weight += record->sample.period;
    thread->timed.metric = metric;
    return true;
}

static bool needs_stack_at_once(const hl_perf_replay *replay, const hl_perf_record *record)
{
    return record->sample.readings.len || record->sample.is_deferred ||
           record->event->starts_waits || replay->waits.keeps_schedule;
}

static void apply_sample(hl_perf_replay *replay, hl_perf_thread *thread,
                         const hl_perf_record *record)
{
    uint32_t metric = hl_perf_replay_metric(replay, record->event);
    if (record->event->ends_waits) {
        add_ended_wait(replay, thread, record, metric);
        return;
    }
    bool is_kept = !leaves_to_timer(thread, record, metric) && note_time(replay, record->time);
    uint32_t stack = HL_NONE;
    hl_perf_path path = {0};
    if (is_kept)
        path = hl_perf_path_of(&replay->stacks, &replay->code, thread->process, record);
    if (is_kept && needs_stack_at_once(replay, record))
        stack = hl_perf_rows_node(&replay->rows, path);
    else if (is_kept)
        add_row(replay, row_of(replay, thread, HL_NONE, metric, record->sample.period),
                replay->now_ns, &path);
    replay->guest_samples += (record->header.misc & HL_PERF_MODE_MASK) > HL_PERF_IN_USER;
    hl_perf_set_runnable(&replay->waits, thread, true, record->time);
    thread->wait.since = 0; /* It runs, so the end of any wait was lost. */
    if (record->sample.readings.len)
        add_readings(replay, thread, record, stack);
    else if (stack != HL_NONE && !record->event->starts_waits)
        add_sample(replay, thread, record,
                   row_of(replay, thread, stack, metric, record->sample.period));
    else if (stack != HL_NONE && !thread->has_ended && thread->tid && thread->tid != HL_NONE)
        thread->wait = (hl_perf_wait){record->time, stack};
}

static void apply_any_sample(hl_perf_replay *replay, hl_perf_thread *thread,
                             const hl_perf_record *record)
{
    if (record->event->woken_tid_at)
        hl_perf_apply_wake(replay, thread, record);
    else if (record->event->agent_event == 1 + HL_AGENT_CALL)
        hl_perf_apply_call(replay, thread, record);
    else if (record->event->agent_event == 1 + HL_AGENT_PYTHON_TIME)
        apply_python_time(replay, thread, record);
    else
        apply_sample(replay, thread, record);
}

static void apply_mmap(hl_perf_replay *replay, hl_perf_process *process,
                       const hl_perf_record *record)
{
    hl_perf_mmap given = record->mmap;
    const hl_perf_mmap *mmap = &given;
    bool is_agent = replay->agent_path && hl_str_starts(given.path, HL_S("/memfd:" HL_AGENT_NAME));
    if (is_agent)
        given.path = hl_str_of(replay->agent_path);
    unsigned mode = record->header.misc & HL_PERF_MODE_MASK;
    if (mode == HL_PERF_IN_KERNEL)
        hl_perf_code_map_kernel(&replay->code, mmap);
    else if (record->header.misc & HL_PERF_MAPS_DATA)
        hl_perf_map(&replay->processes, process,
                    (hl_mapping){mmap->start, mmap->start + mmap->length, 0, HL_NONE});
    else if (mode == HL_PERF_IN_USER)
        hl_perf_code_map(&replay->code, &replay->processes, process, mmap);
    const hl_mapping *mapped = is_agent ? hl_perf_mapping_at(process, mmap->start) : NULL;
    if (mapped && mapped->module != HL_NONE)
        replay->code.has_agent = replay->code.modules.at[mapped->module].is_agent = true;
}

static void apply(hl_perf_replay *replay, const hl_perf_record *record)
{
    hl_perf_processes *all = &replay->processes;
    hl_perf_thread *thread = hl_perf_thread_of(all, record->pid, record->tid);
    uint16_t misc = record->header.misc;
    if (record->time <= INT64_MAX)
        replay->code.last_time = HL_MAX(replay->code.last_time, record->time);
    if (replay->listener && replay->listener->hear(replay->listener, thread, record))
        return;
    switch (record->header.type) {
    case HL_PERF_SAMPLE:
        apply_any_sample(replay, thread, record);
        break;
    case HL_PERF_DEFERRED_CHAIN:
        settle_deferred(replay, thread, record);
        break;
    case HL_PERF_KERNEL_SYMBOL:
        hl_perf_code_add_kernel_symbol(&replay->code, &record->mmap);
        break;
    case HL_PERF_MMAP:
    case HL_PERF_MMAP2:
        apply_mmap(replay, thread->process, record);
        break;
    case HL_PERF_COMM:
        settle_timed(replay, thread);
        /* After an exec the old mappings stay, since its last samples still return into them. */
        hl_perf_replay_name_thread(replay, thread, record->name);
        /* A command's exec is the first that is seen of it. */
        hl_perf_log_event(replay, (hl_thread_event){(int64_t)record->time, .tid = thread->tid});
        if ((misc & HL_PERF_COMM_OF_EXEC) && !thread->process->first_exec)
            thread->process->first_exec = record->time;
        break;
    case HL_PERF_FORK:
        if (misc & HL_PERF_FORK_WAS_EARLIER)
            break;
        hl_perf_set_runnable(&replay->waits, thread, false,
                             record->time); /* The last owner of its id. */
        hl_perf_fork(hl_perf_thread_of(all, record->parent.pid, record->parent.tid), thread,
                     record->time);
        hl_perf_set_runnable(&replay->waits, thread, true, record->time);
        hl_perf_log_event(replay,
                          (hl_thread_event){(int64_t)record->time, .tid = thread->tid,
                                            .waker = record->parent.tid, .kind = HL_THREAD_STARTS});
        break;
    case HL_PERF_EXIT:
        thread->wait.since = 0;
        settle_timed(replay, thread);
        hl_perf_settle_waits(replay, thread, record->time);
        hl_perf_log_event(replay, (hl_thread_event){(int64_t)record->time, .tid = thread->tid,
                                                    .kind = HL_THREAD_ENDS});
        thread->has_ended = true;
        thread->process->ended |= record->pid == record->tid;
        break;
    case HL_PERF_SWITCH:
    case HL_PERF_SWITCH_CPU_WIDE:
        hl_perf_apply_switch(replay, thread, record);
        break;
    case HL_PERF_LOST:
        replay->lost_records += record->lost;
        break;
    case HL_PERF_LOST_SAMPLES:
        replay->lost_samples += misc & HL_PERF_LOST_TO_FILTER ? 0 : record->lost;
        break;
    case HL_PERF_THROTTLE:
        replay->throttles++;
        break;
    default:
        replay->unknown_records += record->header.type > HL_PERF_LAST_OF_KERNEL;
        break;
    }
}

static void deliver(void *context, hl_str bytes)
{
    hl_perf_replay *replay = context;
    hl_perf_record record;
    if (hl_perf_decode(&replay->events, bytes, &record))
        apply(replay, &record);
}

bool hl_perf_replay_add(hl_perf_replay *replay, hl_str record)
{
    bool ends_round = hl_perf_header_at(record.ptr).type == HL_PERF_END_OF_ROUND;
    if (!ends_round) {
        hl_perf_record decoded;
        if (!hl_perf_decode(&replay->events, record, &decoded))
            return false;
        if (decoded.time == 0 || decoded.time == UINT64_MAX)
            apply(replay, &decoded);
        else
            ends_round = hl_perf_queue_add(&replay->queue, decoded.time, record);
    }
    if (ends_round)
        hl_perf_queue_end_round(&replay->queue, deliver, replay);
    if (ends_round && replay->listener)
        replay->listener->end_round(replay->listener);
    return true;
}

void hl_perf_replay_flush(hl_perf_replay *replay, uint64_t now)
{
    hl_perf_queue_end_round(&replay->queue, deliver, replay);
    hl_perf_queue_end_round(&replay->queue, deliver, replay);
    for (size_t i = 0; i < replay->processes.threads.len; i++) {
        hl_perf_thread *thread = replay->processes.threads.at[i];
        hl_perf_settle_waits(replay, thread, now);
        settle_deferred(replay, thread, NULL);
        settle_timed(replay, thread);
    }
    hl_perf_release_waits(replay, UINT64_MAX);
    replay->waits.keeps_schedule = false; /* It is that of the first run. */
}

bool hl_perf_replay_finish(hl_perf_replay *replay, hl_error *err)
{
    hl_profile *profile = replay->profile;
    hl_perf_rows *rows = &replay->rows;
    uint32_t *named = hl_perf_name_stacks(&replay->code, hl_perf_rows_settle(rows), profile);
    bool ok = true;
    hl_perf_name_rows_and_waits(replay, named);
    HL_EACH (hl_row, row, rows->sums) {
        hl_fixed scaled;
        ok &= !__builtin_mul_overflow(row->weight, HL_FIXED_ONE, &scaled);
        row->weight = scaled;
    }
    free(named);
    profile->rooted_at_threads = true;
    if (replay->last_ns > replay->first_ns)
        profile->duration_ns = replay->last_ns - replay->first_ns;
    ok = ok ? hl_profile_add_all(profile, rows->sums.at, rows->sums.len, err)
            : hl_fail(err, HL_ERR_INPUT, "its weights add up to more than 1e29");
    rows->times.origin_ns = replay->zero_ns ? 0 : replay->start_ns;
    if (ok)
        hl_profile_add_times(profile, rows->sums.at, &rows->times);
    return ok;
}
