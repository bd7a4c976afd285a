#include "measure/record/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/number.h"
#include "exec/child.h"
#include "io/proc.h"
#include "io/small_file.h"
#include "measure/record/agent_link.h"
#include "measure/record/jit_runtimes.h"
#include "measure/record/mentions.h"
#include "measure/record/priority.h"
#include "read/stacks/perf/records.h"

enum {
    USUAL_RATE_HZ = 999, /* Out of step with timers that tick at round rates. */
    USUAL_STACK_BYTES = 16 * 1024,
    /* Every switch copies this much. Node waits in a function whose frame alone has 16K. */
    DEEP_WAIT_STACK_BYTES = 32 * 1024,
    AGENT_STACK_BYTES = 60 * 1024, /* It copies only the part that is in use. */
    NS_PER_S = 1000000000,
    READ_LOST = 1 << 4, /* PERF_FORMAT_LOST, which older headers lack. */
};

int hl_open_event(const struct perf_event_attr *attributes, int tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool opens_clock(void)
{
    struct perf_event_attr clock = {PERF_TYPE_SOFTWARE,      sizeof clock,
                                    PERF_COUNT_SW_CPU_CLOCK, .disabled = 1,
                                    .exclude_kernel = 1,     .exclude_hv = 1};
    int fd = hl_open_event(&clock, 0, -1);
    return fd >= 0 && close(fd) == 0;
}

/* A seccomp filter may answer by killing the caller, so under one a child asks. */
bool hl_perf_is_allowed(void)
{
    pid_t child = prctl(PR_GET_SECCOMP) > 0 ? hl_fork(0) : -1;
    if (child < 0)
        return opens_clock();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(!opens_clock());
    }
    return hl_wait_for(child) == 0;
}

static bool fail_for_permission(const hl_planned_event *event, int tid, hl_error *err)
{
    int64_t level = hl_kernel_setting("perf_event_paranoid", 2);
    int needed = tid < 0 ? 0 : event->attributes.exclude_kernel ? 2 : 1;
    if (level > needed && geteuid() != 0)
        return hl_fail(err, HL_ERR_SYSTEM,
                       "the kernel refuses to sample %s, since kernel.perf_event_paranoid is "
                       "%" PRId64 "; run `sudo sysctl kernel.perf_event_paranoid=%d`, or record as "
                       "root",
                       tid < 0 ? "the whole machine" : event->name.ptr, level, needed);
    if (tid > 0 && geteuid() != 0)
        return hl_fail(err, HL_ERR_SYSTEM,
                       "the kernel refuses to sample thread %d, which is another user's or "
                       "privileged; record as root",
                       tid);
    return hl_fail(err, HL_ERR_SYSTEM,
                   "the kernel refuses to sample %s, though kernel.perf_event_paranoid (%" PRId64
                   ") allows it; in a container, add `--cap-add PERFMON`, or else record as root",
                   event->name.ptr, level);
}

bool hl_fail_to_sample(const hl_planned_event *event, int tid, hl_error *err)
{
    const char *name = event->name.ptr;
    switch (errno) {
    case EACCES:
    case EPERM:
        return fail_for_permission(event, tid, err);
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        return hl_fail(err, HL_ERR_SYSTEM,
                       "this machine cannot sample %s; virtual ones often have no hardware "
                       "counters, but cpu-clock works everywhere",
                       name);
    case EMFILE:
        return hl_fail(err, HL_ERR_SYSTEM,
                       "sampling takes a descriptor for each thread and processor, and there are "
                       "too few; raise `ulimit -Hn`");
    default:
        return hl_fail_errno(err, "cannot sample %s", name);
    }
}

static bool take_modifiers(hl_str *name, struct perf_event_attr *attributes)
{
    size_t colon = hl_str_find_last_byte(*name, ':');
    if (colon == HL_NOWHERE)
        return false;
    hl_str letters = hl_str_from(*name, colon + 1);
    if (letters.len == 0 || strspn(letters.ptr, "ukp") < letters.len)
        return false;
    bool user = hl_str_contains(letters, HL_S("u"));
    bool kernel = hl_str_contains(letters, HL_S("k"));
    attributes->exclude_kernel = attributes->exclude_hv = user && !kernel;
    attributes->exclude_user = kernel && !user;
    attributes->precise_ip = HL_MIN(letters.len - user - kernel, 3) & 3;
    name->len = colon;
    return kernel;
}

#define TRACING "/sys/kernel/tracing"

/* The text of one of a tracepoint's files; empty if that cannot be read. */
static hl_str tracepoint_file(hl_arena *arena, hl_str name, const char *file)
{
    static const char *const roots[] = {TRACING, "/sys/kernel/debug/tracing"};
    hl_str group;
    hl_str_split(&name, ':', &group);
    hl_str text = {0};
    for (size_t i = 0; i < HL_COUNT(roots) && text.len == 0; i++)
        text = hl_small_file_text(arena, hl_str_printf(arena, "%s/events/%.*s/%.*s/%s", roots[i],
                                                       HL_STR_ARG(group), HL_STR_ARG(name), file)
                                             .ptr);
    return text;
}

static bool find_tracepoint(hl_arena *arena, hl_str name, uint64_t *config, hl_error *err)
{
    return hl_parse_u64(hl_str_trim(tracepoint_file(arena, name, "id")), config) ||
           hl_fail(err, HL_ERR_SYSTEM,
                   "there is no tracepoint %.*s under " TRACING
                   "/events, or that is not mounted or not "
                   "readable",
                   HL_STR_ARG(name));
}

static struct perf_event_attr common_attributes(const hl_record_request *request)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .sample_type = HL_SAMPLE_IDENTIFIER | HL_SAMPLE_IP | HL_SAMPLE_TID | HL_SAMPLE_TIME |
                       HL_SAMPLE_CALLCHAIN,
        .read_format = READ_LOST,
        .disabled = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    if (request->unwinding != HL_UNWIND_FRAME_POINTERS && HL_THIS_CPU != HL_CPU_OTHER &&
        !hl_binaries_unreadable()) {
        size_t deep = request->off_cpu ? DEEP_WAIT_STACK_BYTES : HL_PERF_LARGEST_COPY;
        size_t usual = hl_expects_deep_stacks(request) ? deep : USUAL_STACK_BYTES;
        size_t bytes = request->stack_bytes ? request->stack_bytes : usual;
        attributes.sample_type |= HL_SAMPLE_REGISTERS | HL_SAMPLE_STACK;
        attributes.sample_regs_user = hl_perf_register_mask(HL_THIS_CPU);
        attributes.sample_stack_user = (uint32_t)((bytes + 7) & ~(size_t)7);
        attributes.exclude_callchain_user = request->unwinding == HL_UNWIND_DWARF;
    }
    return attributes;
}

static void set_pace(const hl_record_request *request, struct perf_event_attr *attributes)
{
    /* Asked to state its period, a software event would sample every occurrence. */
    if (request->period || (attributes->type == HL_PERF_TRACEPOINT && !request->rate_hz)) {
        attributes->sample_period = HL_MAX(request->period, 1);
        return;
    }
    int64_t most = hl_kernel_setting("perf_event_max_sample_rate", INT64_MAX);
    attributes->freq = 1;
    attributes->sample_type |= HL_SAMPLE_PERIOD;
    attributes->sample_freq =
        HL_MIN(request->rate_hz ? request->rate_hz : USUAL_RATE_HZ, (uint64_t)most);
}

/* The flag came with Linux 5.12. Built with older headers, hotlap works as it does on older
 * kernels. */
static void ask_for_build_ids(struct perf_event_attr *attributes, bool wanted)
{
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
    attributes->build_id = wanted;
#else
    (void)attributes;
    (void)wanted;
#endif
}

/* Tries the event on hotlap itself, and gives up what this kernel is too old for. */
static bool opens(struct perf_event_attr *attributes)
{
    attributes->exclude_callchain_kernel = attributes->exclude_kernel;
    int fd = hl_open_event(attributes, 0, -1);
    if (fd < 0 && errno == EINVAL) {
        attributes->read_format = 0; /* From Linux 6.0. */
        fd = hl_open_event(attributes, 0, -1);
    }
    if (fd < 0 && errno == EINVAL) {
        ask_for_build_ids(attributes, false);
        fd = hl_open_event(attributes, 0, -1);
    }
    return fd >= 0 && close(fd) == 0;
}

static bool admit(hl_record_plan *plan, hl_planned_event event, bool needs_kernel, hl_error *err)
{
    struct perf_event_attr *attributes = &event.attributes;
    if (plan->events.len == 0) {
        attributes->mmap = attributes->mmap2 = 1;
        ask_for_build_ids(attributes, true);
        attributes->comm = attributes->task = 1;
    }
    bool ok = opens(attributes);
    if (!ok && (errno == EACCES || errno == EPERM) && !needs_kernel &&
        !attributes->exclude_kernel) {
        attributes->exclude_kernel = attributes->exclude_hv = 1;
        ok = opens(attributes);
        if (ok)
            event.name = hl_str_printf(&plan->names, "%s:u", event.name.ptr);
    }
    if (ok)
        HL_PUSH(plan->events, event);
    return ok || hl_fail_to_sample(&event, 0, err);
}

/* These happen only inside the kernel. */
static bool is_scheduling(uint32_t type, uint64_t config)
{
    return type == HL_PERF_SOFTWARE &&
           (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static bool add_event(const hl_record_request *request, hl_record_plan *plan, hl_str text,
                      hl_error *err)
{
    hl_planned_event event = {common_attributes(request), hl_str_copy(&plan->names, text)};
    hl_str name = event.name;
    bool needs_kernel = take_modifiers(&name, &event.attributes);
    uint32_t type;
    uint64_t config;
    if (!hl_perf_event_named(name, &type, &config)) {
        if (!hl_str_contains(name, HL_S(":")))
            return hl_fail(
                err, HL_ERR_USAGE,
                "'%s' is no event that hotlap knows; try cycles, instructions, "
                "cache-misses, branch-misses, cpu-clock, page-faults, a raw code such as "
                "r01c2, or a tracepoint such as sched:sched_switch",
                event.name.ptr);
        type = HL_PERF_TRACEPOINT;
        if (!find_tracepoint(&plan->names, name, &config, err))
            return false;
    }
    for (size_t i = 0; i < plan->events.len; i++)
        if (hl_str_eq(plan->events.at[i].name, text))
            return hl_fail(err, HL_ERR_USAGE, "the event %s is named twice", event.name.ptr);
    event.attributes.type = type;
    event.attributes.config = config;
    set_pace(request, &event.attributes);
    return admit(plan, event,
                 needs_kernel || type == HL_PERF_TRACEPOINT || is_scheduling(type, config), err);
}

bool hl_samples_command(const hl_record_request *request)
{
    return !request->pid_count && !request->whole_machine;
}

/* An event of the agent's beside the kernel's, which has no metric of its own. */
static void add_helping_event(hl_record_plan *plan, uint32_t feature, hl_agent_event id)
{
    hl_planned_event event = hl_agent_planned_event(plan, id, HL_S("agent"));
    /* Warnings of truncated stacks name the largest copy, and mean the kernel's. */
    event.attributes.sample_stack_user = plan->events.at->attributes.sample_stack_user;
    HL_PUSH(plan->events, event);
    plan->agent.features |= feature;
}

/* Tracepoints name threads by their ids in the first PID namespace, whose inode is fixed. */
static bool has_hosts_ids(void)
{
    struct stat space;
    return stat(HL_AGENT_PID_NAMESPACE, &space) != 0 || space.st_ino == 0xeffffffc;
}

/* Each wake-up takes the waker's stack. The tracepoint's format says where it names the thread. */
static bool add_wakes(const hl_record_request *request, hl_record_plan *plan)
{
    const hl_str field = HL_S(" pid;\toffset:");
    hl_planned_event event = {common_attributes(request), HL_S("sched:sched_waking")};
    hl_str format = tracepoint_file(&plan->names, event.name, "format");
    size_t at = hl_str_find(format, field);
    uint64_t config;
    uint64_t offset;
    if (at == HL_NOWHERE || !find_tracepoint(&plan->names, event.name, &config, HL_UNREPORTED) ||
        !hl_parse_u64(hl_str_leading_digits(hl_str_from(format, at + field.len)), &offset))
        return false;
    event.attributes.type = HL_PERF_TRACEPOINT;
    event.attributes.config = config;
    event.attributes.sample_period = 1;
    event.attributes.sample_type |= HL_SAMPLE_RAW;
    event.woken_tid_at = (uint32_t)offset;
    return admit(plan, event, true, HL_UNREPORTED);
}

/* Each switch off the processor takes a stack, and a record of the switch back gives its time. A
 * user who may not sample the kernel gets the records alone. */
static bool add_waits(const hl_record_request *request, hl_record_plan *plan, hl_error *err)
{
    hl_planned_event event = {common_attributes(request), HL_S(HL_WAIT_METRIC), true};
    event.attributes.type = HL_PERF_SOFTWARE;
    event.attributes.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    event.attributes.sample_period = 1;
    event.attributes.context_switch = 1;
    if (!admit(plan, event, false, err))
        return false;
    HL_LAST(plan->events).name = event.name;
    plan->watches_waits = HL_LAST(plan->events).attributes.exclude_kernel;
    plan->has_wakers = !plan->watches_waits && !request->stalls_only && has_hosts_ids() &&
                       add_wakes(request, plan);
    if (hl_samples_command(request) &&
        (plan->watches_waits || (!plan->has_wakers && !request->stalls_only)))
        add_helping_event(plan, HL_AGENT_WAITS, HL_AGENT_CALL);
    return true;
}

static void tell_of_limits(const hl_record_request *request, const hl_planned_event *event)
{
    if (event->attributes.freq && event->attributes.sample_freq < request->rate_hz)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "sampling at %" PRIu64 " Hz, the most that kernel.perf_event_max_sample_rate "
                  "allows",
                  (uint64_t)event->attributes.sample_freq);
    if (event->attributes.exclude_kernel && !request->event_count)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "time in the kernel is left out; to include it, run `sudo sysctl "
                  "kernel.perf_event_paranoid=1`");
}

static bool plan_perf(const hl_record_request *request, hl_record_plan *out, hl_error *err)
{
    int64_t chain_limit = hl_kernel_setting("perf_event_max_stack", 0);
    out->chain_limit = (size_t)chain_limit;
    out->uses_perf = true;
    if (request->off_cpu && !add_waits(request, out, err))
        return false;
    for (size_t i = 0; i < request->event_count; i++) {
        hl_str name;
        for (hl_str rest = hl_str_of(request->events[i]); hl_str_split(&rest, ',', &name);)
            if (!add_event(request, out, name, err))
                return false;
    }
    /* On a processor with two kinds of core, `cycles` counts on one kind only. */
    bool is_hybrid = access("/sys/bus/event_source/devices/cpu_atom", F_OK) == 0;
    if (request->event_count == 0 &&
        !(!is_hybrid && add_event(request, out, HL_S("cycles"), err)) &&
        !add_event(request, out, HL_S("cpu-clock"), err))
        return false;
    tell_of_limits(request, &HL_LAST(out->events));
    out->lacks_kernel = HL_LAST(out->events).attributes.exclude_kernel;
    /* For a Python that python_needs_timers did not foresee; see apply_python_time in replay.c. */
    if (request->sampler == HL_SAMPLER_AUTO && hl_samples_command(request) &&
        !request->event_count && !request->period && !hl_can_run_promptly()) {
        out->agent.period_ns = NS_PER_S / HL_LAST(out->events).attributes.sample_freq;
        add_helping_event(out, HL_AGENT_PYTHON_TIMERS, HL_AGENT_PYTHON_TIME);
    }
    return true;
}

hl_planned_event hl_agent_planned_event(const hl_record_plan *plan, hl_agent_event event,
                                        hl_str name)
{
    struct perf_event_attr attributes = {
        PERF_TYPE_SOFTWARE,
        sizeof attributes,
        PERF_COUNT_SW_CPU_CLOCK,
        .sample_type = HL_SAMPLE_IDENTIFIER | HL_SAMPLE_IP | HL_SAMPLE_TID | HL_SAMPLE_TIME |
                       HL_SAMPLE_PERIOD | HL_SAMPLE_CALLCHAIN | HL_SAMPLE_RAW |
                       HL_SAMPLE_REGISTERS | HL_SAMPLE_STACK,
        .freq = 1,
        .sample_id_all = 1,
        .sample_regs_user = hl_perf_register_mask(HL_THIS_CPU),
        .sample_stack_user = plan->agent.stack_bytes,
    };
    return (hl_planned_event){attributes, name, .agent_event = 1 + event};
}

/* The part of a request that timers cannot serve, or null. */
static const char *beyond_timers(const hl_record_request *request, hl_arena *arena)
{
    if (request->pid_count || request->whole_machine)
        return request->pid_count ? "-p" : "-a";
    if (request->off_cpu)
        return "--off-cpu";
    for (size_t i = 0; i < request->event_count; i++)
        if (i || !hl_str_is_in(hl_str_of(request->events[i]), "cpu-clock task-clock"))
            return hl_cstr_printf(arena, "-e %s", request->events[i]);
    return request->period && !request->event_count ? "-c" : NULL;
}

static const char *cure_for_refusal(void)
{
    if (hl_kernel_setting("perf_event_paranoid", 2) > 2 && geteuid() != 0)
        return "allow perf events with `sudo sysctl kernel.perf_event_paranoid=2`";
    return "allow perf_event_open, in a container with `--cap-add PERFMON`";
}

/* With perf events, Python's frames are read from outside. Unless the reader can take the processor
 * from the sampled thread, it races with that, and short functions get wrong shares. */
static bool python_needs_timers(const hl_record_request *request, hl_arena *arena)
{
    return request->sampler == HL_SAMPLER_AUTO && !beyond_timers(request, arena) &&
           hl_command_mentions(request, "python python3 py pytest uv uvx poetry pipenv tox nox") &&
           !hl_can_run_promptly() && hl_agent_suits_command(request);
}

/* The agent's buffers need no locked memory. A lower rate would be no remedy: a thread's time after
 * its last sample is in none, which for hundreds of threads is much of the total. Nor would a
 * smaller copy of the stack, which loses callers. A launcher keeps perf events, since what it
 * starts may be static. */
static bool buffers_need_timers(const hl_record_request *request, hl_arena *arena)
{
    return request->sampler == HL_SAMPLER_AUTO && !beyond_timers(request, arena) &&
           !request->rate_hz && !request->period && !request->buffer_bytes &&
           !request->stack_bytes && request->unwinding != HL_UNWIND_FRAME_POINTERS &&
           hl_sampler_buffers_are_small() && !hl_command_mentions(request, HL_LAUNCHER_WORDS) &&
           hl_agent_suits_command(request);
}

/* The start of a sentence that says why the default is timers, or null if it is perf events. */
static const char *reason_for_timers(const hl_record_request *request, bool is_perf_allowed,
                                     hl_arena *arena)
{
    if (!is_perf_allowed)
        return "perf_event_open is refused here, so ";
    if (python_needs_timers(request, arena))
        return "Python's frames cannot be read in time from outside here, so ";
    return buffers_need_timers(request, arena)
               ? "`ulimit -Hl` is too small for the buffers of perf events, so "
               : NULL;
}

static void plan_timers(const hl_record_request *request, const char *reason, hl_record_plan *out)
{
    size_t rate_hz = request->rate_hz ? request->rate_hz : USUAL_RATE_HZ;
    out->agent.features |= HL_AGENT_TIMERS | HL_AGENT_TASKS;
    out->agent.period_ns = request->period ? request->period : NS_PER_S / rate_hz;
    hl_str name = hl_str_of(request->event_count ? request->events[0] : "cpu-clock");
    HL_PUSH(out->events, hl_agent_planned_event(out, HL_AGENT_CPU_TIME, name));

    /* The kernel looks at CPU timers only when its clock ticks. */
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    uint64_t interval_ns = HL_MAX(out->agent.period_ns, HL_MAX((uint64_t)tick.tv_nsec, 1));
    out->agent.period_ns = HL_MAX(out->agent.period_ns, interval_ns / 4);
    hl_notify(request->observer, HL_NOTICE_CHOICE,
              "%ssampling with CPU timers, at %.0f Hz%s; time in the kernel counts towards the "
              "function that called it",
              request->sampler == HL_SAMPLER_AUTO ? reason : "", NS_PER_S / (double)interval_ns,
              interval_ns > out->agent.period_ns ? " (the kernel's tick)" : "");
}

static void plan_heap(const hl_record_request *request, hl_record_plan *out)
{
    out->agent.features = HL_AGENT_HEAP | HL_AGENT_TASKS;
    out->agent.heap_interval =
        request->has_heap_interval ? (uint32_t)request->heap_interval : HL_HEAP_ADAPTIVE;
    out->perf_cure = "use its allocator's own profiler";
    HL_PUSH(out->events, hl_agent_planned_event(out, HL_AGENT_HEAP_SAMPLE, HL_S("heap")));
}

bool hl_record_plan_make(const hl_record_request *request, hl_record_plan *out, hl_error *err)
{
    *out = (hl_record_plan){.chain_limit = HL_AGENT_LONGEST_CHAIN};
    out->agent.stack_bytes =
        request->stack_bytes ? (uint32_t)request->stack_bytes : AGENT_STACK_BYTES;
    if (request->heap) {
        plan_heap(request, out);
        return true;
    }
    bool is_allowed = hl_perf_is_allowed();
    const char *reason = reason_for_timers(request, is_allowed, &out->names);
    if (!reason && request->sampler != HL_SAMPLER_TIMER)
        return plan_perf(request, out, err);
    out->perf_cure = is_allowed ? "use --sampler perf" : cure_for_refusal();
    const char *needs_perf = request->sampler == HL_SAMPLER_PERF
                                 ? "--sampler perf"
                                 : beyond_timers(request, &out->names);
    if (!needs_perf)
        plan_timers(request, reason, out);
    else if (is_allowed)
        return hl_fail(err, HL_ERR_USAGE,
                       "the timer sampler measures only the CPU time of a command that hotlap "
                       "starts, so %s needs --sampler perf",
                       needs_perf);
    return !needs_perf || hl_fail(err, HL_ERR_SYSTEM,
                                  "%s needs perf_event_open, which is refused here; %s, or leave "
                                  "it out to sample a command with CPU timers",
                                  needs_perf, out->perf_cure);
}

void hl_record_plan_free(hl_record_plan *plan)
{
    free(plan->events.at);
    hl_arena_free(&plan->names);
}
