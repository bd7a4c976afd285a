/* A benchmark has a folder GROUP[/FUNCTION][/VALUE], and in it one for each baseline, of which
 * `new` is the last run. A baseline has benchmark.json with the names, and sample.json with each
 * sample's iterations and nanoseconds. */
#include "read/results/criterion_folder.h"

#include <math.h>
#include <unistd.h>

#include "io/files.h"
#include "io/json_value.h"
#include "io/small_file.h"

#define LAST_RUN "new"
#define NAMES_FILE "benchmark.json"

enum { DEEPEST_BENCHMARK = 3 };

static hl_str name_in(hl_arena *arena, const char *baseline, const char *key, hl_buf *scratch)
{
    hl_str names = hl_small_file_text(arena, hl_path_join(arena, baseline, NAMES_FILE));
    return hl_json_as_text(hl_json_member(names, key), scratch);
}

/* The first of its folders that is not the HTML report; null if it holds any file. */
static const char *first_subfolder(hl_arena *arena, const char *folder)
{
    hl_paths entries = {0};
    hl_list_folder(folder, arena, &entries, HL_UNREPORTED);
    const char *first = NULL;
    bool has_file = false;
    for (size_t i = 0; i < entries.len && !has_file; i++) {
        hl_str name = hl_str_basename(hl_str_of(entries.at[i]));
        if (hl_str_starts(name, HL_S(".")) || hl_str_eq(name, HL_S("report")))
            continue;
        has_file = !hl_is_folder(entries.at[i]);
        first = first ? first : entries.at[i];
    }
    return has_file ? NULL : first;
}

/* A benchmark states its own path below target/criterion. That tells this folder from one above it,
 * which may hold other things too. */
bool hl_criterion_detect_folder(const char *path)
{
    HL_AUTO(hl_arena) arena = {0};
    HL_AUTO(hl_buf) scratch = {0};
    bool found = name_in(&arena, path, "full_id", &scratch).len;
    hl_str below = HL_S("");
    for (int depth = 0; !found && path && depth <= DEEPEST_BENCHMARK; depth++) {
        hl_str stated =
            name_in(&arena, hl_path_join(&arena, path, LAST_RUN), "directory_name", &scratch);
        if (stated.len) {
            found = hl_str_ends(hl_str_printf(&arena, "/%.*s", HL_STR_ARG(stated)), below);
            break;
        }
        path = first_subfolder(&arena, path);
        below = hl_str_printf(&arena, "%s/%.*s", below.ptr,
                              HL_STR_ARG(hl_str_basename(hl_str_of(path))));
    }
    return found;
}

/* Adds all of its samples, or none. */
static bool take_baseline(hl_runs *runs, const char *baseline, hl_arena *arena)
{
    HL_AUTO(hl_buf) scratch = {0};
    hl_str name = name_in(arena, baseline, "full_id", &scratch);
    hl_str sample = hl_small_file_text(arena, hl_path_join(arena, baseline, "sample.json"));
    hl_json_walk iterations = hl_json_walk_of(hl_json_member(sample, "iters"));
    hl_json_walk times = hl_json_walk_of(hl_json_member(sample, "times"));
    HL_AUTOFREE HL_VEC(double) seconds = {0};
    bool ok = name.len > 0;
    while (ok && hl_json_walk_next(&iterations)) {
        ok = hl_json_walk_next(&times);
        HL_PUSH(seconds, hl_json_as_real(times.value) / hl_json_as_real(iterations.value) / 1e9);
        ok = ok && isfinite(HL_LAST(seconds)) && HL_LAST(seconds) >= 0;
    }
    ok = ok && seconds.len && !hl_json_walk_next(&times) && iterations.closed && times.closed;
    for (size_t i = 0; ok && i < seconds.len; i++) {
        hl_runs_add(runs, name, HL_S(""));
        hl_runs_add_value(runs, 0, seconds.at[i]);
    }
    return ok;
}

bool hl_criterion_read_folder(const char *path, const hl_read_request *request, hl_capture *out,
                              hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_paths files = {0};
    const char *own = hl_path_join(&arena, path, NAMES_FILE);
    bool ok = true;
    if (access(own, F_OK) == 0)
        hl_paths_add(&arena, &files, own);
    else
        ok = hl_list_files(path, "/" LAST_RUN "/" NAMES_FILE, &arena, &files, err);
    out->runs = HL_NEW(hl_runs, 1);
    hl_runs_metric(out->runs, HL_S(HL_TIME_METRIC), HL_S("s"), false);
    const char *first_damaged = NULL;
    for (size_t i = 0; ok && i < files.len; i++) {
        const char *baseline = hl_path_parent(&arena, files.at[i]);
        if (take_baseline(out->runs, baseline, &arena))
            out->usable++;
        else if (out->damaged++ == 0)
            first_damaged = baseline;
    }
    ok = ok &&
         (out->usable || hl_fail(err, HL_ERR_INPUT, "no benchmark in it has a whole sample.json"));
    if (ok && first_damaged)
        hl_notify(request->observer, HL_NOTICE_DAMAGE,
                  "%s: skipped benchmarks whose files are not whole: %llu, the first in %s", path,
                  (unsigned long long)out->damaged, first_damaged);
    return ok;
}
