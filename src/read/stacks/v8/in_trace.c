#include "read/stacks/v8/in_trace.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/sort.h"
#include "model/trace/build.h"
#include "read/stacks/v8/recording.h"

typedef struct {
    hl_fixed time;
    int64_t pid, tid;
    hl_str name, id, data;
} event;

typedef struct {
    hl_v8_recording recording;
    int64_t pid, tid;
} thread_recording;

typedef struct {
    hl_json_profile file;
    HL_VEC(event) events;
    HL_VEC(thread_recording) threads;
    hl_map
        latest; /* The recording that a process and id stand for now, as an index of `current`. */
    hl_ids current;
} reader;

static void list_events(reader *work, hl_str text)
{
    enum { TIME, PID, TID, NAME, ID, ARGS, KEYS };
    static const char *const keys[] = {"ts", "pid", "tid", "name", "id", "args"};
    hl_json json = hl_json_over(text);
    for (const char *start = json.at; hl_json_skip(&json); start = json.at) {
        hl_str values[KEYS];
        hl_json_pick((hl_str){start, (size_t)(json.at - start)}, keys, KEYS, values);
        event one = {0,
                     hl_json_integer(values[PID]),
                     hl_json_integer(values[TID]),
                     values[NAME],
                     values[ID],
                     hl_json_member(values[ARGS], "data")};
        if (hl_parse_signed_fixed(values[TIME], &one.time))
            HL_PUSH(work->events, one);
    }
}

/* Chunks come from another thread than the event that starts them, and so may precede it in the
 * file. */
static int by_time(const void *context, uint32_t a, uint32_t b)
{
    const event *events = context;
    int order = HL_COMPARE(events[a].time, events[b].time);
    return order ? order
                 : hl_json_is(events[b].name, "Profile") - hl_json_is(events[a].name, "Profile");
}

static hl_v8_recording *recording_of(reader *work, const event *one)
{
    uint32_t slot = HL_INTERN(&work->latest, hl_digest_of(one->id).low, (uint64_t)one->pid,
                              work->current, HL_NONE);
    if (work->current.at[slot] == HL_NONE || !hl_json_is(one->name, "ProfileChunk")) {
        work->current.at[slot] = (uint32_t)work->threads.len;
        HL_PUSH(work->threads,
                (thread_recording){{&work->file, .clock = one->time}, one->pid, one->tid});
    }
    return &work->threads.at[work->current.at[slot]].recording;
}

static bool add_event(reader *work, const event *one, hl_error *err)
{
    enum { START, DELTAS, LINES, PROFILE, NODES, SAMPLES, KEYS };
    static const char *const keys[] = {"startTime",  "timeDeltas", "lines",
                                       "cpuProfile", "nodes",      "samples"};
    hl_str outer[KEYS];
    hl_str inner[KEYS];
    hl_json_pick(one->data, keys, KEYS, outer);
    hl_json_pick(outer[PROFILE], keys, KEYS, inner);
    const hl_str *timing = hl_json_is(one->name, "CpuProfile") ? inner : outer;
    hl_v8_recording *recording = recording_of(work, one);
    hl_fixed start;
    if (!hl_json_is(one->name, "ProfileChunk") && hl_parse_signed_fixed(timing[START], &start))
        recording->clock = start;
    hl_v8_columns columns = {inner[SAMPLES], timing[DELTAS], .lines = timing[LINES]};
    return hl_v8_add_nodes(recording, inner[NODES], err) &&
           hl_v8_add_samples(recording, &columns, true, err);
}

static bool commit(reader *work, const hl_trace *trace, hl_error *err)
{
    HL_AUTO(hl_map) names = {0};
    for (size_t i = 0; i < trace->tracks.len; i++)
        if (trace->tracks.at[i].kind == HL_TRACK_THREAD)
            hl_map_intern(&names, (uint64_t)hl_track_process(trace, (uint32_t)i)->pid.number,
                          (uint64_t)trace->tracks.at[i].tid.number, trace->tracks.at[i].name);
    bool ok = true;
    for (size_t i = 0; ok && i < work->threads.len; i++) {
        thread_recording *thread = &work->threads.at[i];
        hl_labels labels = {thread->pid, thread->tid, .input = work->file.input};
        uint32_t name = hl_map_get(&names, (uint64_t)thread->pid, (uint64_t)thread->tid);
        if (name != HL_NONE)
            labels.thread = hl_profile_string(work->file.profile, hl_trace_text(trace, name));
        ok = thread->recording.samples.len == 0 ||
             hl_v8_commit(&thread->recording, labels, trace->origin * (HL_FIXED_ONE / 1000), err);
    }
    return ok &&
           (work->file.profile->metrics.len ||
            hl_fail(err, HL_ERR_INPUT, "it is a trace, with no samples; leave out --kind profile"));
}

void hl_v8_mention_samples(const char *name, const hl_read_request *request)
{
    if (request->kind == HL_KIND_ANY)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "%s: showing its spans; --kind profile shows its JavaScript samples", name);
}

bool hl_v8_read_events(hl_str events, const char *name, const hl_read_request *request,
                       hl_capture *capture, hl_error *err)
{
    reader work = {{.name = name, .request = request, .profile = hl_profile_new()}};
    work.file.input = hl_profile_string(work.file.profile, hl_str_of(name));
    hl_trace_close_input(capture->trace, request->tuning.threads);
    list_events(&work, events);
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(work.events.len, by_time, work.events.at);
    bool ok = HL_ALL(i, work.events.len, add_event(&work, &work.events.at[order[i]], err));
    ok = ok && commit(&work, capture->trace, err);
    if (ok && work.file.damage.count)
        hl_notify(request->observer, HL_NOTICE_DAMAGE,
                  "%s: skipped V8 samples whose time or stack is not in the trace: %" PRIu64, name,
                  work.file.damage.count);
    capture->damaged += work.file.damage.count;
    hl_capture_drop_models(capture);
    capture->profile = work.file.profile;
    for (size_t i = 0; i < work.threads.len; i++)
        hl_v8_recording_free(&work.threads.at[i].recording);
    free(work.threads.at);
    free(work.events.at);
    free(work.current.at);
    hl_map_free(&work.latest);
    hl_buf_free(&work.file.scratch);
    return ok;
}
