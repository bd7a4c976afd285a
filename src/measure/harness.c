#include "measure/harness.h"

#include <poll.h>
#include <unistd.h>

#include "analyze/runs/series.h"
#include "base/hash.h"
#include "exec/child.h"
#include "exec/words.h"
#include "io/signals.h"
#include "io/small_file.h"
#include "io/temp.h"
#include "read/format.h"

/* Files' times advance in steps of up to CLOCK_STEP_MS. */
enum { CLOCK_STEP_MS = 10, LARGEST_DIGESTED = 4 << 20 };

/* A file that may come to hold results, as it was before the run. */
typedef struct {
    uint64_t state, digest;
    size_t size; /* 0 if it has no digest. */
} earlier_file;

typedef struct {
    const hl_harness_request *request;
    hl_arena arena;
    const char *printed; /* The file that gets its standard output. */
    hl_strings earlier_paths;
    HL_VEC(earlier_file) earlier; /* That of id N is at N - 1. */
    hl_runs *found;
    bool is_damaged;
} harness;

static const char *path_in_tree(harness *run, const char *path)
{
    const char *folder = run->request->launch.folder;
    return folder && path[0] != '/' ? hl_path_join(&run->arena, folder, path) : path;
}

/* The plain files that may hold its results. */
static hl_paths list_candidates(harness *run)
{
    const char *results = run->request->results;
    hl_paths named = {0};
    hl_paths files = {0};
    if (results)
        hl_paths_add(&run->arena, &named, results);
    else
        hl_add_possible_paths(run->request->line, &run->arena, &named);
    for (size_t i = 0; i < named.len; i++) {
        const char *path = path_in_tree(run, named.at[i]);
        struct stat info;
        if (stat(path, &info) == 0 && S_ISREG(info.st_mode))
            hl_paths_add(&run->arena, &files, path);
        else if (results)
            hl_list_files(path, "", &run->arena, &files, HL_UNREPORTED);
    }
    return files;
}

static void note_earlier_files(harness *run)
{
    hl_paths files = list_candidates(run);
    for (size_t i = 0; i < files.len; i++) {
        if (hl_strings_intern(&run->earlier_paths, hl_str_of(files.at[i])) <= run->earlier.len)
            continue;
        earlier_file file = {hl_file_state(files.at[i])};
        struct stat info;
        if (stat(files.at[i], &info) == 0 && info.st_size <= LARGEST_DIGESTED)
            file = (earlier_file){file.state, hl_file_digest(files.at[i]), (size_t)info.st_size};
        HL_PUSH(run->earlier, file);
    }
    if (files.len) /* So that a file that is written again gets another time. */
        poll(NULL, 0, CLOCK_STEP_MS);
}

static earlier_file earlier_of(harness *run, const char *path)
{
    uint32_t id = hl_strings_intern(&run->earlier_paths, hl_str_of(path));
    return id <= run->earlier.len ? run->earlier.at[id - 1] : (earlier_file){0};
}

static bool was_appended_to(harness *run, const char *path, earlier_file before)
{
    hl_str text = before.size ? hl_small_file_text(&run->arena, path) : HL_S("");
    return text.len > before.size &&
           hl_digest_of(hl_str_slice(text, 0, before.size)).low == before.digest;
}

/* Passes a reader's warning on without the temporary path of what was printed. */
static void pass_notice(void *context, hl_notice_kind kind, const char *message)
{
    const harness *run = context;
    hl_str text = hl_str_of(message);
    const char *name = hl_str_take(&text, hl_str_of(run->printed)) ? "the harness's output" : "";
    hl_notify(run->request->observer, kind, "%s%s", name, text.ptr);
}

static bool take_results(harness *run, const char *path, hl_error *err)
{
    hl_observer observer = {.notice = pass_notice, .context = run};
    hl_read_request request = {.observer = &observer, .needs.models = HL_KIND_RUNS};
    HL_AUTO(hl_capture) capture = {0};
    bool ok =
        hl_read_file(path, &request, &capture, err) &&
        (hl_capture_is_runs(&capture) || hl_fail(err, HL_ERR_INPUT, "it is a profile or a trace"));
    if (ok) {
        hl_runs_merge(run->found, capture.runs);
        run->is_damaged |= capture.damaged > 0;
    }
    return ok;
}

/* Takes the results in the files that the run wrote, and passes over its other files, such as
 * plots. If there are no results, `cause` says why the first of those files had none. */
static bool take_written(harness *run, hl_error *cause, hl_error *err)
{
    hl_paths files = list_candidates(run);
    HL_AUTO(hl_strings) taken = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < files.len; i++) {
        earlier_file before = earlier_of(run, files.at[i]);
        if (before.state == hl_file_state(files.at[i]))
            continue;
        const char *folder = hl_path_parent(&run->arena, files.at[i]);
        const char *path = hl_format_of_folder(folder) ? folder : files.at[i];
        size_t known = hl_strings_count(&taken);
        hl_error fault;
        if (hl_strings_intern(&taken, hl_str_of(path)) < known)
            continue;
        if (take_results(run, path, &fault))
            ok = !was_appended_to(run, files.at[i], before) ||
                 hl_fail(err, HL_ERR_INPUT,
                         "it appends to %s, which mixes runs; remove that file with --prepare",
                         path);
        else if (known == 1)
            hl_error_set(cause, HL_ERR_INPUT, "%s: %s", path, fault.message);
    }
    return ok;
}

static bool collect(harness *run, hl_error *err)
{
    const char *results = run->request->results;
    hl_error cause;
    if (results)
        hl_error_set(&cause, HL_ERR_INPUT, "it wrote nothing to %s", results);
    else if (take_results(run, run->printed, &cause))
        return true;
    else if (hl_str_trim(hl_small_file_text(&run->arena, run->printed)).len)
        hl_error_prefix(&cause, "its output");
    else
        hl_error_set(&cause, HL_ERR_INPUT, "it printed nothing");
    if (!take_written(run, &cause, err))
        return false;
    return run->found->measurements.len ||
           hl_fail(err, HL_ERR_INPUT, "it gave no benchmark results%s: %s",
                   results ? "" : " (--results names a file or folder that holds them)",
                   cause.message);
}

static uint32_t copy_metric(hl_runs *into, const hl_runs *from, hl_run_metric metric)
{
    uint32_t id = hl_runs_metric(into, hl_runs_text(from, metric.name),
                                 hl_runs_text(from, metric.unit), metric.more_is_better);
    into->metrics.at[id].is_exact |= metric.is_exact;
    return id;
}

/* Results that have variants of their own keep them in the benchmark's name. */
static hl_str name_of(harness *run, const hl_measurement *one)
{
    hl_str benchmark = hl_runs_text(run->found, one->benchmark);
    return one->variant ? hl_str_printf(&run->arena, "%s [%s]", benchmark.ptr,
                                        hl_runs_text(run->found, one->variant).ptr)
                        : benchmark;
}

static void add_benchmark(harness *run, const hl_ids *repeats, hl_runs *into)
{
    const hl_runs *found = run->found;
    const hl_measurement *first = &found->measurements.at[repeats->at[0]];
    hl_runs_add(into, name_of(run, first), hl_str_of(run->request->variant));
    hl_runs_set_scope(into, hl_runs_text(found, first->scope));
    hl_runs_add_label(into, HL_S(HL_ROUND_LABEL),
                      hl_str_printf(&run->arena, "%zu", run->request->round));
    for (uint32_t i = 0; i < found->metrics.len; i++) {
        uint32_t metric = copy_metric(into, found, found->metrics.at[i]);
        hl_run_series series = hl_run_series_of(found, repeats, i, &run->arena);
        if (series.count)
            hl_runs_add_value(into, metric, hl_series_spread_of(&series).median);
    }
}

static void add_round(harness *run, int exit_code, hl_runs *into)
{
    const hl_runs *found = run->found;
    HL_AUTOFREE HL_VEC(hl_ids) benchmarks = {0};
    HL_AUTO(hl_map) ids = {0};
    for (uint32_t i = 0; i < found->measurements.len; i++) {
        const hl_measurement *one = &found->measurements.at[i];
        uint32_t id = HL_INTERN(&ids, hl_pair(one->benchmark, one->variant), one->scope, benchmarks,
                                (hl_ids){0});
        HL_PUSH(benchmarks.at[id], i);
    }
    for (size_t i = 0; i < benchmarks.len; i++) {
        add_benchmark(run, &benchmarks.at[i], into);
        free(benchmarks.at[i].at);
    }
    hl_str variant = hl_str_of(run->request->variant);
    for (size_t i = 0; i < found->failures.len; i++)
        hl_runs_add_failure(into, name_of(run, &found->failures.at[i].run), variant,
                            found->failures.at[i].timed);
    if (!found->failures.len && (exit_code || run->is_damaged))
        hl_runs_add_failure(into, HL_S(""), variant, false);
}

static bool start(harness *run, hl_launcher *launcher, hl_launch_result *result, hl_error *err)
{
    hl_launch_request launch = run->request->launch;
    bool echoes = launch.output == HL_OUTPUT_INHERIT;
    launch.output = HL_OUTPUT_FILE;
    launch.output_path = run->printed;
    bool ok = hl_launch(launcher, &launch, result, err);
    if (ok && !echoes)
        return true;
    hl_str printed = hl_small_file_text(&run->arena, run->printed);
    if (echoes)
        hl_write_all(STDERR_FILENO, printed);
    /* Harnesses report a failed benchmark on their standard output. */
    if (!ok && !hl_interrupted())
        hl_add_printed(err,
                       hl_str_from(printed, printed.len - HL_MIN(printed.len, HL_KEPT_OUTPUT / 2)));
    return ok;
}

bool hl_harness_run(hl_launcher *launcher, const hl_harness_request *request, hl_runs *into,
                    hl_error *err)
{
    HL_AUTO(hl_temp) *temp = NULL;
    if (!hl_temp_folder(&temp, err))
        return false;
    harness run = {request, .found = HL_NEW(hl_runs, 1)};
    run.printed = hl_path_join(&run.arena, hl_temp_path(temp), "output");
    note_earlier_files(&run);
    hl_launch_result result;
    bool ok = start(&run, launcher, &result, err) && collect(&run, err);
    if (ok)
        add_round(&run, result.exit_code, into);
    hl_runs_free(run.found);
    hl_strings_free(&run.earlier_paths);
    free(run.earlier.at);
    hl_arena_free(&run.arena);
    return ok;
}
