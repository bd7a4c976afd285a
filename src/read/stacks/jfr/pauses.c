#include "read/stacks/jfr/pauses.h"

#include "model/trace/build.h"

#define PAUSE_TRACK HL_S("JVM GC pauses")
#define RECORDING_TRACK HL_S("Flight Recorder")
#define RECORDING_CATEGORY HL_S("jfr_recording")

static const char *const categories[HL_PAUSE_KINDS] = {
    [HL_PAUSE_NURSERY] = "gc_nursery",
    [HL_PAUSE_FULL_HEAP] = "gc_full_heap",
    [HL_PAUSE_INITIAL_MARK] = "gc_initial_mark",
    [HL_PAUSE_FINAL_MARK] = "gc_final_mark",
    [HL_PAUSE_UNSTATED] = "gc_other",
};

/* A pause is of the first kind whose word is in its name, which ends with its collector's. */
static const struct {
    const char *word;
    hl_pause_kind kind;
} kinds[] = {
    {"G1New", HL_PAUSE_NURSERY},           {"DefNew", HL_PAUSE_NURSERY},
    {"ParNew", HL_PAUSE_NURSERY},          {"ParallelScavenge", HL_PAUSE_NURSERY},
    {"ZGC Minor", HL_PAUSE_NURSERY},       {"Full", HL_PAUSE_FULL_HEAP},
    {"SerialOld", HL_PAUSE_FULL_HEAP},     {"ParallelOld", HL_PAUSE_FULL_HEAP},
    {"Mark Start", HL_PAUSE_INITIAL_MARK}, {"Init Mark", HL_PAUSE_INITIAL_MARK},
    {"Mark End", HL_PAUSE_FINAL_MARK},     {"Final Mark", HL_PAUSE_FINAL_MARK},
    {"Remark", HL_PAUSE_FINAL_MARK},
};

static hl_pause_kind kind_of(hl_str name)
{
    for (size_t i = 0; i < HL_COUNT(kinds); i++)
        if (hl_str_contains(name, hl_str_of(kinds[i].word)))
            return kinds[i].kind;
    return HL_PAUSE_UNSTATED;
}

void hl_jfr_pauses_start_chunk(hl_jfr_pauses *all, hl_window time)
{
    enum { ROUNDING_NS = 10000000 };
    if (all->recordings.len && llabs(time.from - HL_LAST(all->recordings).time.to) < ROUNDING_NS)
        hl_window_widen(&HL_LAST(all->recordings).time, time.from, time.to);
    else
        HL_PUSH(all->recordings, (hl_jfr_recording){time});
}

void hl_jfr_pauses_add(hl_jfr_pauses *all, hl_jfr_chunk *chunk, const hl_jfr_record *event,
                       int64_t start, bool is_pause)
{
    int64_t duration = hl_jfr_ticks_to_ns(chunk, event->at[HL_JFR_DURATION].number);
    hl_jfr_gc_event one = {start, HL_MAX(duration, 0), event->at[HL_JFR_ID].number};
    one.recording = (uint32_t)all->recordings.len - 1;
    one.name = hl_strings_intern(&all->strings, hl_jfr_text(chunk, event->at[HL_JFR_NAME]));
    one.cause = hl_strings_intern(&all->strings, hl_jfr_text(chunk, event->at[HL_JFR_VALUE]));
    if (is_pause) {
        HL_PUSH(all->pauses, one);
        return;
    }
    hl_map_intern(&all->collections_by_id, one.gc_id, one.recording, all->collections.len);
    HL_PUSH(all->collections, one);
}

void hl_jfr_pauses_free(hl_jfr_pauses *all)
{
    hl_strings_free(&all->strings);
    free(all->pauses.at);
    free(all->recordings.at);
    free(all->collections.at);
    hl_map_free(&all->collections_by_id);
}

static uint32_t add_track(hl_trace *trace, uint32_t process, int64_t tid, hl_str name)
{
    uint32_t track = hl_trace_thread(trace, process, hl_numbered(tid));
    trace->tracks.at[track].name = hl_trace_string(trace, name);
    return track;
}

static hl_span span_of(const hl_jfr_pauses *all, const hl_jfr_gc_event *pause, hl_trace *trace)
{
    HL_AUTO(hl_buf) name = {0};
    HL_AUTO(hl_buf) args = {0};
    hl_buf_add(&name, hl_strings_get(&all->strings, pause->name));
    hl_args_put_uint(&args, HL_KEY("gc_id"), pause->gc_id);
    uint32_t index = hl_map_get(&all->collections_by_id, pause->gc_id, pause->recording);
    if (index != HL_NONE) {
        const hl_jfr_gc_event *collection = &all->collections.at[index];
        hl_buf_printf(&name, " (%s)", hl_strings_get(&all->strings, collection->name).ptr);
        hl_args_put_text(&args, HL_ARG_TEXT, HL_KEY("cause"),
                         hl_strings_get(&all->strings, collection->cause));
    }
    hl_span span = {pause->start, pause->duration, hl_trace_string(trace, hl_buf_str(&name))};
    span.category = hl_trace_string(trace, hl_str_of(categories[kind_of(hl_buf_str(&name))]));
    span.args = hl_trace_take_args(trace, &args);
    return span;
}

/* Returns the track for its pauses. */
static uint32_t add_recording(hl_trace *trace, hl_jfr_recording recording, size_t index)
{
    size_t known = trace->processes.len;
    uint32_t process = hl_trace_process(trace, hl_numbered(recording.pid));
    /* In containers every run has the same pid. No real one has more than 32 bits. */
    if (process < known)
        process = hl_trace_process(trace, hl_numbered((int64_t)index << 32 | recording.pid));
    trace->processes.at[process].name = hl_trace_string(trace, HL_S("java"));
    uint32_t track = add_track(trace, process, 1, PAUSE_TRACK);
    /* The pauses' share of the run is a share of this span. */
    hl_span whole = {recording.time.from, recording.time.to - recording.time.from};
    whole.name = hl_trace_string(trace, HL_S("Recording"));
    whole.category = hl_trace_string(trace, RECORDING_CATEGORY);
    hl_trace_add_span(trace, add_track(trace, process, 2, RECORDING_TRACK), whole);
    return track;
}

void hl_jfr_pauses_to_trace(const hl_jfr_pauses *all, hl_trace *trace)
{
    size_t next = 0;
    for (size_t i = 0; i < all->recordings.len; i++) {
        uint32_t track = add_recording(trace, all->recordings.at[i], i);
        for (; next < all->pauses.len && all->pauses.at[next].recording == i; next++)
            hl_trace_add_span(trace, track, span_of(all, &all->pauses.at[next], trace));
    }
    hl_trace_set_origin(trace, 0);
}

static uint32_t role_of(hl_str category)
{
    for (hl_pause_kind kind = 0; kind < HL_PAUSE_KINDS; kind++)
        if (hl_str_eq(category, hl_str_of(categories[kind])))
            return hl_pause_flags(kind);
    return hl_str_eq(category, RECORDING_CATEGORY) ? HL_SPAN_WRAPPER : 0;
}

bool hl_jfr_track_has_roles(const hl_trace *trace, const hl_track *track)
{
    hl_str name = hl_trace_text(trace, track->name);
    return hl_str_eq(name, PAUSE_TRACK) || hl_str_eq(name, RECORDING_TRACK);
}

void hl_jfr_state_roles(hl_trace *trace)
{
    HL_EACH (hl_track, track, trace->tracks) {
        if (!hl_jfr_track_has_roles(trace, track))
            continue;
        track->has_pauses = hl_str_eq(hl_trace_text(trace, track->name), PAUSE_TRACK);
        for (size_t i = 0; i < track->spans.len; i++)
            track->spans.at[i].flags |= role_of(hl_trace_text(trace, track->spans.at[i].category));
    }
}
