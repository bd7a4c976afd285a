/* The Firefox Profiler's processed format, which samply writes: its threads and their samples. */
#include <inttypes.h>

#include "read/stacks/firefox/reader.h"

enum { NEWEST_VERSION = 75 };

enum { STACK, TIME, TIME_DELTAS, WEIGHT, WEIGHT_TYPE, CPU, SAMPLE_KEYS };
static const char *const sample_keys[] = {"stack",  "time",       "timeDeltas",
                                          "weight", "weightType", "threadCPUDelta"};

typedef struct {
    hl_fx_members members;
    hl_str samples[SAMPLE_KEYS];
} thread;

typedef struct {
    hl_fx_reader tables;
    HL_VEC(thread) threads;
    hl_fx_cpu_unit cpu_unit;
    bool times_are_offsets; /* It is of a file's size, and a sample's time is a place in it. */
    size_t cpu_tracks;      /* That were left out. */
    bool has_times;
    hl_fixed first_ms, last_ms;

    /* Of the current thread. */
    hl_integers stacks;
    hl_decimals times, weights, cpu;
} reader;

static bool read_times(reader *work, const thread *one, hl_error *err)
{
    bool relative = one->samples[TIME_DELTAS].len;
    int key = relative ? TIME_DELTAS : TIME;
    if (!hl_json_profile_decimals(work->tables.file, one->samples[key], sample_keys[key],
                                  &work->times, err))
        return false;
    for (size_t i = 1; relative && i < work->times.len; i++)
        work->times.at[i] += work->times.at[i - 1];
    return true;
}

static bool find_extent(reader *work, hl_error *err)
{
    if (work->times_are_offsets && work->tables.file->request->time.given)
        return hl_fail(err, HL_ERR_INPUT,
                       "its samples are places in a file, so --time cannot apply");
    for (size_t i = 0; i < work->threads.len; i++) {
        if (!read_times(work, &work->threads.at[i], err))
            return false;
        for (size_t k = 0; k < work->times.len; k++) {
            hl_fixed time = work->times.at[k];
            work->first_ms = work->has_times ? HL_MIN(work->first_ms, time) : time;
            work->last_ms = work->has_times ? HL_MAX(work->last_ms, time) : time;
            work->has_times = true;
        }
    }
    if (!work->times_are_offsets)
        work->tables.file->profile->duration_ns = hl_fx_ns_of(work->last_ms - work->first_ms);
    return true;
}

static uint32_t metric_of(hl_profile *profile, hl_str type)
{
    if (hl_json_is(type, "tracing-ms"))
        return hl_profile_metric(profile, HL_S("milliseconds"), HL_S("ms"), true);
    hl_str name = hl_json_is(type, "bytes") ? HL_S("bytes") : HL_S("samples");
    return hl_profile_metric(profile, name, name, true);
}

static bool read_columns(reader *work, const thread *one, hl_error *err)
{
    hl_json_profile *file = work->tables.file;
    if (!hl_json_profile_integers(file, one->samples[STACK], "stack", &work->stacks, err) ||
        !hl_json_profile_decimals(file, one->samples[WEIGHT], "weight", &work->weights, err) ||
        !hl_json_profile_decimals(file, one->samples[CPU], "threadCPUDelta", &work->cpu, err))
        return false;
    bool timed = file->request->time.given;
    bool is_drawn = (file->request->needs.parts & HL_NEED_ACTIVITY) && !work->times_are_offsets;
    work->times.len = 0;
    if ((timed || is_drawn) && !read_times(work, one, err))
        return false;
    size_t count = work->stacks.len;
    return ((!work->weights.len || work->weights.len == count) &&
            (!work->cpu.len || work->cpu.len == count) && (!timed || work->times.len == count)) ||
           hl_json_profile_fail(file, one->members.at[HL_FX_SAMPLES], err,
                                "the columns of a thread's samples differ in length");
}

static bool add_sample(reader *work, const thread *one, size_t index, hl_row row, hl_error *err)
{
    hl_json_profile *file = work->tables.file;
    hl_profile *profile = file->profile;
    const hl_ids *stacks = &work->tables.stacks;
    int64_t stack = work->stacks.at[index] == -1 ? HL_JSON_NO_INTEGER : work->stacks.at[index];
    row.weight = work->weights.len ? work->weights.at[index] : HL_FIXED_ONE;
    if (row.weight < 0 || (stack != HL_JSON_NO_INTEGER && (uint64_t)stack >= stacks->len)) {
        hl_json_profile_skip(file, one->samples[STACK]);
        return true;
    }
    file->samples++;
    row.stack = stack == HL_JSON_NO_INTEGER ? HL_ROOT : stacks->at[stack];
    /* One entry stands for all the samples of a sleep. */
    bool counts =
        hl_str_eq(hl_profile_text(profile, profile->metrics.at[row.metric].unit), HL_S("samples"));
    row.samples = counts ? (uint64_t)(row.weight / HL_FIXED_ONE) : 1;
    int64_t ns = work->times.len == work->stacks.len
                     ? hl_fx_ns_of(work->times.at[index] - work->first_ms)
                     : -1;
    return hl_fx_add(file, row, ns, err) &&
           (!work->cpu.len ||
            hl_fx_add_cpu(file, row, ns, work->cpu.at[index], work->cpu_unit, err));
}

static bool read_thread(reader *work, const thread *one, hl_error *err)
{
    hl_json_profile *file = work->tables.file;
    if (!read_columns(work, one, err))
        return false;
    if (work->stacks.len == 0)
        return true;
    if (!work->tables.shared.at[HL_FX_STACKS].len &&
        !hl_fx_read_stacks(&work->tables, &one->members, err))
        return false;
    hl_row row = {.labels = hl_fx_labels_of(file, &one->members)};
    row.metric = metric_of(file->profile, one->samples[WEIGHT_TYPE]);
    const hl_time_range *range = &file->request->time;
    for (size_t i = 0; i < work->stacks.len; i++)
        if ((!range->given ||
             hl_time_range_holds(range, hl_fx_ns_of(work->times.at[i] - work->first_ms))) &&
            !add_sample(work, one, i, row, err))
            return false;
    return true;
}

/* `samply --per-cpu-threads` writes each sample twice more, in a process that it calls CPU: for the
 * processor that it ran on, and for all processors. */
static bool is_cpu_track(reader *work, const thread *one)
{
    return hl_json_is(one->members.at[HL_FX_PROCESS_NAME], "CPU") &&
           hl_fx_id_of(work->tables.file, one->members.at[HL_FX_PID]) == 0;
}

static void drop_cpu_tracks(reader *work)
{
    size_t kept = 0;
    for (size_t i = 0; i < work->threads.len; i++)
        if (!is_cpu_track(work, &work->threads.at[i]))
            work->threads.at[kept++] = work->threads.at[i];
    if (kept == 0)
        return;
    work->cpu_tracks = work->threads.len - kept;
    work->threads.len = kept;
}

static bool has_rows(hl_str table, const char *column)
{
    return hl_json_first(hl_json_member(table, column)).len > 0;
}

static void tell_of_unread(const reader *work, hl_str counters)
{
    const hl_json_profile *file = work->tables.file;
    bool has_markers = false;
    bool has_allocations = false;
    for (size_t i = 0; i < work->threads.len; i++) {
        const hl_str *members = work->threads.at[i].members.at;
        has_markers = has_markers || has_rows(members[HL_FX_MARKERS], "name");
        has_allocations = has_allocations || has_rows(members[HL_FX_JS_ALLOCATIONS], "weight") ||
                          has_rows(members[HL_FX_NATIVE_ALLOCATIONS], "weight");
    }
    const char *unread[] = {
        has_markers ? "markers" : NULL, has_allocations ? "allocations" : NULL,
        hl_json_first(counters).len ? "counters" : NULL,
        work->cpu_tracks ? "tracks for each CPU (which repeat the threads' samples)" : NULL};
    HL_AUTO(hl_buf) list = {0};
    for (size_t i = 0; i < HL_COUNT(unread); i++)
        if (unread[i])
            hl_buf_printf(&list, "%s%s", list.len ? ", " : "", unread[i]);
    if (list.len)
        hl_notify(file->request->observer, HL_NOTICE_CHOICE, "%s: left out its %s", file->name,
                  list.ptr);
}

static bool list_threads(reader *work, hl_str list, hl_error *err)
{
    hl_json_walk at = hl_json_walk_of(list);
    while (hl_json_walk_next(&at) && !at.cut) {
        thread one;
        if (!hl_fx_pick_members(at.value, &one.members) ||
            !hl_json_pick(one.members.at[HL_FX_SAMPLES], sample_keys, SAMPLE_KEYS, one.samples))
            return hl_json_profile_fail(work->tables.file, at.value, err,
                                        "a thread is no JSON object with \"samples\"");
        HL_PUSH(work->threads, one);
    }
    drop_cpu_tracks(work);
    return hl_json_walk_is_sound(&at) ||
           hl_json_profile_fail(work->tables.file, list, err, "\"threads\" is no JSON list");
}

static void read_meta(reader *work, hl_str meta)
{
    hl_json_profile *file = work->tables.file;
    work->cpu_unit = hl_fx_read_meta(file, meta);
    work->times_are_offsets =
        hl_json_is(hl_json_member(hl_json_member(meta, "sampleUnits"), "time"), "bytes");
    int64_t version = hl_json_integer(hl_json_member(meta, "preprocessedProfileVersion"));
    if (version > NEWEST_VERSION)
        hl_report_doubt(file->request->observer, HL_NOTICE_DOUBT, HL_NEWER_FORMAT, file->name,
                        "compare with profiler.firefox.com, or update hotlap",
                        "its format is version %" PRId64
                        ", and hotlap knows those up to %d, so it may be misread",
                        version, NEWEST_VERSION);
}

static bool read_shared(hl_fx_reader *tables, hl_str object, hl_error *err)
{
    hl_fx_pick_members(object, &tables->shared);
    hl_json_profile_strings(tables->file, tables->shared.at[HL_FX_STRINGS],
                            &tables->shared_strings);
    tables->shared.at[HL_FX_STRINGS].len = 0;
    return hl_fx_read_stacks(tables, &tables->shared, err);
}

static bool parse(hl_json_profile *file, hl_error *err)
{
    enum { META, LIBRARIES, SHARED, THREADS, COUNTERS, KEYS };
    static const char *const keys[] = {"meta", "libs", "shared", "threads", "counters"};
    hl_str values[KEYS];
    hl_json_pick(file->text, keys, KEYS, values);
    if (!hl_json_member(values[META], "preprocessedProfileVersion").len)
        return hl_fail(
            err, HL_ERR_INPUT,
            "it is not in the Firefox Profiler's processed format; check the file and --from");
    reader work = {{file}};
    read_meta(&work, values[META]);
    hl_fx_libraries_init(&work.tables.libraries, file, values[LIBRARIES]);
    bool ok = read_shared(&work.tables, values[SHARED], err) &&
              list_threads(&work, values[THREADS], err) && find_extent(&work, err);
    for (size_t i = 0; ok && i < work.threads.len; i++)
        ok = read_thread(&work, &work.threads.at[i], err);
    if (ok && file->profile->metrics.len == 0)
        metric_of(file->profile, HL_S(""));
    if (ok) {
        hl_fx_libraries_report(&work.tables.libraries,
                               "give a folder of ELF files with --symfs, or use `samply record "
                               "--unstable-presymbolicate`");
        tell_of_unread(&work, values[COUNTERS]);
    }
    hl_fx_libraries_free(&work.tables.libraries);
    free(work.tables.shared_strings.at);
    free(work.tables.stacks.at);
    free(work.threads.at);
    free(work.stacks.at);
    free(work.times.at);
    free(work.weights.at);
    free(work.cpu.at);
    return ok;
}

static bool detect(hl_str head)
{
    return hl_json_member(hl_json_member(head, "meta"), "preprocessedProfileVersion").len;
}

const hl_format hl_format_firefox = {"firefox", detect, .parse_json_profile = parse,
                                     .ignores_lines = true};
