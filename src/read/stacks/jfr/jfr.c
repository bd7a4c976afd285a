/* Java Flight Recorder's files, from the JDK or async-profiler: a series of chunks, of which one at
 * a time is in memory. */
#include <inttypes.h>
#include <stdio.h>

#include "model/trace/build.h"
#include "model/units.h"
#include "read/format.h"
#include "read/stacks/jfr/events.h"

#define MAGIC HL_S("FLR\0")
#define LARGEST_CHUNK (HL_NONE - 1) /* Offsets in it are ids. */
#define FARTHEST_NS ((int64_t)1 << 59)

typedef struct {
    hl_source *source;
    const char *name;
    const hl_read_request *request;
    hl_jfr_chunk chunk;
    hl_jfr_events events;
    uint64_t offset; /* Of the next chunk. */
    size_t chunks;   /* That were read. */
    int64_t started_ns, duration_ns;
    hl_window uncovered;
    /* Where reading stopped before the end, if it did. */
    enum { WHOLE, CUT_OFF, CORRUPT } ending;
    uint64_t stop;
} reader;

static bool check_header(hl_str header, hl_error *err)
{
    enum { HAS_VARINTS = 1 };
    unsigned major = (unsigned)hl_jfr_big_endian(header.ptr + 4, 2);
    if (major != 1 && major != 2)
        return hl_fail(err, HL_ERR_INPUT,
                       "its format is version %u, and hotlap reads 1 and 2; record with OpenJDK "
                       "8u262 or later, or async-profiler 2 or later",
                       major);
    return (header.ptr[HL_JFR_HEADER_SIZE - 1] & HAS_VARINTS) ||
           hl_fail(err, HL_ERR_INPUT, "its integers are not compressed, as every JVM's are");
}

/* In pieces, so that a wrong size costs no memory. */
static bool load(reader *work, uint64_t size, hl_error *err)
{
    enum { PIECE = 1 << 20 };
    hl_buf *bytes = &work->chunk.bytes;
    bytes->len = 0;
    for (size_t got = PIECE; got == PIECE; bytes->len += got) {
        size_t want = HL_MIN(size - bytes->len, PIECE);
        if (!hl_source_read(work->source, hl_buf_reserve(bytes, want), want, &got, err))
            return false;
        if (bytes->len + got > LARGEST_CHUNK)
            return hl_fail(err, HL_ERR_INPUT, "a chunk is larger than the limit of 4 GiB");
    }
    return true;
}

static void take_chunk(reader *work)
{
    const hl_jfr_chunk *chunk = &work->chunk;
    if (work->chunks++ == 0)
        work->started_ns = chunk->start_ns;
    int64_t start = HL_MAX(HL_MIN(chunk->start_ns - work->started_ns, FARTHEST_NS), -FARTHEST_NS);
    hl_jfr_pauses_start_chunk(&work->events.pauses, (hl_window){start, start + chunk->duration_ns});
    work->duration_ns += hl_window_cover(&work->uncovered, start, start + chunk->duration_ns);
    hl_jfr_read_events(&work->events, start, work->offset);
}

static bool read_chunk(reader *work, hl_str header, hl_error *err)
{
    work->stop = work->offset;
    if (!hl_str_starts(header, MAGIC) || header.len < HL_JFR_HEADER_SIZE) {
        work->ending = header.len < HL_JFR_HEADER_SIZE ? CUT_OFF : CORRUPT;
        return true;
    }
    /* A recorder that was killed has not filled in the size. */
    uint64_t size = hl_jfr_big_endian(header.ptr + 8, 8);
    size = size > HL_JFR_HEADER_SIZE ? size : UINT64_MAX;
    if (!check_header(header, err) || !load(work, size, err))
        return false;
    hl_jfr_chunk *chunk = &work->chunk;
    bool is_whole = chunk->bytes.len == size;
    size_t fault = hl_jfr_chunk_open(chunk, is_whole);
    if (chunk->sound_size)
        take_chunk(work);
    work->ending = !is_whole ? CUT_OFF : fault < chunk->bytes.len ? CORRUPT : WHOLE;
    work->stop += chunk->sound_size;
    work->offset += chunk->bytes.len;
    hl_progress(work->request->observer, work->name, hl_source_position(work->source),
                hl_source_size(work->source));
    return true;
}

static bool report_early_end(reader *work, hl_capture *out, hl_error *err)
{
    uint64_t rest = 0;
    if (!hl_source_skip_rest(work->source, &rest, err))
        return false;
    if (work->chunks == 0)
        return hl_fail(err, HL_ERR_INPUT, "%s",
                       work->ending == CUT_OFF
                           ? "it is cut off before the names of its methods; copy it again, or "
                             "stop the recording before the JVM is killed"
                           : "its first chunk is corrupt; copy or record it again");
    if (work->ending == CORRUPT &&
        !hl_damage_check_rest(work->stop, work->offset + rest - work->stop, "jfr", work->request,
                              err))
        return false;
    hl_notify(work->request->observer, HL_NOTICE_DAMAGE,
              "%s: it is %s; the results cover its first %" PRIu64 " bytes", work->name,
              work->ending == CUT_OFF ? "cut off" : "corrupt", work->stop);
    out->damaged++;
    return true;
}

static bool read_chunks(reader *work, hl_capture *out, hl_error *err)
{
    while (work->ending == WHOLE) {
        hl_str header;
        if (!hl_source_peek(work->source, HL_JFR_HEADER_SIZE, &header, err))
            return false;
        if (header.len == 0)
            return true;
        if (!read_chunk(work, header, err))
            return false;
    }
    return report_early_end(work, out, err);
}

static void report_losses(const reader *work, hl_capture *out)
{
    const hl_jfr_events *events = &work->events;
    const hl_observer *observer = work->request->observer;
    hl_damage_report(&events->damage, work->name, "skipped events that end too early", observer);
    out->damaged += events->damage.count;
    out->usable = events->usable;
    hl_report_lost_events(out, events->lost_samples, work->name, "the JVM",
                          "lengthen jdk.CPUTimeSample#throttle", HL_NOTICE_DOUBT, observer);
    if (events->lost_bytes)
        hl_report_doubt(observer, HL_NOTICE_DOUBT, HL_LOST_EVENTS, work->name,
                        "record with -XX:FlightRecorderOptions:memorysize=100m",
                        "the JVM lost %" PRIu64
                        " bytes of events while recording, so totals are too low",
                        events->lost_bytes);
}

static void report_truncation(const reader *work, hl_jfr_metric metric, hl_str name)
{
    double share = hl_fixed_share(work->events.truncated[metric], work->events.totals[metric]);
    if (share < 0.05)
        return;
    char problem[160];
    snprintf(problem, sizeof problem,
             "%.1f%% of the metric %.*s is in stacks that the JVM cut off, so outer callers' "
             "totals are too low",
             100 * share, HL_STR_ARG(name));
    hl_notify_doubt(work->request->observer, HL_NOTICE_DOUBT,
                    (hl_doubt){HL_S(HL_TRUNCATED_STACKS), share, hl_str_of(problem),
                               HL_S("record with -XX:FlightRecorderOptions:stackdepth=2048"),
                               hl_str_of(work->name)});
}

static void report_backlog(const reader *work)
{
    const hl_jfr_events *events = &work->events;
    double share = hl_fixed_share(events->backlog, events->totals[HL_JFR_ALLOC_SAMPLED]);
    if (share >= 0.01)
        hl_notify(work->request->observer, HL_NOTICE_CHOICE,
                  "%s: %.0f%% of the allocation is " HL_JFR_BACKLOG ", which the JVM adds to a "
                  "thread's first sample; `--ignore 'before the recording'` leaves it out",
                  work->name, 100 * share);
}

static const struct {
    const char *name, *unit;
} metrics[HL_JFR_METRICS] = {
    [HL_JFR_CPU] = {"cpu", "samples"},
    [HL_JFR_CPU_TIME] = {"cpu_time", "ns"},
    [HL_JFR_WALL] = {"wall", "samples"},
    [HL_JFR_ALLOC] = {"alloc/bytes", "bytes"},
    [HL_JFR_ALLOC_SAMPLED] = {"alloc/bytes", "bytes"},
    [HL_JFR_LOCK] = {"lock", "ns"},
    [HL_JFR_PARK] = {"park", "ns"},
    [HL_JFR_NATIVE] = {"native", "samples"},
    [HL_JFR_LIVE] = {"live/bytes", "bytes"},
    [HL_JFR_MALLOC] = {"malloc/bytes", "bytes"},
    [HL_JFR_NATIVE_LOCK] = {"native_lock", "ns"},
};

static hl_str name_of(const hl_jfr_events *events, hl_jfr_metric metric)
{
    /* Each of the two estimates all that was allocated, so they must not be added. */
    if (metric == HL_JFR_ALLOC_SAMPLED && hl_held_rows_have(&events->held, HL_JFR_ALLOC))
        return HL_S("alloc_sampled/bytes");
    /* async-profiler can sample any perf event, such as cache-misses, or the calls of a method. */
    hl_str event = hl_profile_text(events->constants.profile, events->sampled_event);
    if (metric == HL_JFR_CPU && event.len &&
        !hl_str_is_in(event, "cpu cpu-clock itimer ctimer wall"))
        return event;
    return hl_str_of(metrics[metric].name);
}

static void state_period(const hl_jfr_events *events, hl_jfr_metric metric, hl_profile *profile)
{
    int64_t length = metric == HL_JFR_WALL ? events->wall_interval_ns : events->interval_ns;
    hl_str name = name_of(events, metric);
    if (length && (hl_str_eq(name, HL_S("cpu")) || metric == HL_JFR_WALL))
        profile->period = (hl_period){hl_profile_string(profile, name),
                                      hl_profile_string(profile, HL_S("nanoseconds")), length};
}

static bool fill_profile(reader *work, hl_profile *profile, hl_error *err)
{
    hl_jfr_events *events = &work->events;
    hl_str chosen = hl_str_of(work->request->metric);
    uint32_t ids[HL_JFR_METRICS] = {0};
    for (hl_jfr_metric i = 0; i < HL_JFR_METRICS; i++) {
        if (!hl_held_rows_have(&events->held, i))
            continue;
        hl_str name = name_of(events, i);
        ids[i] = hl_profile_metric(profile, name, hl_str_of(metrics[i].unit), true);
        profile->metrics.at[ids[i]].is_wait = events->wait_kinds >> i & 1;
        if (ids[i] == 0)
            state_period(events, i, profile);
        hl_str type = hl_metric_without_unit(name, hl_str_of(metrics[i].unit));
        if (chosen.len ? !hl_str_eq(chosen, name) && !hl_str_eq(chosen, type) : ids[i] > 0)
            continue;
        report_truncation(work, i, type);
        if (i == HL_JFR_ALLOC_SAMPLED)
            report_backlog(work);
    }
    profile->started_ns = work->started_ns;
    profile->duration_ns = work->duration_ns;
    return hl_release_rows(&events->held, ids, profile, err);
}

static bool fill_models(reader *work, hl_capture *out, hl_error *err)
{
    const hl_read_request *request = work->request;
    hl_jfr_add_first_samples(&work->events);
    size_t pauses = work->events.pauses.pauses.len;
    unsigned has = (work->events.held.kinds ? HL_KIND_PROFILE : 0U) | (pauses ? HL_KIND_TRACE : 0U);
    unsigned wanted = hl_models_to_read(request, has);
    if (!wanted)
        return hl_fail(err, HL_ERR_INPUT,
                       "it holds no %s; record for longer, with "
                       "-XX:StartFlightRecording:settings=profile or async-profiler's --jfrsync",
                       request->kind == HL_KIND_TRACE ? "GC pauses" : "samples");
    if (wanted & HL_KIND_TRACE) {
        hl_trace *trace = hl_trace_open_input(&out->trace, work->name);
        trace->clock_base = work->started_ns < HL_TIME_LIMIT ? work->started_ns : 0;
        hl_jfr_pauses_to_trace(&work->events.pauses, trace);
    } else if (pauses && request->kind == HL_KIND_ANY && request->file_count <= 1) {
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "%s: it also holds %zu GC pause%s, which `hotlap show --kind trace` sums up",
                  work->name, pauses, hl_plural(pauses));
    }
    if (wanted & HL_KIND_PROFILE)
        return fill_profile(work, out->profile, err);
    hl_profile_free(out->profile);
    out->profile = NULL;
    return true;
}

static bool detect(hl_str head)
{
    return hl_str_starts(head, MAGIC);
}

static bool read_jfr(hl_source *source, const hl_read_request *request, hl_capture *out,
                     hl_error *err)
{
    if (!detect(hl_source_peeked(source)))
        return hl_fail(err, HL_ERR_INPUT,
                       "it is no Java Flight Recorder file; check the file and --from");
    reader work = {source, hl_source_name(source), request, .uncovered = HL_ALL_TIME};
    out->profile = hl_profile_new();
    work.events = (hl_jfr_events){
        .constants = {&work.chunk, out->profile,
                      hl_profile_string(out->profile, hl_str_of(work.name))},
        .held = {request},
        .wants_stacks = request->kind != HL_KIND_TRACE,
        .damage.in_bytes = true,
    };
    bool ok = read_chunks(&work, out, err) && fill_models(&work, out, err);
    if (ok)
        report_losses(&work, out);
    hl_jfr_chunk_free(&work.chunk);
    hl_jfr_events_free(&work.events);
    return ok;
}

const hl_format hl_format_jfr = {"jfr", detect, read_jfr, .ignores_lines = true};
