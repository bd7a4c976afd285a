/* A recording from start to end: attaches, samples until it is over, and names what it saw. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/threads.h"
#include "io/proc.h"
#include "io/signals.h"
#include "measure/record/command.h"
#include "measure/record/flight.h"
#include "measure/record/heap/finish.h"
#include "measure/record/jit_runtimes.h"
#include "measure/record/python/watcher.h"
#include "measure/record/relay.h"
#include "measure/record/running.h"
#include "measure/record/waits.h"
#include "measure/record/watcher.h"
#include "model/profile/tags.h"
#include "model/validate.h"
#include "read/format.h"
#include "read/stacks/perf/warnings.h"

/* How soon the end of the command is noticed, if its children go on. */
enum { ROUND_MS = 20 };

#define NS_PER_MS 1000000
#define NS_PER_S 1000000000

typedef struct {
    const hl_record_request *request;
    hl_record_plan plan;
    hl_perf_replay replay;
    hl_heap_ledger heap; /* If the request is for the heap. */
    hl_recording *result;
    uint64_t lost;
    int64_t elapsed_ns;
    struct rusage earlier_children;
    bool hid_stacks; /* The system did, from the watcher. */
    bool had_agent;  /* Some program did. */
    hl_buf missed;   /* Why a program ran without the agent. */

    /* Of one run. */
    hl_recorded_command command;
    hl_agent_link agent;
    hl_sampler *sampler;
    hl_relay *relay;
    hl_python_watcher *python; /* Only with perf events, and not for the whole machine. */
    hl_ids pids;               /* That were there before. */
} session;

static int64_t date_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static bool choose_threads(session *run, hl_ids *tids, hl_error *err)
{
    const hl_record_request *request = run->request;
    if (hl_samples_command(request)) {
        HL_PUSH(*tids, (uint32_t)run->command.child.pid);
        return true;
    }
    if (request->whole_machine) {
        hl_proc_add_processes(&run->pids);
        return true;
    }
    for (size_t i = 0; i < request->pid_count; i++) {
        uint32_t pid = hl_proc_status_id(request->pids[i], "Tgid:");
        if (!pid)
            return hl_fail(err, HL_ERR_SYSTEM, "there is no process %" PRIu32, request->pids[i]);
        hl_proc_add_process(&run->pids, pid);
    }
    hl_proc_add_descendants(&run->pids);
    for (size_t i = 0; i < run->pids.len; i++)
        hl_proc_add_threads(run->pids.at[i], tids);
    return tids->len || hl_fail(err, HL_ERR_SYSTEM, "the process has no threads to sample");
}

static bool attach(session *run, hl_error *err)
{
    const hl_record_request *request = run->request;
    hl_ids tids = {0};
    run->pids.len = 0;
    bool ok = choose_threads(run, &tids, err) &&
              hl_sampler_open(&run->plan, &run->agent, &tids, hl_samples_command(request),
                              request->buffer_bytes, &run->replay.events, &run->sampler, err);
    free(tids.at);
    if (!ok || hl_samples_command(request))
        return ok;
    if (request->pid_count)
        hl_warn_of_running_jits(&run->pids, request->observer);
    /* The first pass takes the time of opening binaries; the second misses nothing. */
    for (size_t i = 0; i < run->pids.len; i++)
        hl_introduce_process(&run->replay, run->pids.at[i]);
    hl_sampler_start(run->sampler);
    for (size_t i = 0; i < run->pids.len; i++)
        hl_introduce_process(&run->replay, run->pids.at[i]);
    return true;
}

static void sample_until_over(session *run)
{
    const hl_record_request *request = run->request;
    int64_t start = hl_clock_ns();
    for (;;) {
        int64_t left = INT64_MAX;
        if (request->duration_ns)
            left = request->duration_ns - run->elapsed_ns - (hl_clock_ns() - start);
        if (request->argv ? hl_command_has_ended(&run->command) : hl_interrupted() != 0)
            return;
        if (left <= 0) {
            run->result->timed_out = true;
            return;
        }
        int wait_ms = (int)HL_MIN(left / NS_PER_MS + 1, ROUND_MS);
        bool is_alive = run->python ? hl_python_watcher_wait(run->python, wait_ms)
                                    : hl_sampler_wait(run->sampler, wait_ms);
        if (!is_alive && !request->argv)
            return;
        if (hl_sampler_is_filling(run->sampler))
            hl_relay_take(run->relay);
        if (!request->argv)
            hl_progress(request->observer, "recording; Ctrl-C ends it", 0, 0);
    }
}

/* An event hangs up once the last process that inherited it has gone. Some helpers, such as
 * those of Python's multiprocessing, start to exit only when the command has ended. */
static bool leaves_children(session *run)
{
    const hl_record_request *request = run->request;
    bool alive = request->argv && hl_samples_command(request) && !run->result->timed_out &&
                 !hl_interrupted();
    const int64_t patience_ns = INT64_C(200) * NS_PER_MS;
    for (int64_t start = hl_clock_ns(); alive && hl_clock_ns() - start < patience_ns;)
        alive = hl_sampler_wait(run->sampler, 1);
    return alive;
}

static void sample(session *run, int64_t start)
{
    sample_until_over(run);
    int64_t end = hl_clock_ns();
    if (leaves_children(run))
        hl_notify_doubt(
            run->request->observer, HL_NOTICE_DOUBT,
            (hl_doubt){
                HL_S("unfinished_children"), NAN,
                HL_S("the command ended before its children, and the rest of their time is not "
                     "sampled"),
                HL_S("make it wait for them")});
    run->lost += hl_sampler_stop(run->sampler);
    hl_relay_close(run->relay);
    run->relay = NULL;
    hl_perf_replay_flush(&run->replay, (uint64_t)end);
    if (run->request->heap)
        hl_heap_ledger_end_run(&run->heap, end - start, run->command.peak_resident_bytes);
    run->elapsed_ns += end - start;
    run->result->exit_code = run->command.exit_code;
}

static void watch_waits(session *run)
{
    uint32_t command = (uint32_t)run->command.child.pid;
    const hl_ids own = {&command, 1};
    run->replay.waits.watcher =
        hl_watcher_open(hl_samples_command(run->request) ? &own : &run->pids,
                        run->request->stack_bytes, hl_python_watcher_processes(run->python));
}

static bool record_run(session *run, hl_error *err)
{
    const hl_record_request *request = run->request;
    bool ok = hl_agent_link_open(request, &run->plan, &run->agent, err) &&
              (!request->argv ||
               hl_command_prepare(request, run->agent.environment, &run->command, err)) &&
              attach(run, err);
    run->replay.agent_path = run->agent.own_path;
    int64_t start = run->replay.zero_ns = hl_clock_ns();
    if (ok && run->plan.uses_perf && !request->whole_machine) /* There it would sample itself. */
        run->python = hl_python_watcher_open(run->sampler, &run->replay, &run->pids);
    if (ok && request->heap)
        hl_heap_ledger_start_run(&run->heap, run->agent.channel);
    if (ok && request->off_cpu)
        hl_begin_earlier_waits(&run->replay, &run->pids, !request->whole_machine,
                               request->stack_bytes, hl_python_watcher_processes(run->python));
    if (ok && run->plan.watches_waits)
        watch_waits(run);
    run->relay = ok ? hl_relay_open(run->sampler, &run->replay) : NULL;
    ok = ok && (!request->argv || hl_command_release(request, &run->command, err));
    if (ok)
        sample(run, start);
    ok = ok && hl_agent_link_check(request, &run->plan, &run->agent, err);
    if (run->relay)
        hl_relay_close(run->relay);
    run->hid_stacks |= hl_watcher_close(run->replay.waits.watcher);
    run->replay.waits.watcher = NULL;
    hl_python_watcher_close(run->python);
    run->python = NULL;
    hl_command_end(&run->command);
    hl_sampler_close(run->sampler);
    run->sampler = NULL;
    run->had_agent |= run->agent.channel && run->agent.channel->started;
    if (!run->missed.len)
        hl_agent_link_describe_missed(&run->agent, &run->missed);
    hl_agent_link_close(&run->agent);
    return ok;
}

static void declare_events(session *run)
{
    run->replay.waits.stalls_only = run->request->stalls_only;
    run->replay.waits.keeps_schedule = run->plan.has_wakers;
    run->replay.waits.has_calls = run->plan.agent.features & HL_AGENT_WAITS;
    run->replay.stacks.python.keeps_interpreter = run->request->interpreter_frames;
    run->replay.stacks.chain_limit = run->plan.chain_limit;
    for (size_t i = 0; i < run->plan.events.len; i++) {
        const hl_planned_event *planned = &run->plan.events.at[i];
        hl_perf_event *event =
            hl_perf_events_add(&run->replay.events, (hl_str){(const char *)&planned->attributes,
                                                             sizeof planned->attributes});
        event->name = planned->name;
        event->starts_waits = planned->starts_waits;
        event->agent_event = planned->agent_event;
        if (event->agent_event)
            hl_perf_events_add_id(&run->replay.events, i,
                                  HL_AGENT_EVENT_ID + event->agent_event - 1);
        event->woken_tid_at = planned->woken_tid_at;
        bool only_helps = event->woken_tid_at || (event->agent_event && run->plan.uses_perf);
        if (!only_helps && !run->request->heap)
            hl_perf_replay_metric(&run->replay, event);
    }
    if (run->request->heap)
        hl_heap_ledger_init(&run->heap, &run->replay);
}

static void state_period(const session *run, hl_profile *profile)
{
    const struct perf_event_attr *attributes = &run->plan.events.at->attributes;
    const hl_metric *metric = profile->metrics.at;
    if (run->request->off_cpu || run->request->heap || !metric->samples)
        return;
    bool is_time = hl_str_eq(hl_profile_text(profile, metric->unit), HL_S("ns"));
    profile->period = (hl_period){
        metric->name, hl_profile_string(profile, is_time ? HL_S("nanoseconds") : HL_S("count")),
        attributes->freq ? (int64_t)(metric->total / HL_FIXED_ONE / metric->samples)
                         : (int64_t)attributes->sample_period};
}

static void warn_of_loss(const session *run, uint64_t lost)
{
    char problem[128];
    snprintf(problem, sizeof problem,
             "the recording lost %" PRIu64 " samples and other records, and kept %" PRIu64
             " samples",
             lost, run->replay.samples);
    /* An ordinary user's buffers are usually as large as may be locked. */
    char cure[128];
    snprintf(cure, sizeof cure, "lower the rate (-F)%s, or raise %s--buffer-size",
             run->plan.events.at->attributes.sample_stack_user ? ", use --unwind fp" : "",
             geteuid() == 0 ? "" : "both `ulimit -l` and ");
    if (!run->plan.uses_perf)
        snprintf(cure, sizeof cure, "lower the rate (-F), or --stack-size");
    double share = (double)lost / (double)(lost + run->replay.samples);
    hl_notify_doubt(run->request->observer, HL_NOTICE_DAMAGE,
                    (hl_doubt){HL_S(HL_LOST_EVENTS), share, hl_str_of(problem), hl_str_of(cure)});
}

static double seconds_between(struct timeval from, struct timeval to)
{
    return (double)(to.tv_sec - from.tv_sec) + (double)(to.tv_usec - from.tv_usec) / 1e6;
}

/* Most programs spend too little time in the kernel for its absence to matter. The system counts
 * that time in ticks, so a short run says nothing. */
static void warn_of_kernel_time(const session *run)
{
    const double least_share = 0.2;
    const double least_s = 0.05;
    if (!hl_samples_command(run->request) || run->request->event_count || !run->plan.lacks_kernel)
        return;
    struct rusage now;
    getrusage(RUSAGE_CHILDREN, &now);
    double kernel_s = seconds_between(run->earlier_children.ru_stime, now.ru_stime);
    double share =
        kernel_s / (kernel_s + seconds_between(run->earlier_children.ru_utime, now.ru_utime));
    if (kernel_s < least_s || share < least_share)
        return;
    char problem[128];
    snprintf(problem, sizeof problem,
             "%.0f%% of the command's CPU time was in the kernel, and is not in the profile",
             100 * share);
    hl_notify_doubt(
        run->request->observer, HL_NOTICE_DOUBT,
        (hl_doubt){HL_S("kernel_left_out"), share, hl_str_of(problem),
                   HL_S("record as root, or run `sudo sysctl kernel.perf_event_paranoid=1`")});
}

/* The system's account of the command's CPU time shows whatever the timers did not reach. */
static void warn_of_unsampled_time(const session *run)
{
    const double least_share = run->missed.len ? 0.05 : 0.25;
    const double least_s = run->missed.len ? 0.01 : 0.2;
    if (!(run->plan.agent.features & HL_AGENT_TIMERS))
        return;
    struct rusage now;
    getrusage(RUSAGE_CHILDREN, &now);
    double used_s = seconds_between(run->earlier_children.ru_stime, now.ru_stime) +
                    seconds_between(run->earlier_children.ru_utime, now.ru_utime);
    double missing_s =
        used_s - (double)run->replay.profile->metrics.at->total / (double)HL_FIXED_ONE / NS_PER_S;
    if (missing_s < least_s + (double)run->plan.agent.period_ns / NS_PER_S ||
        missing_s < least_share * used_s)
        return;
    hl_buf problem = {0};
    hl_buf_printf(&problem, "%.0f%% of the command's CPU time is not in the profile, because %s",
                  100 * missing_s / used_s,
                  run->missed.len
                      ? run->missed.ptr
                      : "timers miss the loading and ending of programs, each thread's time after "
                        "its last sample, and threads that are not made with pthread_create");
    hl_notify_doubt(run->request->observer, HL_NOTICE_DOUBT,
                    (hl_doubt){HL_S("unsampled_time"), missing_s / used_s, hl_buf_str(&problem),
                               hl_str_of(run->plan.perf_cure)});
    hl_buf_free(&problem);
}

static bool finish(session *run, hl_error *err)
{
    hl_capture *capture = &run->result->capture;
    if (!(run->request->heap
              ? hl_heap_finish(&run->heap, hl_buf_str(&run->missed), run->request->observer, err)
              : hl_perf_replay_finish(&run->replay, err)))
        return false;
    capture->profile->duration_ns = run->elapsed_ns;
    capture->lost_events = HL_MAX(run->lost, run->replay.lost_records + run->replay.lost_samples);
    state_period(run, capture->profile);
    if (capture->lost_events)
        warn_of_loss(run, capture->lost_events);
    warn_of_kernel_time(run);
    hl_warn_of_waits(run->request, &run->plan, &run->replay, run->hid_stacks,
                     run->had_agent ? hl_buf_str(&run->missed)
                                    : HL_S("the command did not load it"));
    warn_of_unsampled_time(run);
    if (hl_samples_command(run->request))
        hl_warn_of_unlogged_jits(&run->replay, run->request->observer);
    hl_perf_warn_of_sampling(&run->replay);
    hl_assert_valid(capture, "the recording");
    return true;
}

/* Records the run of this number, from 1, so that it can be told from the others. */
static bool record_tagged_run(session *run, size_t number, hl_error *err)
{
    hl_profile *profile = run->replay.profile;
    hl_buf tags = {0};
    hl_tags_pack(&(hl_tag){HL_S(HL_RUN_TAG), .number = (int64_t)number}, 1, &tags);
    run->replay.tags = hl_profile_string(profile, hl_buf_str(&tags));
    hl_buf_free(&tags);

    off_t input_at = lseek(STDIN_FILENO, 0, SEEK_CUR);
    int64_t started_ns = date_ns();
    int64_t earlier_ns = run->elapsed_ns;
    if (!record_run(run, err))
        return false;
    if (input_at >= 0) /* Each run reads the same input. */
        lseek(STDIN_FILENO, input_at, SEEK_SET);
    if (!run->result->exit_code && !hl_interrupted())
        HL_PUSH(profile->runs, (hl_recorded_run){started_ns, run->elapsed_ns - earlier_ns});
    else
        hl_notify(run->request->observer, HL_NOTICE_DOUBT,
                  "run %zu of %zu %s, so the recording ends there%s", number, run->request->runs,
                  hl_interrupted() ? "was interrupted" : "failed",
                  number > 1 ? ", and `diff` leaves that run out" : "");
    return true;
}

static bool record_runs(session *run, hl_error *err)
{
    hl_recording *result = run->result;
    getrusage(RUSAGE_CHILDREN, &run->earlier_children);
    hl_interrupts_catch();
    size_t done = 0;
    bool ok;
    bool tags_runs = run->request->keeps_times && run->request->runs > 1;
    do
        ok = tags_runs ? record_tagged_run(run, done + 1, err) : record_run(run, err);
    while (ok && ++done < run->request->runs && !result->exit_code && !result->timed_out &&
           !hl_interrupted());
    hl_interrupts_release();
    return ok;
}

bool hl_record(const hl_record_request *given, hl_recording *out, hl_error *err)
{
    hl_flight flight;
    if (hl_flight_start(given, &flight)) {
        bool ok = hl_flight_finish(&flight, out, err);
        out->capture.format = hl_format_pprof.name;
        return ok;
    }
    *out = (hl_recording){
        {hl_format_pprof.name, hl_profile_new(), .files = 1, .traits = hl_format_pprof.traits}};
    out->capture.profile->started_ns = date_ns();
    hl_doubt_keeper keeper;
    hl_doubt_keeper_init(&keeper, &out->capture.doubts, NULL, given->observer);
    hl_record_request keeping = *given;
    keeping.observer = &keeper.observer;
    const hl_record_request *request = &keeping;
    hl_read_request reading = {.addresses = request->addresses,
                               .tuning = hl_tuning_default(),
                               .observer = request->observer};
    reading.needs.parts = request->keeps_instructions ? HL_NEED_INSTRUCTIONS : 0;
    session run = {request, .result = out};
    hl_perf_replay_init(&run.replay,
                        &(hl_perf_origin){NULL, &reading, HL_THIS_CPU,
                                          .started_ns = out->capture.profile->started_ns},
                        out->capture.profile);
    run.replay.rows.keeps_times = request->keeps_times;
    run.replay.rows.times = (hl_sample_times){.tick_ns = NS_PER_MS, .are_weighed = true};
    bool ok = hl_record_plan_make(request, &run.plan, err);
    run.plan.agent.features |= hl_samples_command(request) ? HL_AGENT_JIT_LOGS : 0;
    if (ok)
        declare_events(&run);
    ok = ok && record_runs(&run, err) && finish(&run, err);
    hl_heap_ledger_free(&run.heap);
    hl_perf_replay_free(&run.replay);
    hl_record_plan_free(&run.plan);
    free(run.pids.at);
    hl_buf_free(&run.missed);
    if (!ok)
        hl_capture_free(&out->capture);
    return ok;
}
