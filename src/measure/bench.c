#include "measure/bench.h"

#include <fcntl.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/threads.h"
#include "io/files.h"
#include "io/signals.h"
#include "io/temp.h"
#include "measure/chore.h"
#include "measure/explain.h"
#include "measure/harness_hint.h"
#include "measure/runner.h"

enum {
    CUT_MS = 50,
    PROGRESS_MS = 100,
    BAR_WIDTH = 20,
    CONTEXT = 30,
    LARGEST_HARMLESS_OUTPUT = 256 << 10
};

typedef struct {
    const hl_bench_plan *given;
    hl_bench_plan *plan; /* Like the result, it lacks the subjects that were dropped. */
    hl_bench_result *result;
    hl_runner runner;
    hl_temp *outputs; /* Of each subject, for the check. */
    hl_timing *round; /* The latest run of each subject. */
    uint64_t lot[2];  /* A seed and a count, whose hash is the next random number. */
    int64_t next_progress_ms;
    hl_error timeout; /* The latest. */
} bench;

/* Subjects that take turns, and the time that they have. */
typedef struct {
    size_t first, count;
    int64_t start_ms, budget_ms;
} heat;

static uint64_t draw(bench *run)
{
    run->lot[1]++;
    return hl_digest_of(HL_BYTES_OF(run->lot)).low;
}

static void shuffle(bench *run, uint32_t *order, size_t count)
{
    for (size_t left = count; left > 1; left--) {
        size_t pick = draw(run) % left;
        uint32_t last = order[left - 1];
        order[left - 1] = order[pick];
        order[pick] = last;
    }
}

static void show_progress(bench *run, const heat *group, size_t rounds)
{
    const hl_bench_plan *plan = run->plan;
    int64_t now = hl_clock_ms();
    if (now < run->next_progress_ms)
        return;
    run->next_progress_ms = now + PROGRESS_MS;
    double done = (double)(now - group->start_ms) / (double)HL_MAX(group->budget_ms, 1);
    if (plan->min_rounds)
        done = fmin(done, (double)rounds / (double)plan->min_rounds);
    if (plan->max_rounds)
        done = fmax(done, (double)rounds / (double)plan->max_rounds);
    HL_AUTO(hl_buf) line = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        hl_buf_add_text(&line, i + 0.5 < done * BAR_WIDTH ? "█" : "░");
    hl_buf_printf(&line, " round %zu", rounds + 1);
    if (group->count < plan->count)
        hl_buf_printf(&line, " of command %zu", group->first + run->result->timed_out.len + 1);
    hl_progress(plan->observer, hl_buf_cstr(&line), 0, 0);
}

static const char *output_path(bench *run, size_t subject)
{
    return hl_cstr_printf(&run->runner.arena, "%s/%zu", hl_temp_path(run->outputs), subject);
}

/* Runs a subject, unless it has timed out and is about to be dropped. */
static bool time_subject(bench *run, size_t subject, const char *capture, hl_error *err)
{
    hl_timing *timing = &run->round[subject];
    if (timing->timed_out || hl_runner_time(&run->runner, subject, capture, timing, err))
        return true;
    run->timeout = *err;
    return timing->timed_out;
}

static size_t size_of_file(int fd)
{
    struct stat info;
    return fstat(fd, &info) == 0 ? (size_t)info.st_size : 0;
}

/* So that a command that prints without end cannot fill the disk. The file still counts as large.
 */
static void cut_output(void *context)
{
    int fd = *(int *)context;
    if (size_of_file(fd) > LARGEST_HARMLESS_OUTPUT + 1)
        (void)!ftruncate(fd, LARGEST_HARMLESS_OUTPUT + 1);
}

/* A subject's first run, whose output is looked at in case it is a harness. Where writing that to a
 * file may have cost time, the run is repeated. */
static bool time_first(bench *run, size_t subject, hl_error *err)
{
    const hl_bench_plan *plan = run->plan;
    const hl_subject_spec *spec = &plan->subjects[subject];
    if (plan->harness || plan->omits_flags || plan->output != HL_OUTPUT_NULL || run->result->hint)
        return time_subject(run, subject, NULL, err);
    int fd; /* A file with a name would stay behind if hotlap were killed. */
    if (!hl_temp_nameless(&fd, err))
        return false;
    fcntl(fd, F_SETFD, 0); /* Only a descriptor that is inherited can be named as an output. */
    const char *path = hl_cstr_printf(&run->runner.arena, "/dev/fd/%d", fd);
    hl_chore cutter = {cut_output, &fd, CUT_MS};
    bool ok = hl_chore_start(&cutter, err);
    if (ok) {
        ok = time_subject(run, subject, path, err);
        hl_chore_stop(&cutter);
    }
    size_t size = size_of_file(fd);
    bool is_large = size > LARGEST_HARMLESS_OUTPUT;
    if (ok && size && !is_large && lseek(fd, 0, SEEK_SET) == 0)
        run->result->hint = hl_harness_hint(spec, path);
    close(fd);
    bool is_spoilt = is_large || (size && !run->result->hint && hl_may_spare_null(spec));
    return ok && (!is_spoilt || plan->warmups || time_subject(run, subject, NULL, err));
}

static void drop_timed_out(bench *run, heat *group)
{
    for (size_t i = group->first; i < group->first + group->count;) {
        if (!run->round[i].timed_out) {
            i++;
            continue;
        }
        hl_notify(run->plan->observer, HL_NOTICE_CHOICE, "`%s` timed out, and is run no more",
                  run->plan->subjects[i].label);
        hl_bench_drop(run->result, i);
        run->plan->count--;
        group->count--;
        hl_runner_drop(&run->runner, i);
        memmove(&run->round[i], &run->round[i + 1], (run->plan->count - i) * sizeof *run->round);
        run->round[run->plan->count].timed_out = false;
    }
}

/* Quotes the line of `output` around `at`: one to two CONTEXTs before it, and one after. */
static void add_excerpt(hl_error *err, hl_str output, size_t at)
{
    size_t from = hl_str_find_last_byte(hl_str_slice(output, 0, at), '\n') + 1;
    if (from == output.len) {
        hl_error_append(err, "nothing");
        return;
    }
    while (at - from > (size_t)2 * CONTEXT)
        from += CONTEXT;
    hl_error_append(err, "\"");
    for (; from < HL_MIN(output.len, at + CONTEXT) && output.ptr[from] != '\n'; from++)
        hl_error_append(err, "%c", output.ptr[from] ? output.ptr[from] : '?');
    hl_error_append(err, from == output.len ? "\" with no newline" : "\"");
}

/* If the outputs differ, the error gives the first line that does, in both. */
static bool compare_outputs(hl_str base, hl_str new, hl_error *err)
{
    if (hl_str_eq(base, new))
        return true;
    size_t line = 1;
    size_t at = 0;
    for (; at < HL_MIN(base.len, new.len) && base.ptr[at] == new.ptr[at]; at++)
        line += base.ptr[at] == '\n';
    hl_error_set(err, HL_ERR_CHILD, "their output differs at line %zu: ", line);
    add_excerpt(err, base, at);
    hl_error_append(err, " against ");
    add_excerpt(err, new, at);
    return false;
}

/* A base comes before the subjects that are compared with it. */
static bool check_output(bench *run, size_t subject, hl_error *err)
{
    const hl_subject_spec *specs = run->plan->subjects;
    size_t base = specs[subject].base;
    const char *path = output_path(run, subject);
    if (!time_subject(run, subject, path, err))
        return false;
    if (base == subject || run->round[base].timed_out || run->round[subject].timed_out)
        return true;
    hl_str outputs[2] = {0};
    bool ok = hl_map_file(output_path(run, base), &outputs[0], err) &&
              hl_map_file(path, &outputs[1], err) && compare_outputs(outputs[0], outputs[1], err) &&
              (run->round[base].exit_code == run->round[subject].exit_code ||
               hl_fail(err, HL_ERR_CHILD, "they exit with %d and %d", run->round[base].exit_code,
                       run->round[subject].exit_code));
    hl_unmap_file(outputs[0]);
    hl_unmap_file(outputs[1]);
    unlink(path);
    return ok || hl_fail_within(err, "cannot compare `%s` and `%s`", specs[base].label,
                                specs[subject].label);
}

static bool warm_up(bench *run, heat *group, hl_error *err)
{
    const hl_bench_plan *plan = run->plan;
    size_t end = group->first + group->count;
    if (!hl_runner_count(&run->runner, err))
        return false;
    if (group->first == 0 && plan->shell && !plan->harness &&
        !hl_runner_time_shell(&run->runner, group->budget_ms / 20, &run->result->shell, err))
        return false;
    for (size_t i = group->first; i < end && plan->check_output; i++)
        if (!check_output(run, i, err))
            return false;
    for (size_t round = 0; round < plan->warmups; round++) {
        hl_progress(plan->observer, "warming up", 0, 0);
        for (size_t i = group->first; i < end; i++)
            if (!(round ? time_subject(run, i, NULL, err) : time_first(run, i, err)))
                return false;
    }
    drop_timed_out(run, group);
    return true;
}

/* Fails after the first round, and not the last, if the figures cannot be compared at all. */
static bool keep_figures(bench *run, hl_error *err)
{
    hl_harness_rounds *harness = run->plan->harness;
    for (size_t i = 0; i < run->plan->count; i++)
        hl_harness_rounds_add(harness, i, run->runner.figures[i]);
    if (run->runner.round > 1 || run->plan->count == 1)
        return true;
    HL_AUTO(hl_gate) gate = {{run->plan->question.gate}};
    HL_AUTO(hl_diff) diff = {0};
    return hl_harness_compare(harness, run->result, &gate, &diff, err);
}

/* Keeps the round only if it is complete. */
static bool run_round(bench *run, heat *group, uint32_t *order, bool is_first, hl_error *err)
{
    for (size_t i = 0; i < group->count; i++)
        order[i] = (uint32_t)(group->first + i);
    shuffle(run, order, group->count);
    hl_runner_next_round(&run->runner, draw(run));
    for (size_t i = 0; i < group->count; i++)
        if (!(is_first ? time_first(run, order[i], err) : time_subject(run, order[i], NULL, err)))
            return false;
    drop_timed_out(run, group);
    for (size_t i = group->first; i < group->first + group->count; i++)
        hl_bench_add(run->result, i, &run->round[i]);
    return !run->plan->harness || keep_figures(run, err);
}

/* Whether to stop after `rounds`, of which the first began at `first_ms`. Sets the ending. */
static bool is_over(bench *run, const heat *group, hl_looks *looks, size_t rounds, int64_t first_ms)
{
    hl_bench_result *result = run->result;
    int64_t now = hl_clock_ms();
    int64_t next_round_ends = now + (now - first_ms) / (int64_t)rounds;
    result->ending = rounds == run->plan->max_rounds ? HL_END_RUNS : HL_END_TIME;
    if (result->ending == HL_END_RUNS)
        return true;
    if (hl_bench_is_exact(result) && rounds >= run->plan->min_exact_rounds) {
        result->ending = HL_END_SETTLED;
        return true;
    }
    if (rounds < run->plan->min_rounds)
        return false;
    if (next_round_ends - group->start_ms >= group->budget_ms)
        return true;
    const hl_harness_rounds *harness = run->plan->harness;
    if (harness ? group->count == 1 || !hl_harness_look(harness, result, looks)
                : !hl_bench_look(result, looks, group->first, group->count))
        return false;
    result->ending = HL_END_SETTLED;
    return true;
}

static bool run_rounds(bench *run, heat *group, hl_error *err)
{
    HL_AUTOFREE uint32_t *order = hl_alloc_ids(group->count);
    hl_looks looks = {0};
    run->result->error_rate = hl_looks_left(&looks);
    int64_t first_ms = hl_clock_ms();
    size_t rounds = 0;
    bool ok;
    do {
        show_progress(run, group, rounds);
        ok = run_round(run, group, order, rounds == 0 && !run->plan->warmups, err);
    } while (ok && group->count && !is_over(run, group, &looks, ++rounds, first_ms));
    return ok;
}

static bool same_text(const char *a, const char *b)
{
    return hl_str_eq(hl_str_of(a), hl_str_of(b));
}

static bool same_place(const hl_subject_spec *a, const hl_subject_spec *b)
{
    return same_text(a->folder, b->folder) && a->environment == b->environment;
}

/* Subjects that take turns share a hook that they have in common: `mkdir x` works only once. */
static bool repeats_hook(const hl_bench_plan *plan, const heat *group, size_t subject, bool setup)
{
    const hl_subject_spec *own = &plan->subjects[subject];
    for (const hl_subject_spec *other = &plan->subjects[group->first]; other < own; other++)
        if (same_place(own, other) && same_text(own->setup, other->setup) &&
            (setup || same_text(own->cleanup, other->cleanup)))
            return true;
    return false;
}

static bool run_heat(bench *run, heat group, hl_error *err)
{
    const hl_bench_plan *plan = run->given;
    size_t ready = group.first;
    bool ok = true;
    while (ok && ready < group.first + group.count) {
        hl_progress(plan->observer, "setting up", 0, 0);
        ok = repeats_hook(plan, &group, ready, true) ||
             hl_runner_setup(&run->runner, &plan->subjects[ready], err);
        ready += ok;
    }
    group.start_ms = hl_clock_ms();
    heat left = group;
    left.first -= run->result->timed_out.len;
    ok = ok && warm_up(run, &left, err) && (!left.count || run_rounds(run, &left, err));
    run->result->elapsed_s += (double)(hl_clock_ms() - group.start_ms) / 1000;
    run->result->peak_floor = hl_peak_floor(); /* Before the profiles raise it. */
    if (ok && plan->explanations && run->result->paired)
        hl_explain(&run->runner, run->result, plan->explanations);
    for (size_t i = group.first; i < ready; i++) {
        hl_error fault;
        if (repeats_hook(plan, &group, i, false) ||
            hl_runner_cleanup(&run->runner, &plan->subjects[i], &fault))
            continue;
        if (ok)
            *err = fault;
        else
            hl_notify(plan->observer, HL_NOTICE_DAMAGE, "%s", fault.message);
        ok = false;
    }
    return ok;
}

static bool can_interleave(const hl_bench_plan *plan)
{
    for (size_t i = 1; i < plan->count && !plan->always_interleave; i++)
        for (size_t k = 0; k < i; k++)
            if (same_text(plan->subjects[i].folder, plan->subjects[k].folder) &&
                !same_text(plan->subjects[i].setup, plan->subjects[k].setup))
                return false;
    return true;
}

static bool run_heats(bench *run, hl_error *err)
{
    const hl_bench_plan *plan = run->given;
    int64_t budget_ms = plan->max_time_ns / 1000000;
    if (run->result->paired)
        return run_heat(run, (heat){0, plan->count, 0, budget_ms}, err);
    if (plan->harness)
        return hl_fail(
            err, HL_ERR_USAGE,
            "the setups differ and may undo each other, but --harness needs the sides to "
            "take turns; if they can stand side by side, add --interleave");
    hl_notify(plan->observer, HL_NOTICE_DAMAGE,
              "the setups differ and may undo each other, so the commands run one after another, "
              "where a change of load can pass for a difference; if they can stand side by side, "
              "add --interleave%s",
              plan->explanations ? ", without which --explain does nothing" : "");
    for (size_t i = 0; i < plan->count; i++)
        if (!run_heat(run, (heat){i, 1, 0, budget_ms / (int64_t)plan->count}, err))
            return false;
    return true;
}

bool hl_bench_run(const hl_bench_plan *plan, hl_bench_result *out, hl_error *err)
{
    *out = hl_bench_result_new(plan->subjects, plan->count, plan->question, can_interleave(plan));
    out->simulated = hl_plan_simulates(plan);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    hl_bench_plan left = *plan;
    left.subjects = out->subjects;
    bench run = {plan, &left, out, .round = HL_NEW(hl_timing, plan->count),
                 .lot = {(uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec}};
    hl_load_mark load = hl_load_now();
    bool ok = hl_runner_open(&run.runner, &left, err) &&
              (!plan->check_output || hl_temp_folder(&run.outputs, err)) && run_heats(&run, err);
    out->other_load = hl_load_since(load);
    hl_runner_close(&run.runner);
    hl_temp_remove(run.outputs);
    free(run.round);
    if (ok && out->count == 0) {
        *err = run.timeout;
        return false;
    }
    if (ok || !hl_interrupted())
        return ok;
    out->ending = HL_END_INTERRUPT;
    while (out->count && out->runs_of[out->count - 1].len == 0)
        out->count--;
    return out->count || hl_fail(err, HL_ERR_CHILD, "interrupted before a round was complete");
}
