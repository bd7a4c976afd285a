#include "read/stacks/jfr/events.h"

#include "model/units.h"
#include "read/stacks/wait_clip.h"

#define HOUR_NS INT64_C(3600000000000)

typedef struct {
    hl_jfr_events *events;
    hl_jfr_chunk *chunk;
    bool has_default_state; /* Its thread states include STATE_DEFAULT. */
    hl_jfr_record fields;   /* Of the event in hand. */
    int64_t start_ns;
    hl_jfr_metric metric;
} reader;

static uint64_t number(const reader *work, hl_jfr_use use)
{
    return work->fields.at[use].number;
}

static bool says(const reader *work, hl_jfr_use use, const char *text)
{
    return hl_str_eq(hl_jfr_text(work->chunk, work->fields.at[use]), hl_str_of(text));
}

static uint64_t duration_ns(const reader *work)
{
    int64_t ns = hl_jfr_ticks_to_ns(work->chunk, number(work, HL_JFR_DURATION));
    return (uint64_t)HL_MAX(ns, 0);
}

/* Says whether it is within --time. */
static bool hold(hl_jfr_events *events, hl_row row, int64_t time_ns, bool is_truncated)
{
    hl_hold_row(&events->held, row, time_ns);
    if (!hl_time_range_holds(&events->held.request->time, time_ns))
        return false;
    events->totals[row.metric] += row.weight;
    events->truncated[row.metric] += is_truncated ? row.weight : 0;
    return true;
}

static hl_row row_of(reader *work, uint64_t weight, bool *is_truncated)
{
    hl_jfr_constants *constants = &work->events->constants;
    hl_jfr_stack stack = hl_jfr_stack_of(constants, work->fields.at[HL_JFR_STACK]);
    *is_truncated = stack.is_truncated;
    return (hl_row){weight * HL_FIXED_ONE, 1, stack.node,
                    hl_jfr_labels_of(constants, &work->fields), work->metric};
}

static void add(reader *work, uint64_t weight, uint64_t samples)
{
    bool is_truncated;
    hl_row row = row_of(work, weight, &is_truncated);
    row.samples = samples;
    hold(work->events, row, work->start_ns, is_truncated);
}

static bool samples_wall_clock(const hl_jfr_events *events)
{
    return hl_str_eq(hl_profile_text(events->constants.profile, events->sampled_event),
                     HL_S("wall"));
}

/* async-profiler writes wall-clock samples as this event too, before version 3 or with `nobatch`.
 * Where it can take both kinds at once, its CPU samples are those of STATE_DEFAULT. */
static void take_execution(reader *work)
{
    bool is_wall = work->has_default_state ? !says(work, HL_JFR_STATE, "STATE_DEFAULT")
                                           : samples_wall_clock(work->events);
    work->metric = is_wall ? HL_JFR_WALL : work->metric;
    add(work, 1, 1);
}

/* One event stands for a run of samples of a sleeping thread, so it is spread over their times. */
static void take_wall(reader *work)
{
    enum { LONGEST_RUN = 1000 };
    const hl_jfr_events *events = work->events;
    uint32_t samples = (uint32_t)number(work, HL_JFR_AMOUNT);
    const hl_read_request *request = events->held.request;
    bool times_matter = request->time.given || (request->needs.parts & HL_NEED_ACTIVITY);
    if (!times_matter || samples < 2 || samples > LONGEST_RUN) {
        add(work, samples, samples);
        return;
    }
    int64_t step = (int64_t)duration_ns(work) / (samples - 1);
    if (step == 0)
        step = events->wall_interval_ns;
    for (uint32_t i = 0; i < samples; i++, work->start_ns += step)
        add(work, 1, 1);
}

static void take_sample(reader *work)
{
    add(work, 1, 1);
}

/* An allocation that needed a new buffer (TLAB) stands for all that the buffer will hold. */
static uint64_t bytes_of(const reader *work)
{
    uint64_t buffer = number(work, HL_JFR_TLAB_SIZE);
    int64_t bytes = (int64_t)(buffer ? buffer : number(work, HL_JFR_AMOUNT));
    return (uint64_t)HL_MAX(bytes, 0);
}

static void take_bytes(reader *work)
{
    add(work, bytes_of(work), 1);
}

static hl_jfr_thread *thread_of(reader *work)
{
    hl_jfr_events *events = work->events;
    uint32_t index =
        HL_INTERN(&events->thread_indexes, number(work, HL_JFR_THREAD),
                  events->pauses.recordings.len, events->threads, (hl_jfr_thread){INT64_MAX});
    return &events->threads.at[index];
}

static void take_thread_start(reader *work)
{
    thread_of(work)->started_ns = work->start_ns;
}

/* Its weight is all that its thread has allocated since its last sample, or since it started. */
static void take_allocation_sample(reader *work)
{
    hl_jfr_events *events = work->events;
    hl_jfr_thread *thread = thread_of(work);
    if (thread->first.samples) {
        events->heaviest_later_sample =
            HL_MAX(events->heaviest_later_sample, bytes_of(work) * HL_FIXED_ONE);
        take_bytes(work);
        return;
    }
    thread->first = row_of(work, bytes_of(work), &thread->is_first_truncated);
    thread->first_ns = work->start_ns;
    work->fields.at[HL_JFR_CLASS] = (hl_jfr_value){0};
    thread->own_labels = hl_jfr_labels_of(&events->constants, &work->fields);
}

/* Newer JDKs count from the recording's start, and an older one's thread may have allocated little
 * by then. So a first sample loses its stack only if it outweighs every ordinary sample. */
void hl_jfr_add_first_samples(hl_jfr_events *events)
{
    hl_profile *profile = events->constants.profile;
    hl_fixed usual = events->heaviest_later_sample;
    HL_EACH (const hl_jfr_thread, thread, events->threads) {
        hl_row row = thread->first;
        if (thread->started_ns > thread->first_ns && usual && row.weight > usual) {
            hl_frame frame = {hl_profile_string(profile, HL_S(HL_JFR_BACKLOG))};
            row.stack = hl_tree_child(&profile->tree, HL_ROOT, hl_profile_frame(profile, frame));
            row.labels = thread->own_labels;
            events->backlog += hold(events, row, thread->first_ns, false) ? row.weight : 0;
        } else if (row.samples) {
            hold(events, row, thread->first_ns, thread->is_first_truncated);
        }
    }
}

static void take_duration(reader *work)
{
    add(work, duration_ns(work), 1);
}

static void take_wait(reader *work)
{
    uint64_t ns = duration_ns(work);
    /* The file has this metric even if --time leaves none of it. */
    work->events->held.kinds |= 1U << work->metric;
    work->events->wait_kinds |= 1U << work->metric;
    if (hl_clip_wait(&work->events->held.request->time, &work->start_ns, &ns))
        add(work, ns, 1);
}

/* The JDK records every park, and most are of idle threads that wait for work. async-profiler
 * records only those on locks. */
static void take_park(reader *work)
{
    hl_str blocker = hl_jfr_class_name(&work->events->constants, work->fields.at[HL_JFR_CLASS]);
    bool is_lock = hl_str_take(&blocker, HL_S("java.util.concurrent.")) &&
                   hl_str_starts_in(blocker, "locks.Reentrant locks.StampedLock Semaphore");
    if (is_lock || work->events->sampled_event)
        work->metric = HL_JFR_LOCK;
    take_wait(work);
}

static bool is_about(const reader *work, hl_str type_name)
{
    uint32_t type = hl_map_get(&work->chunk->type_indexes, number(work, HL_JFR_ID), 0);
    return type != HL_NONE && hl_str_eq(work->chunk->types.at[type].name, type_name);
}

/* The JDK writes "20 ms", and async-profiler nanoseconds. 0 unless it is such an interval. */
static int64_t interval_of(const reader *work)
{
    hl_str text = hl_jfr_text(work->chunk, work->fields.at[HL_JFR_VALUE]);
    hl_str count = hl_str_take_until(&text, HL_S(" "));
    uint64_t units = 0;
    int64_t unit_ns = text.len ? hl_unit_nanoseconds(text) : 1;
    bool is_usable =
        unit_ns && hl_parse_u64(count, &units) && units <= (uint64_t)(HOUR_NS / unit_ns);
    return is_usable ? (int64_t)units * unit_ns : 0;
}

static void take_setting(reader *work)
{
    hl_jfr_events *events = work->events;
    if (says(work, HL_JFR_NAME, "event") && is_about(work, HL_S("jdk.ActiveRecording"))) {
        hl_str event = hl_jfr_text(work->chunk, work->fields.at[HL_JFR_VALUE]);
        events->sampled_event =
            hl_profile_string(events->constants.profile, event.len ? event : HL_S("cpu"));
        /* async-profiler's defaults, which the settings that follow write as 0. */
        events->interval_ns = 10000000;
        events->wall_interval_ns = 50000000;
    }
    if (!is_about(work, HL_S("jdk.ExecutionSample")))
        return;
    bool is_interval = says(work, HL_JFR_NAME, "interval") || says(work, HL_JFR_NAME, "period");
    int64_t interval = interval_of(work);
    if (interval &&
        (says(work, HL_JFR_NAME, "wall") || (is_interval && samples_wall_clock(events))))
        events->wall_interval_ns = interval;
    else if (interval && is_interval)
        events->interval_ns = interval;
}

static void take_pause(reader *work)
{
    hl_jfr_pauses_add(&work->events->pauses, work->chunk, &work->fields, work->start_ns, true);
}

static void take_collection(reader *work)
{
    hl_jfr_pauses_add(&work->events->pauses, work->chunk, &work->fields, work->start_ns, false);
}

static void take_pid(reader *work)
{
    HL_LAST(work->events->pauses.recordings).pid = (uint32_t)number(work, HL_JFR_ID);
}

static void take_lost_samples(reader *work)
{
    work->events->lost_samples += (uint32_t)number(work, HL_JFR_AMOUNT);
}

static void take_lost_bytes(reader *work)
{
    work->events->lost_bytes += number(work, HL_JFR_AMOUNT);
}

#define NO_STACK HL_JFR_METRICS

static const struct {
    const char *name;
    void (*take)(reader *work);
    hl_jfr_metric metric;
} event_types[] = {
    {"jdk.ExecutionSample", take_execution, HL_JFR_CPU},
    {"jdk.CPUTimeSample", take_duration, HL_JFR_CPU_TIME},
    {"jdk.NativeMethodSample", take_sample, HL_JFR_NATIVE},
    {"profiler.WallClockSample", take_wall, HL_JFR_WALL},
    {"jdk.ObjectAllocationInNewTLAB", take_bytes, HL_JFR_ALLOC},
    {"jdk.ObjectAllocationOutsideTLAB", take_bytes, HL_JFR_ALLOC},
    {"jdk.ObjectAllocationSample", take_allocation_sample, HL_JFR_ALLOC_SAMPLED},
    {"jdk.ThreadStart", take_thread_start, HL_JFR_ALLOC_SAMPLED},
    {"profiler.LiveObject", take_bytes, HL_JFR_LIVE},
    {"profiler.Malloc", take_bytes, HL_JFR_MALLOC},
    {"jdk.JavaMonitorEnter", take_wait, HL_JFR_LOCK},
    {"jdk.ThreadPark", take_park, HL_JFR_PARK},
    {"profiler.NativeLock", take_wait, HL_JFR_NATIVE_LOCK},
    {"jdk.GCPhasePause", take_pause, NO_STACK},
    {"jdk.GarbageCollection", take_collection, NO_STACK},
    {"jdk.ActiveSetting", take_setting, NO_STACK},
    {"jdk.JVMInformation", take_pid, NO_STACK},
    {"jdk.CPUTimeSamplesLost", take_lost_samples, NO_STACK},
    {"jdk.DataLoss", take_lost_bytes, NO_STACK},
};

/* For each of the chunk's types, its row of that table or HL_NONE. The caller frees them. */
static uint32_t *match_types(reader *work)
{
    hl_jfr_chunk *chunk = work->chunk;
    uint32_t *rows = hl_alloc_ids(chunk->types.len);
    for (uint32_t type = 0; type < chunk->types.len; type++) {
        hl_str name = chunk->types.at[type].name;
        for (uint32_t i = 0; i < HL_COUNT(event_types); i++)
            if (hl_str_eq(name, hl_str_of(event_types[i].name)) &&
                (work->events->wants_stacks || event_types[i].metric == NO_STACK))
                rows[type] = i;
        hl_jfr_field state = {.type = type, .is_key = true};
        if (hl_str_eq(name, HL_S("jdk.types.ThreadState")))
            work->has_default_state =
                hl_str_eq(hl_jfr_text(chunk, (hl_jfr_value){0, &state}), HL_S("STATE_DEFAULT"));
    }
    return rows;
}

void hl_jfr_read_events(hl_jfr_events *events, int64_t start_ns, uint64_t offset)
{
    hl_jfr_chunk *chunk = events->constants.chunk;
    reader work = {events, chunk};
    uint32_t *rows = match_types(&work);
    hl_jfr_cursor in = hl_jfr_cursor_at(chunk, HL_JFR_HEADER_SIZE);
    hl_jfr_cursor fields;
    for (uint64_t type_id; hl_jfr_take_event(&in, &type_id, &fields);) {
        uint32_t type = hl_map_get(&chunk->type_indexes, type_id, 0);
        if (type == HL_NONE || rows[type] == HL_NONE)
            continue;
        uint64_t place = offset + (uint64_t)((const char *)fields.at - chunk->bytes.ptr);
        work.fields = (hl_jfr_record){0};
        if (!hl_jfr_take_record(chunk, &fields, type, &work.fields)) {
            hl_damage_add(&events->damage, place, chunk->types.at[type].name);
            continue;
        }
        events->usable++;
        work.start_ns =
            start_ns + hl_jfr_ticks_to_ns(chunk, number(&work, HL_JFR_START) - chunk->start_ticks);
        work.metric = event_types[rows[type]].metric;
        event_types[rows[type]].take(&work);
    }
    free(rows);
    hl_jfr_constants_forget(&events->constants);
}

void hl_jfr_events_free(hl_jfr_events *events)
{
    hl_jfr_constants_free(&events->constants);
    hl_held_rows_free(&events->held);
    hl_jfr_pauses_free(&events->pauses);
    free(events->threads.at);
    hl_map_free(&events->thread_indexes);
}
