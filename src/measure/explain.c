#include "measure/explain.h"

#include <math.h>

#include "io/signals.h"
#include "measure/explain_benchmark.h"
#include "measure/moved_lines.h"
#include "measure/record.h"
#include "model/profile/heap_metrics.h"
#include "model/units.h"

/* Several profiles a side show how runs differ. Long commands get fewer. */
enum { PROFILES = 5, FEWEST_PROFILES = 3, MOST_RUNS = 30 };
enum { MOST_BENCHMARKS = 5, HARNESS_RATE_HZ = 1999 };
#define LONG_RUN_S 5.0
/* Short commands run several times into one profile, and long ones are sampled more slowly. */
#define SHORTEST_PROFILE_S 0.3
#define SHORTEST_TIMER_PROFILE_S 0.8 /* Timers often reach only 250 Hz. */
#define SAMPLES_WANTED 20000.0
#define LOWEST_RATE_HZ 499.0
#define HIGHEST_RATE_HZ 4999.0

#define CPU_METRIC "cpu-clock"
#define WAIT_METRIC "off-cpu"
#define PREEMPTED_METRIC "preempted"

typedef struct {
    hl_runner *runner;
    size_t subjects[HL_SIDES];
    size_t profiles; /* Of each side. */
    hl_record_request request;
    hl_capture captures[HL_SIDES * PROFILES];
} inquiry;

static double mean_gap(const hl_bench_result *result, const size_t *subjects, hl_gauge gauge)
{
    return hl_bench_spread(result, subjects[HL_NEW_SIDE], gauge).mean -
           hl_bench_spread(result, subjects[HL_BASE], gauge).mean;
}

static void size_inquiry(inquiry *ask, const hl_bench_result *result)
{
    static const char *const cpu_clock = CPU_METRIC;
    hl_gauge metric = result->question.metric;
    double wall_s = fmax(hl_bench_spread(result, ask->subjects[HL_BASE], HL_WALL).median,
                         hl_bench_spread(result, ask->subjects[HL_NEW_SIDE], HL_WALL).median);
    ask->profiles = wall_s > LONG_RUN_S ? FEWEST_PROFILES : PROFILES;
    hl_record_request *request = &ask->request;
    if (metric == HL_MEMORY) {
        *request =
            (hl_record_request){.output = "/dev/null", .runs = 1, .heap = true, .addresses = true};
        return;
    }
    double shortest_s = hl_perf_is_allowed() ? SHORTEST_PROFILE_S : SHORTEST_TIMER_PROFILE_S;
    request->runs = (size_t)fmin(ceil(shortest_s / wall_s), MOST_RUNS);
    request->rate_hz = (size_t)fmax(fmin(SAMPLES_WANTED / wall_s, HIGHEST_RATE_HZ), LOWEST_RATE_HZ);
    /* The rest of the difference is waiting, or is other programs' turns on the processor. */
    request->off_cpu = request->stalls_only =
        metric == HL_WALL &&
        mean_gap(result, ask->subjects, HL_CPU) / mean_gap(result, ask->subjects, HL_WALL) < 0.5;
    request->events = metric >= HL_FIRST_COUNTER ? &hl_gauges[metric].name : &cpu_clock;
    request->event_count = 1;
    request->output = "/dev/null";
}

static bool record_once(inquiry *ask, size_t subject, size_t runs, hl_capture *into, hl_error *err)
{
    const hl_launch_request *command = &ask->runner->commands[subject];
    hl_record_request request = ask->request;
    request.argv = command->argv;
    request.environment = command->environment;
    request.folder = command->folder;
    request.input = command->input ? command->input : "/dev/null";
    request.duration_ns = command->timeout_ns * (int64_t)runs;
    request.runs = runs;
    hl_recording recording;
    if (!hl_runner_prepare(ask->runner, subject, err))
        return false;
    bool ok =
        hl_record(&request, &recording, err) && hl_capture_merge(into, &recording.capture, err);
    hl_error later;
    if (!hl_runner_conclude(ask->runner, subject, ok ? err : &later) || !ok)
        return false;
    if (recording.timed_out)
        return hl_fail(err, HL_ERR_CHILD, "under the sampler it times out");
    if (hl_interrupted())
        return hl_fail(err, HL_ERR_CHILD, "interrupted");
    return recording.exit_code == 0 || command->may_fail ||
           hl_fail(err, HL_ERR_CHILD, "under the sampler it exits with %d", recording.exit_code);
}

/* HL_NONE if the profile has none of that name, which for an ordinary user may end in ":u". */
static uint32_t metric_named(const hl_profile *profile, const char *name)
{
    for (uint32_t i = 0; i < profile->metrics.len; i++)
        if (hl_str_starts(hl_profile_text(profile, profile->metrics.at[i].name), hl_str_of(name)))
            return i;
    return HL_NONE;
}

/* A command may never wait, or end before its first sample. Only profiles with some weight can be
 * compared, so such a one gets a single unit, in no function. */
static bool fill_if_empty(hl_profile *profile, uint32_t metric, hl_error *err)
{
    uint32_t labels = hl_profile_labels(profile, (hl_labels){HL_NO_ID, HL_NO_ID});
    return profile->metrics.at[metric].total ||
           hl_profile_add(profile, (hl_row){HL_FIXED_ONE, 1, HL_ROOT, labels, metric}, err);
}

/* Only another of the command's own processes can end a wait for a child or a pipe. If that seems
 * to end a stall, the thread had been woken already, and was waiting for a processor. */
static bool waits_for_own_process(const hl_profile *profile, uint32_t stack)
{
    for (; stack != HL_ROOT; stack = profile->tree.nodes.at[stack].parent) {
        const hl_frame *frame = &profile->frames.at[profile->tree.nodes.at[stack].frame];
        hl_str name = hl_profile_text(profile, frame->name);
        if (hl_str_ends_in(name, "wait4 waitid waitpid vfork"))
            return true;
        if (!(frame->flags & HL_FRAME_KERNEL))
            return false;
        if (hl_str_ends_in(name, "do_wait pipe_read pipe_write") ||
            hl_str_eq(name, HL_S("[kernel: child]")) || hl_str_eq(name, HL_S("[kernel: pipe]")))
            return true;
    }
    return false;
}

static void drop_waits_for_own_processes(hl_profile *profile)
{
    uint32_t waits = metric_named(profile, WAIT_METRIC);
    HL_EACH (hl_row, row, profile->rows) {
        if (row->metric != waits || !waits_for_own_process(profile, row->stack))
            continue;
        profile->metrics.at[waits].total -= row->weight;
        profile->metrics.at[waits].samples -= row->samples;
        row->weight = 0;
        row->samples = 0;
    }
}

static bool record_profile(inquiry *ask, hl_side side, size_t round, hl_error *err)
{
    const hl_bench_plan *plan = ask->runner->plan;
    size_t subject = ask->subjects[side];
    /* The sampler repeats a command by itself, but with nothing between runs and only while they
     * succeed. */
    const hl_subject_spec *spec = &plan->subjects[subject];
    size_t at_once = spec->prepare || spec->conclude || plan->may_fail ? 1 : ask->request.runs;
    hl_capture *capture = &ask->captures[side * ask->profiles + round];
    hl_progress(plan->observer, "profiling", round, ask->profiles);
    for (size_t done = 0; done < ask->request.runs; done += at_once)
        if (!record_once(ask, subject, at_once, capture, err))
            return false;
    if (capture->profile)
        drop_waits_for_own_processes(capture->profile);
    return true;
}

static bool record_profiles(inquiry *ask, hl_error *err)
{
    /* The order is ABBA, so that a steady drift falls on both sides alike. */
    for (size_t turn = 0; turn < HL_SIDES * ask->profiles; turn++)
        if (!record_profile(ask, (hl_side)((turn + 1) / 2 % 2), turn / 2, err))
            return false;
    return true;
}

static double total_of(const inquiry *ask, hl_side side, const char *name)
{
    double total = 0;
    for (size_t i = 0; i < ask->profiles; i++) {
        const hl_profile *profile = ask->captures[side * ask->profiles + i].profile;
        uint32_t metric = metric_named(profile, name);
        total += metric == HL_NONE ? 0 : hl_fixed_to_double(profile->metrics.at[metric].total);
    }
    return total;
}

/* On a shared processor, each second of computing brings its share of being pre-empted with it. */
static bool waiting_explains_more(const inquiry *ask, double wall_gap)
{
    double base_cpu = total_of(ask, HL_BASE, CPU_METRIC);
    double new_cpu = total_of(ask, HL_NEW_SIDE, CPU_METRIC);
    double preempted =
        total_of(ask, HL_BASE, PREEMPTED_METRIC) + total_of(ask, HL_NEW_SIDE, PREEMPTED_METRIC);
    double computing = (new_cpu - base_cpu) * (1 + preempted / fmax(base_cpu + new_cpu, 1));
    double waiting = total_of(ask, HL_NEW_SIDE, WAIT_METRIC) - total_of(ask, HL_BASE, WAIT_METRIC);
    return (waiting - computing) * wall_gap > 0;
}

/* Whether CPU time changed in about the proportion of wall time, as it does on a shared processor.
 */
static bool cpu_kept_pace(const hl_bench_result *result, const size_t *subjects)
{
    double cpu = mean_gap(result, subjects, HL_CPU) /
                 hl_bench_spread(result, subjects[HL_BASE], HL_CPU).mean;
    double wall = mean_gap(result, subjects, HL_WALL) /
                  hl_bench_spread(result, subjects[HL_BASE], HL_WALL).mean;
    return cpu / wall >= 0.5;
}

static bool compare_profiles(inquiry *ask, bool waiting, double min_change, hl_diff *out,
                             hl_error *err)
{
    hl_diff_input inputs[HL_COUNT(ask->captures)];
    size_t count = HL_SIDES * ask->profiles;
    /* Every wait ends in the same few functions of the scheduler, so their callers get it. */
    hl_view_options view = {.metric = ask->request.off_cpu && !waiting ? CPU_METRIC : NULL,
                            .without_kernel = waiting};
    if (ask->request.heap)
        view.metric = hl_heap_figure_name(HL_HEAP_AT_PEAK);
    /* Plain means, which the rows add up to, and which one empty profile does not drag down. */
    double means[HL_SIDES] = {0};
    for (size_t i = 0; i < count; i++) {
        hl_profile *profile = ask->captures[i].profile;
        uint32_t metric = view.metric ? metric_named(profile, view.metric) : 0;
        /* Every wait is timed, so a small number of them brings no sampling error. */
        profile->metrics.at[metric].counted &= !waiting;
        if (!fill_if_empty(profile, metric, err))
            return false;
        means[i / ask->profiles] +=
            hl_fixed_to_double(profile->metrics.at[metric].total) / (double)ask->profiles;
        inputs[i] = (hl_diff_input){
            &ask->captures[i], ask->runner->plan->subjects[ask->subjects[i / ask->profiles]].label};
    }
    /* The sides ran in turns, so nothing more is allowed for the machine. */
    hl_diff_options options = {&view, 0, min_change, .most_paths = 3};
    if (!hl_diff_captures(inputs, count, ask->profiles, &options, NULL, out, err))
        return false;
    out->totals[HL_BASE] = means[HL_BASE];
    out->totals[HL_NEW_SIDE] = means[HL_NEW_SIDE];
    return true;
}

static bool explain(hl_runner *runner, const hl_bench_result *result, size_t subject,
                    hl_explanation *out, hl_error *err)
{
    inquiry ask = {runner, {result->subjects[subject].base, subject}};
    size_inquiry(&ask, result);
    *out = (hl_explanation){subject, (double)ask.request.runs};
    bool ok = record_profiles(&ask, err);
    bool was_refused = !ok && err->kind == HL_ERR_SYSTEM && !ask.captures->profile;
    if (was_refused && ask.request.off_cpu && cpu_kept_pace(result, ask.subjects)) {
        hl_notify(runner->plan->observer, HL_NOTICE_CHOICE,
                  "explaining only the CPU time, since %s", err->message);
        ask.request.off_cpu = ask.request.stalls_only = false;
        ok = record_profiles(&ask, err);
    }
    out->waiting = ok && ask.request.off_cpu &&
                   waiting_explains_more(&ask, mean_gap(result, ask.subjects, HL_WALL));
    ok = ok && compare_profiles(&ask, out->waiting, result->question.margin, &out->diff, err);
    for (size_t i = 0; i < HL_COUNT(ask.captures); i++)
        hl_capture_free(&ask.captures[i]);
    return ok;
}

static bool compare_counts(const hl_diff_input *inputs, hl_grouping by, bool is_exact, hl_diff *out,
                           hl_error *err)
{
    hl_diff_options options = {&(hl_view_options){.by = by}};
    if (!hl_diff_captures(inputs, HL_SIDES, 1, &options, NULL, out, err))
        return false;
    for (size_t i = 0; i < out->rows.len; i++)
        out->rows.at[i].significant = is_exact && hl_diff_delta(&out->rows.at[i]) != 0;
    return true;
}

/* Two revisions are built in different folders, so a line goes by its file's base name. */
static void forget_folders(hl_profile *profile)
{
    for (size_t i = 0; i < profile->frames.len; i++)
        profile->frames.at[i].file = hl_profile_string(
            profile, hl_str_basename(hl_profile_text(profile, profile->frames.at[i].file)));
}

/* Where the sources are gone, an edit still moves the lines of functions that did not change. */
static void keep_lines_of_changed_functions(hl_explanation *explanation)
{
    HL_AUTO(hl_strings) changed = {0};
    for (size_t i = 0; i < explanation->diff.rows.len; i++)
        if (hl_diff_delta(&explanation->diff.rows.at[i]) != 0)
            hl_strings_intern(&changed, explanation->diff.rows.at[i].name);
    size_t known = hl_strings_count(&changed);
    hl_diff_rows *lines = &explanation->lines.rows;
    size_t kept = 0;
    for (size_t i = 0; i < lines->len; i++) {
        hl_str name = lines->at[i].name; /* "FUNCTION FILE:LINE", or without debug data neither. */
        size_t blank = hl_str_find_last_byte(name, ' ');
        if (blank != HL_NOWHERE && hl_diff_delta(&lines->at[i]) != 0 &&
            hl_strings_intern(&changed, hl_str_slice(name, 0, blank)) < known)
            lines->at[kept++] = lines->at[i];
    }
    lines->len = kept;
}

/* The profiles' frames are put back afterwards, since a base may serve several commands. */
static void explain_lines(const hl_diff_input *inputs, bool is_exact, hl_explanation *out)
{
    hl_profile *profiles[] = {inputs[HL_BASE].capture->profile,
                              inputs[HL_NEW_SIDE].capture->profile};
    hl_frame *frames[HL_SIDES];
    for (hl_side side = 0; side < HL_SIDES; side++) {
        frames[side] = HL_NEW(hl_frame, profiles[side]->frames.len);
        memcpy(frames[side], profiles[side]->frames.at,
               profiles[side]->frames.len * sizeof(hl_frame));
    }
    hl_follow_moved_lines(profiles[HL_BASE], profiles[HL_NEW_SIDE]);
    for (hl_side side = 0; side < HL_SIDES; side++)
        forget_folders(profiles[side]);
    /* That fails only if no function has lines. */
    if (compare_counts(inputs, HL_BY_LINE, is_exact, &out->lines, HL_UNREPORTED))
        keep_lines_of_changed_functions(out);
    for (hl_side side = 0; side < HL_SIDES; side++) {
        memcpy(profiles[side]->frames.at, frames[side],
               profiles[side]->frames.len * sizeof(hl_frame));
        free(frames[side]);
    }
}

/* The simulation has counted every function and line already. */
static bool explain_counts(hl_runner *runner, const hl_bench_result *result, size_t subject,
                           hl_explanation *out, hl_error *err)
{
    *out = (hl_explanation){subject, 1, .is_counted = true};
    const size_t subjects[] = {result->subjects[subject].base, subject};
    hl_diff_input inputs[HL_SIDES];
    for (hl_side side = 0; side < HL_SIDES; side++)
        inputs[side] = (hl_diff_input){&runner->profiles[subjects[side]],
                                       result->subjects[subjects[side]].label};
    bool is_exact = hl_bench_is_exact(result);
    if (!compare_counts(inputs, HL_BY_FUNCTION, is_exact, &out->diff, err))
        return false;
    explain_lines(inputs, is_exact, out);
    return true;
}

static bool is_worth_explaining(const hl_diff_row *row)
{
    return row->significant && row->presence == HL_ON_BOTH_SIDES && isfinite(row->change.change);
}

/* One set of profiles of the whole harness serves the benchmarks that moved most. */
static bool explain_benchmarks(hl_runner *runner, const hl_diff *figures, hl_explanations *out,
                               hl_error *err)
{
    static const char *const cpu_clock = CPU_METRIC;
    inquiry ask = {runner,
                   {0, 1},
                   FEWEST_PROFILES,
                   {.output = "/dev/null",
                    .runs = 1,
                    .events = &cpu_clock,
                    .event_count = 1,
                    .rate_hz = HARNESS_RATE_HZ}};
    bool ok = record_profiles(&ask, err);
    for (size_t i = 0; ok && i < figures->rows.len && out->len < MOST_BENCHMARKS; i++) {
        if (!is_worth_explaining(&figures->rows.at[i]))
            continue;
        hl_explanation found = {0};
        ok = hl_explain_benchmark(ask.captures, ask.profiles, figures, i, &found, err);
        if (ok)
            HL_PUSH(*out, found);
        else
            hl_explanation_free(&found);
    }
    for (size_t i = 0; i < HL_COUNT(ask.captures); i++)
        hl_capture_free(&ask.captures[i]);
    return ok;
}

static void explain_harness(hl_runner *runner, const hl_bench_result *result, hl_explanations *out)
{
    const hl_observer *observer = runner->plan->observer;
    HL_AUTO(hl_gate) gate = {{NAN}};
    hl_diff figures;
    hl_error err;
    bool ok = hl_harness_compare(runner->plan->harness, result, &gate, &figures, &err);
    bool differ = false;
    for (size_t i = 0; ok && i < figures.rows.len; i++)
        differ |= is_worth_explaining(&figures.rows.at[i]);
    if (ok && isnan(hl_seconds_in(figures.unit)) && !figures.more_is_better)
        hl_notify(observer, HL_NOTICE_CHOICE, "%s is no time, so a profile cannot explain it",
                  figures.metric.ptr);
    else if (ok && !differ)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "no benchmark is surely slower or faster, so there is nothing to explain");
    else if (!ok || !explain_benchmarks(runner, &figures, out, &err))
        hl_notify(observer, HL_NOTICE_DAMAGE, "cannot explain the benchmarks: %s", err.message);
    hl_diff_free(&figures);
}

void hl_explain(hl_runner *runner, const hl_bench_result *result, hl_explanations *out)
{
    if (runner->plan->harness) {
        explain_harness(runner, result, out);
        return;
    }
    const hl_observer *observer = runner->plan->observer;
    bool differ = false;
    for (size_t i = 0; i < result->count && !hl_interrupted(); i++) {
        if (!hl_bench_has_base(result, i))
            continue;
        hl_verdict verdict = hl_bench_compare(result, i, result->question.metric, NULL).verdict;
        if (verdict != HL_SLOWER && verdict != HL_FASTER)
            continue;
        differ = true;
        hl_explanation found;
        hl_error err;
        if ((result->simulated ? explain_counts : explain)(runner, result, i, &found, &err)) {
            HL_PUSH(*out, found);
            continue;
        }
        hl_diff_free(&found.diff);
        hl_notify(observer, HL_NOTICE_DAMAGE, "cannot explain `%s`: %s", result->subjects[i].label,
                  err.message);
    }
    if (!differ)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "no command is surely slower or faster, so there is nothing to explain");
}
