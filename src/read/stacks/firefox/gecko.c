/* The raw profile that Gecko itself writes, as with MOZ_PROFILER_SHUTDOWN, and that the developer
 * tools of older Firefoxes saved under the key "profile". A process has its own clock, libraries
 * and threads, and holds its child processes. */
#include "read/stacks/firefox/gecko_stacks.h"
#include "read/stacks/firefox/reader.h"

#define OTHER_LAYOUT                                                            \
    "its samples are in an early layout that hotlap does not read; open it at " \
    "profiler.firefox.com and download it from there"

typedef struct {
    hl_fixed ms, cpu;
    uint32_t stack, labels;
} sample;

typedef struct {
    hl_json_profile *file;
    hl_gecko_tables tables;
    HL_VEC(hl_str) processes;
    HL_VEC(sample) samples;
    hl_arena unquoted;
    bool has_markers;
} reader;

/* Early versions wrote the libraries and each child process as JSON inside a string. */
static hl_str unquoted(reader *work, hl_str value)
{
    return hl_str_starts(value, HL_S("\""))
               ? hl_str_copy(&work->unquoted, hl_json_as_text(value, &work->file->scratch))
               : value;
}

static void read_samples(reader *work, hl_str table, uint32_t labels, hl_fixed start_ms)
{
    enum { STACK, TIME, CPU };
    static const char *const columns[HL_GECKO_COLUMNS] = {"stack", "time", "threadCPUDelta"};
    for (hl_gecko_rows at = hl_gecko_rows_of(table, columns); hl_gecko_rows_next(&at);) {
        sample one = {.stack = HL_ROOT, .labels = labels};
        uint64_t stack = (uint64_t)hl_json_integer(at.cells[STACK]);
        bool has_stack = stack < work->tables.stack_rows.len;
        if ((!has_stack && !hl_str_eq(at.cells[STACK], HL_S("null"))) ||
            !hl_parse_signed_fixed(at.cells[TIME], &one.ms)) {
            hl_json_profile_skip(work->file, at.walk.value);
            continue;
        }
        one.ms += start_ms;
        if (has_stack)
            one.stack = hl_gecko_stack_of(&work->tables, (uint32_t)stack);
        if (!hl_parse_fixed(at.cells[CPU], &one.cpu))
            one.cpu = 0;
        HL_PUSH(work->samples, one);
    }
}

static bool read_thread(reader *work, hl_str thread, hl_fixed start_ms, hl_error *err)
{
    hl_fx_members members;
    const hl_str *at = members.at;
    hl_fx_pick_members(thread, &members);
    if (!at[HL_FX_SAMPLES].len)
        return hl_json_profile_fail(work->file, thread, err,
                                    "a thread is no JSON object with \"samples\"");
    if (!hl_json_member(at[HL_FX_SAMPLES], "schema").len)
        return hl_fail(err, HL_ERR_INPUT, OTHER_LAYOUT);
    if (!hl_gecko_read_stacks(&work->tables, hl_json_member(thread, "stringTable"),
                              at[HL_FX_FRAMES], at[HL_FX_STACKS], err))
        return false;
    read_samples(work, at[HL_FX_SAMPLES], hl_fx_labels_of(work->file, &members), start_ms);
    work->has_markers |= hl_json_first(hl_json_member(at[HL_FX_MARKERS], "data")).len > 0;
    return true;
}

static bool read_process(reader *work, hl_str process, hl_error *err)
{
    enum { META, LIBRARIES, THREADS, CHILDREN, KEYS };
    static const char *const keys[] = {"meta", "libs", "threads", "processes"};
    hl_str values[KEYS];
    hl_json_pick(process, keys, KEYS, values);
    hl_fixed start_ms;
    if (!hl_parse_fixed(hl_json_member(values[META], "startTime"), &start_ms))
        start_ms = 0;
    hl_gecko_read_libraries(&work->tables, unquoted(work, values[LIBRARIES]));
    for (hl_json_walk at = hl_json_walk_of(values[THREADS]); hl_json_walk_next(&at) && !at.cut;) {
        if (hl_str_starts(at.value, HL_S("\"")))
            HL_PUSH(work->processes, unquoted(work, at.value));
        else if (!read_thread(work, at.value, start_ms, err))
            return false;
    }
    for (hl_json_walk at = hl_json_walk_of(values[CHILDREN]); hl_json_walk_next(&at);)
        HL_PUSH(work->processes, at.value);
    return true;
}

static bool add_samples(const reader *work, hl_fx_cpu_unit cpu_unit, hl_error *err)
{
    hl_json_profile *file = work->file;
    hl_profile *profile = file->profile;
    uint32_t metric = hl_profile_metric(profile, HL_S("samples"), HL_S("samples"), true);
    hl_fixed first_ms = work->samples.len ? work->samples.at->ms : 0;
    for (size_t i = 0; i < work->samples.len; i++)
        first_ms = HL_MIN(first_ms, work->samples.at[i].ms);
    file->samples = work->samples.len;
    for (size_t i = 0; i < work->samples.len; i++) {
        const sample *one = &work->samples.at[i];
        int64_t ns = hl_fx_ns_of(one->ms - first_ms);
        profile->duration_ns = HL_MAX(profile->duration_ns, ns);
        hl_row row = {HL_FIXED_ONE, 1, one->stack, one->labels, metric};
        if (hl_time_range_holds(&file->request->time, ns) &&
            !(hl_fx_add(file, row, ns, err) &&
              hl_fx_add_cpu(file, row, ns, one->cpu, cpu_unit, err)))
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

static bool parse(hl_json_profile *file, hl_error *err)
{
    reader work = {file, {{file}}};
    hl_str process = main_process_of(file->text);
    hl_str meta = hl_json_member(process, "meta");
    if (!is_raw(meta))
        return hl_fail(err, HL_ERR_INPUT, "it is no raw Gecko profile; check the file and --from");
    if (hl_json_member(process, "profileJSON").len)
        return hl_fail(err, HL_ERR_INPUT, OTHER_LAYOUT);
    hl_fx_cpu_unit cpu_unit = hl_fx_read_meta(file, meta);
    HL_PUSH(work.processes, process);
    bool ok = true;
    for (size_t i = 0; ok && i < work.processes.len; i++)
        ok = read_process(&work, work.processes.at[i], err);
    ok = ok && add_samples(&work, cpu_unit, err);
    if (ok)
        hl_fx_libraries_report(&work.tables.libraries,
                               "give a folder of ELF files with --symfs, or open it at "
                               "profiler.firefox.com and download it from there");
    if (ok && work.has_markers)
        hl_notify(file->request->observer, HL_NOTICE_CHOICE, "%s: left out its markers",
                  file->name);
    hl_gecko_tables_free(&work.tables);
    free(work.processes.at);
    free(work.samples.at);
    hl_arena_free(&work.unquoted);
    return ok;
}

static bool detect(hl_str head)
{
    return is_raw(hl_json_member(main_process_of(head), "meta"));
}

const hl_format hl_format_gecko = {"gecko", detect, .parse_json_profile = parse,
                                   .ignores_lines = true};
