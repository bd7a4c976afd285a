/* The raw profile that Gecko itself writes, as with MOZ_PROFILER_SHUTDOWN, and that the developer
 * tools of older Firefoxes saved under the key "profile". A process has its own clock, libraries
 * and threads, and holds its child processes.
 *
 * A thread's samples come before the tables that they refer to, and --time counts from the first
 * sample of any thread. So the samples wait in a spill until the whole file has been read. */
#include "io/spill.h"
#include "read/stacks/firefox/gecko_stacks.h"
#include "read/stacks/firefox/reader.h"

#define OTHER_LAYOUT                                                            \
    "its samples are in an early layout that hotlap does not read; open it at " \
    "profiler.firefox.com and download it from there"

#define NO_STACK (HL_NONE - 1)

enum { BATCH = 4096, SAMPLES_MEMORY = 4 << 20 };

typedef struct {
    int64_t ns; /* On its process's clock. */
    uint64_t cpu;
    uint64_t stack; /* A row of its thread's table, or NO_STACK. */
} sample;

typedef struct {
    hl_gecko_tables tables;
    uint64_t place; /* In the file. */
    uint32_t process, labels;
    uint64_t samples_offset,
        sample_count; /* In the spill, where all batches but its last are full. */
    int64_t first_ns;
} thread;

typedef struct {
    hl_str meta, libraries;
    hl_fixed start_ms;
} process;

/* A process whose members are being read, or a list of its children. */
typedef struct {
    hl_json_level level;
    uint32_t process; /* HL_NONE for such a list. */
} open_level;

typedef struct {
    hl_json_profile *file;
    HL_VEC(process) processes;
    HL_VEC(thread) threads;
    HL_VEC(open_level) open;
    HL_VEC(hl_str) quoted_processes;
    HL_VEC(sample) batch;
    hl_spill samples;
    hl_gecko_namer namer;
    hl_arena kept;
    bool has_markers;
} reader;

/* Early versions wrote the libraries and each child process as JSON inside a string. */
static hl_str keep_value(reader *work, hl_json_stream *stream)
{
    hl_str value = hl_json_stream_value(stream);
    if (hl_str_starts(value, HL_S("\"")))
        value = hl_json_as_text(value, &work->file->scratch);
    return hl_str_copy(&work->kept, value);
}

static void spill_batch(reader *work)
{
    thread *owner = &HL_LAST(work->threads);
    hl_str bytes = {(const char *)work->batch.at, work->batch.len * sizeof(sample)};
    uint64_t offset = hl_spill_add(&work->samples, bytes);
    owner->samples_offset = owner->sample_count ? owner->samples_offset : offset;
    owner->sample_count += work->batch.len;
    work->batch.len = 0;
}

enum { STACK, TIME, CPU };
static const char *const sample_columns[HL_GECKO_COLUMNS] = {"stack", "time", "threadCPUDelta"};

static void take_sample(void *context, hl_str row, const hl_str cells[HL_GECKO_COLUMNS])
{
    reader *work = context;
    sample one = {.stack = (uint64_t)hl_json_integer(cells[STACK])};
    bool has_stack = one.stack < NO_STACK;
    hl_fixed ms;
    if ((!has_stack && !hl_str_eq(cells[STACK], HL_S("null"))) ||
        !hl_parse_signed_fixed(cells[TIME], &ms)) {
        hl_json_profile_skip(work->file, row);
        return;
    }
    hl_fixed cpu;
    one.stack = has_stack ? one.stack : NO_STACK;
    one.ns = ms < 0 ? -hl_fx_ns_of(-ms) : hl_fx_ns_of(ms);
    one.cpu = hl_parse_fixed(cells[CPU], &cpu) ? (uint64_t)(cpu / HL_FIXED_ONE) : 0;
    thread *owner = &HL_LAST(work->threads);
    owner->first_ns = HL_MIN(owner->first_ns, one.ns);
    HL_PUSH(work->batch, one);
    if (work->batch.len == BATCH)
        spill_batch(work);
}

static bool has_rows(hl_json_stream *stream)
{
    hl_json_level table = hl_json_enter(stream, '{');
    if (!hl_json_level_find(&table, "data"))
        return false;
    hl_json_level rows = hl_json_enter(stream, '[');
    return hl_json_level_next(&rows);
}

/* A thread that is cut off is left out. */
static bool read_thread(reader *work, hl_json_stream *stream, uint32_t owner, hl_error *err)
{
    hl_json_profile *file = work->file;
    HL_PUSH(work->threads, (thread){.place = hl_json_stream_offset(file->stream, HL_S("")),
                                    .process = owner,
                                    .first_ns = INT64_MAX});
    thread *one = &HL_LAST(work->threads);
    hl_fx_members identity = {0};
    bool has_samples = false;
    bool has_schema = false;
    hl_json_level members = hl_json_enter(stream, '{');
    while (hl_json_level_next(&members)) {
        size_t member = hl_fx_member_called(hl_buf_str(&stream->key));
        if (member == HL_FX_SAMPLES) {
            has_samples = true;
            has_schema = hl_gecko_read_table(stream, sample_columns, take_sample, work);
        } else if (member == HL_FX_MARKERS) {
            work->has_markers |= has_rows(stream);
        } else if (member >= HL_FX_NAME && member <= HL_FX_TID) {
            identity.at[member] = hl_str_copy(&work->kept, hl_json_stream_value(stream));
        } else {
            hl_gecko_read_member(&one->tables, file, &members);
        }
    }
    spill_batch(work);
    if (stream->is_cut || stream->faults) {
        hl_gecko_tables_free(&work->threads.at[--work->threads.len].tables);
        return true;
    }
    if (has_samples && !has_schema)
        return hl_fail(err, HL_ERR_INPUT, OTHER_LAYOUT);
    one->labels = hl_fx_labels_of(file, &identity);
    const char *fault =
        has_samples ? hl_gecko_tables_fault(&one->tables) : "there are no \"samples\"";
    return !fault ||
           hl_json_profile_fail(file, HL_S(""), err, "in the thread that ends here, %s", fault);
}

static bool read_threads(reader *work, hl_json_stream *stream, uint32_t owner, hl_error *err)
{
    for (hl_json_level list = hl_json_enter(stream, '['); hl_json_level_next(&list);) {
        if (hl_json_stream_peek(stream) == '"')
            HL_PUSH(work->quoted_processes, keep_value(work, stream));
        else if (!read_thread(work, stream, owner, err))
            return false;
    }
    return true;
}

static void enter_process(reader *work, hl_json_stream *stream)
{
    HL_PUSH(work->open, (open_level){hl_json_enter(stream, '{'), (uint32_t)work->processes.len});
    HL_PUSH(work->processes, (process){0});
}

static bool read_process_member(reader *work, open_level open, hl_error *err)
{
    hl_json_stream *stream = open.level.stream;
    process *one = &work->processes.at[open.process];
    if (hl_json_level_at(&open.level, "threads"))
        return read_threads(work, stream, open.process, err);
    if (hl_json_level_at(&open.level, "profileJSON"))
        return hl_fail(err, HL_ERR_INPUT, OTHER_LAYOUT);
    if (hl_json_level_at(&open.level, "meta")) {
        one->meta = keep_value(work, stream);
        if (!hl_parse_fixed(hl_json_member(one->meta, "startTime"), &one->start_ms))
            one->start_ms = 0;
    } else if (hl_json_level_at(&open.level, "libs")) {
        one->libraries = keep_value(work, stream);
    } else if (hl_json_level_at(&open.level, "processes")) {
        HL_PUSH(work->open, (open_level){hl_json_enter(stream, '['), HL_NONE});
    } else if (hl_json_level_at(&open.level, "profile") && !one->meta.len) {
        enter_process(work, stream);
    }
    return true;
}

/* Reads the process that is due, with its descendants. */
static bool read_processes(reader *work, hl_json_stream *stream, hl_error *err)
{
    for (enter_process(work, stream); work->open.len;) {
        open_level *open = &HL_LAST(work->open);
        if (!hl_json_level_next(&open->level))
            work->open.len--;
        else if (open->process == HL_NONE)
            enter_process(work, stream);
        else if (!read_process_member(work, *open, err))
            return false;
    }
    return true;
}

static hl_fixed ms_of(const reader *work, const thread *owner, int64_t ns)
{
    return work->processes.at[owner->process].start_ms + ns * (HL_FIXED_ONE / 1000000);
}

/* How samples become rows. */
typedef struct {
    hl_fixed first_ms;
    uint32_t metric;
    hl_fx_cpu_unit cpu_unit;
} scale;

static bool add_sample(reader *work, thread *owner, sample one, const scale *by, hl_error *err)
{
    hl_json_profile *file = work->file;
    hl_row row = {HL_FIXED_ONE, 1, HL_ROOT, owner->labels, by->metric};
    if (one.stack < owner->tables.stack_rows.len) {
        row.stack = hl_gecko_stack_of(&work->namer, &owner->tables, (uint32_t)one.stack);
    } else if (one.stack != NO_STACK) {
        hl_damage_add(&file->damage, owner->place, HL_S("a sample of this thread"));
        return true;
    }
    file->samples++;
    int64_t ns = hl_fx_ns_of(ms_of(work, owner, one.ns) - by->first_ms);
    file->profile->duration_ns = HL_MAX(file->profile->duration_ns, ns);
    return !hl_time_range_holds(&file->request->time, ns) ||
           (hl_fx_add(file, row, ns, err) &&
            hl_fx_add_cpu(file, row, ns, one.cpu * HL_FIXED_ONE, by->cpu_unit, err));
}

static bool add_thread(reader *work, thread *owner, const scale *by, hl_error *err)
{
    HL_AUTOFREE sample *batch = hl_realloc(NULL, BATCH, sizeof *batch);
    bool ok = true;
    for (uint64_t done = 0; ok && done < owner->sample_count; done += BATCH) {
        size_t count = HL_MIN(owner->sample_count - done, BATCH);
        ok = hl_spill_read(&work->samples, owner->samples_offset + done * sizeof *batch,
                           count * sizeof *batch, (char *)batch, err);
        for (size_t i = 0; ok && i < count; i++)
            ok = add_sample(work, owner, batch[i], by, err);
    }
    hl_gecko_tables_free(&owner->tables);
    return ok;
}

static bool add_threads(reader *work, hl_str meta, hl_error *err)
{
    hl_json_profile *file = work->file;
    scale by = {.cpu_unit = hl_fx_read_meta(file, meta)};
    by.metric = hl_profile_metric(file->profile, HL_S("samples"), HL_S("samples"), true);
    thread *threads = work->threads.at;
    for (size_t i = 0; i < work->threads.len; i++) {
        hl_fixed first_ms = ms_of(work, &threads[i], threads[i].first_ns);
        by.first_ms = i ? HL_MIN(by.first_ms, first_ms) : first_ms;
    }
    for (size_t i = 0; i < work->threads.len; i++) {
        if (i == 0 || threads[i].process != threads[i - 1].process)
            hl_gecko_read_libraries(&work->namer, work->processes.at[threads[i].process].libraries);
        if (!add_thread(work, &threads[i], &by, err))
            return false;
    }
    return true;
}

static hl_str main_process_of(hl_str text)
{
    return hl_json_member(text, "meta").len ? text : hl_json_member(text, "profile");
}

/* The Firefox Profiler's own format has the same "meta", with one more key. */
static bool is_raw(hl_str meta)
{
    static const char *const keys[] = {"interval", "stackwalk", "preprocessedProfileVersion"};
    hl_str values[HL_COUNT(keys)];
    return hl_json_pick(meta, keys, HL_COUNT(keys), values) && values[0].len && values[1].len &&
           !values[2].len;
}

static bool read_file(reader *work, hl_error *err)
{
    hl_json_stream *stream = work->file->stream;
    bool ok = read_processes(work, stream, err);
    for (size_t i = 0; ok && i < work->quoted_processes.len; i++) {
        hl_json_stream quoted = hl_json_stream_over(work->quoted_processes.at[i]);
        ok = read_processes(work, &quoted, err);
        hl_json_stream_close_inside(&quoted, stream);
    }
    const process *parent = work->processes.at;
    parent += !parent->meta.len && work->processes.len > 1;
    if (!is_raw(parent->meta))
        return hl_fail(err, HL_ERR_INPUT, "it is no raw Gecko profile; check the file and --from");
    return ok && add_threads(work, parent->meta, err);
}

static bool parse(hl_json_profile *file, hl_error *err)
{
    reader work = {file, .samples = {SAMPLES_MEMORY}, .namer = {{file}}};
    bool ok = read_file(&work, err);
    if (ok)
        hl_fx_libraries_report(&work.namer.libraries,
                               "give a folder of ELF files with --symfs, or open it at "
                               "profiler.firefox.com and download it from there");
    if (ok && work.has_markers)
        hl_notify(file->request->observer, HL_NOTICE_CHOICE, "%s: left out its markers",
                  file->name);
    for (size_t i = 0; i < work.threads.len; i++)
        hl_gecko_tables_free(&work.threads.at[i].tables);
    hl_gecko_namer_free(&work.namer);
    free(work.processes.at);
    free(work.threads.at);
    free(work.open.at);
    free(work.quoted_processes.at);
    free(work.batch.at);
    hl_spill_free(&work.samples);
    hl_arena_free(&work.kept);
    return ok;
}

static bool detect(hl_str head)
{
    return is_raw(hl_json_member(main_process_of(head), "meta"));
}

const hl_format hl_format_gecko = {"gecko", detect, .parse_json_profile = parse, .streams = true,
                                   .ignores_lines = true};
