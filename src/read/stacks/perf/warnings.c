#include "read/stacks/perf/warnings.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

/* A fault in fewer of the stacks than this changes no conclusion. */
#define WORTH_SAYING 0.02

#define HL_PYTHON_FRAMES "python_frames"
#define DEEPER_CHAINS "`sudo sysctl kernel.perf_event_max_stack=1024`"

static void doubt(const hl_perf_replay *replay, const char *kind, double share, const char *cure,
                  const char *format, ...) HL_PRINTF(5);
static void doubt(const hl_perf_replay *replay, const char *kind, double share, const char *cure,
                  const char *format, ...)
{
    HL_AUTO(hl_buf) problem = {0};
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(&problem, format, args);
    va_end(args);
    const hl_perf_origin *origin = &replay->code.origin;
    hl_notify_doubt(origin->request->observer, HL_NOTICE_DOUBT,
                    (hl_doubt){hl_str_of(kind), share, hl_buf_str(&problem), hl_str_of(cure),
                               hl_str_of(origin->name)});
}

static double share_of_samples(const hl_perf_replay *replay, uint64_t count)
{
    return count ? (double)count / (double)HL_MAX(replay->samples, count) : 0;
}

static void warn_of_lost_callers(const hl_perf_replay *replay)
{
    const hl_perf_stacks *stacks = &replay->stacks;
    uint32_t copied = 0;
    for (size_t i = 0; i < replay->events.list.len; i++)
        copied = HL_MAX(copied, replay->events.list.at[i].stack_bytes);
    double share = share_of_samples(replay, stacks->beyond_copy);
    const char *cure = "build with -fno-omit-frame-pointer";
    /* By default the agent copies so much that the rest would not help. */
    if (copied < HL_PERF_LARGEST_COPY * 9 / 10)
        cure = replay->code.origin.name
                   ? "record with `--call-graph dwarf,64512`, or build with "
                     "-fno-omit-frame-pointer and use -g"
                   : "record with --stack-size 63K, the most that the kernel copies; stacks deeper "
                     "than that need a build with -fno-omit-frame-pointer";
    if (share > WORTH_SAYING)
        doubt(replay, HL_TRUNCATED_STACKS, share, cure,
              "%.0f%% of the stacks lack their outer callers, which lay beyond the %" PRIu32
              " bytes that were copied",
              100 * share, copied);
    share = share_of_samples(replay, stacks->at_chain_limit);
    if (share > WORTH_SAYING)
        doubt(replay, HL_TRUNCATED_STACKS, share,
              replay->events.list.at->agent_event ? ""
              : copied < HL_PERF_LARGEST_COPY
                  ? "record with `--unwind auto --stack-size 63K`, or run " DEEPER_CHAINS
                  : "run " DEEPER_CHAINS,
              "%.0f%% of the stacks lack their outer callers, since %s follows at most %zu "
              "frame pointers",
              100 * share, replay->events.list.at->agent_event ? "the agent" : "the kernel",
              stacks->chain_limit);
    share = share_of_samples(replay, stacks->dead_ends);
    if (share > WORTH_SAYING)
        doubt(replay, HL_BROKEN_STACKS, share,
              "build the program with -fno-omit-frame-pointer; for Java add "
              "-XX:+PreserveFramePointer, and for Python leave out -X perf or use 3.14",
              "%.0f%% of the stacks lack their outer callers, because they pass through code that "
              "has neither unwind tables nor a frame pointer",
              100 * share);
    share = share_of_samples(replay, stacks->in_goroutines);
    if (share > WORTH_SAYING)
        doubt(replay, HL_TRUNCATED_STACKS, share, NULL,
              "%.0f%% of the stacks lack their callers in Go, because C code and Go's runtime do "
              "not run on the goroutine's stack",
              100 * share);
    share = share_of_samples(replay, replay->orphaned_rows);
    if (share > WORTH_SAYING)
        doubt(replay, HL_BROKEN_STACKS, share, "record with `--call-graph fp`, without `defer`",
              "%.0f%% of the samples lack their user stack, whose deferred record never came",
              100 * share);
}

#define NO_PYTHON_NAMES "so only the interpreter's own functions are shown"

static void warn_of_refused_python(const hl_perf_replay *replay, hl_python_support cause)
{
    static const struct {
        const char *problem, *cure;
    } words[] = {
        [HL_PYTHON_UNKNOWN_VERSION] = {"is a version whose frames hotlap cannot read",
                                       "use a release of CPython 3.9 to 3.14"},
        [HL_PYTHON_FREE_THREADED] = {"is a free-threaded build, whose frames hotlap cannot read",
                                     "use a build with the GIL"},
        [HL_PYTHON_DEBUG_BUILD] = {"is a debug build, whose frames hotlap cannot read",
                                   "use a release build"},
        [HL_PYTHON_NO_ACCESS] =
            {"runs in a process whose memory the system does not let hotlap read",
             "start it with `hotlap record --sampler timer`, or record as root"},
    };
    double share = share_of_samples(replay, replay->stacks.python.refused[cause].samples);
    unsigned minor = replay->stacks.python.refused[cause].minor;
    if (share > WORTH_SAYING && minor)
        doubt(replay, HL_PYTHON_FRAMES, share, words[cause].cure,
              "Python 3.%u %s, " NO_PYTHON_NAMES, minor, words[cause].problem);
    else if (share > WORTH_SAYING)
        doubt(replay, HL_PYTHON_FRAMES, share, words[cause].cure,
              "this Python %s, " NO_PYTHON_NAMES, words[cause].problem);
}

static const char *cure_for_late_reads(const hl_perf_replay *replay)
{
    if (replay->waits.metric != HL_NONE) /* Timers cannot record waits. */
        return geteuid() ? "record as root" : NULL;
    return geteuid() ? "start it with `hotlap record --sampler timer`, or record as root"
                     : "start it with `hotlap record --sampler timer`";
}

static void warn_of_python(const hl_perf_replay *replay)
{
    const hl_perf_python *python = &replay->stacks.python;
    const char *from_inside = cure_for_late_reads(replay);
    for (int cause = HL_PYTHON_READABLE + 1; cause < HL_PYTHON_SUPPORT_COUNT; cause++)
        warn_of_refused_python(replay, (hl_python_support)cause);
    double share = share_of_samples(replay, python->unwatched);
    if (share > WORTH_SAYING)
        doubt(replay, HL_PYTHON_FRAMES, share, "record that process alone, with -p PID",
              "%.0f%% of the samples are in a Python whose frames were not read, " NO_PYTHON_NAMES,
              100 * share);
    share = share_of_samples(replay, python->unread);
    if (share > WORTH_SAYING)
        doubt(replay, HL_PYTHON_FRAMES, share, from_inside,
              "%.0f%% of the samples lack some or all of their Python frames, which changed before "
              "they could be "
              "read",
              100 * share);
    /* A late read is nearly as fair as a prompt one, so a few matter only for their native frames.
     */
    share = share_of_samples(replay, python->moved);
    if (share > 5 * WORTH_SAYING || share_of_samples(replay, python->without_native) > WORTH_SAYING)
        doubt(replay, HL_PYTHON_FRAMES, share, from_inside,
              "in %.0f%% of the samples Python had run on before its frames could be read, so they "
              "have a later line and no native frames",
              100 * share);
    share = share_of_samples(replay, python->cut);
    if (share > WORTH_SAYING)
        doubt(replay, HL_TRUNCATED_STACKS, share, NULL,
              "%.0f%% of the stacks lack their outer callers, because they have too many Python "
              "frames",
              100 * share);
}

void hl_perf_warn_of_sampling(const hl_perf_replay *replay)
{
    if (replay->throttles)
        doubt(replay, "throttled", NAN, "lower the rate (-F), or raise the period (-c)",
              "the kernel paused the sampling %" PRIu64 " time%s, so totals are too low",
              replay->throttles, hl_plural(replay->throttles));
    warn_of_lost_callers(replay);
    warn_of_python(replay);
}

static void add_item(hl_buf *list, bool present, const char *name)
{
    if (present)
        hl_buf_printf(list, "%s%s", list->len ? ", " : "", name);
}

void hl_perf_warn_of_unread(const hl_perf_replay *replay)
{
    enum { BRANCHES_ARE_CALLS = 1 << 11 };
    const char *through_perf = "`perf script -i FILE | hotlap show` has them";
    uint64_t fields = 0;
    uint64_t read_format = 0;
    bool has_lbr_stacks = false;
    HL_EACH (const hl_perf_event, event, replay->events.list) {
        if (event->metric == HL_NONE)
            continue;
        fields |= event->fields;
        read_format |= event->fields & HL_SAMPLE_READ ? event->read_format : 0;
        has_lbr_stacks |= (event->branch_format & BRANCHES_ARE_CALLS) != 0;
    }
    if (has_lbr_stacks)
        doubt(replay, HL_UNREAD_DATA, NAN, through_perf,
              "left out its LBR call stacks, so samples have no callers in user code");
    double share = share_of_samples(replay, replay->stacks.foreign);
    if (share > WORTH_SAYING)
        doubt(replay, HL_UNREAD_DATA, share, through_perf,
              "left out the DWARF stacks of %.0f%% of the samples, which are not of 64-bit x86 or "
              "Arm code",
              100 * share);
    share = share_of_samples(replay, replay->guest_samples);
    if (share > WORTH_SAYING)
        doubt(replay, HL_MISSING_SYMBOLS, share, "record inside the guest",
              "%.0f%% of the samples are in a virtual machine or hypervisor, and have no names",
              100 * share);
    if (fields >> HL_SAMPLE_KNOWN_BITS || read_format >> HL_READ_KNOWN_BITS ||
        replay->unknown_records)
        doubt(replay, HL_NEWER_FORMAT, NAN, "compare with `perf script -i FILE | hotlap show`",
              "it has %s newer than those of Linux 7.2, which hotlap passed over",
              replay->unknown_records ? "records" : "fields");

    HL_AUTO(hl_buf) unread = {0};
    add_item(&unread, replay->has_hardware_trace || (fields & HL_SAMPLE_AUX), "hardware traces");
    add_item(&unread, (fields & HL_SAMPLE_BRANCHES) && !has_lbr_stacks, "branch records");
    add_item(&unread, fields & HL_SAMPLE_WEIGHTS, "latencies (sample weights)");
    if (unread.len)
        hl_notify(replay->code.origin.request->observer, HL_NOTICE_CHOICE,
                  "%s: left out its %s; `perf report` and `perf script` show them",
                  replay->code.origin.name, unread.ptr);
}

void hl_perf_warn_of_undated(const hl_read_request *request, const char *name, uint64_t count)
{
    if (count && request->time.given)
        hl_notify(request->observer, HL_NOTICE_DOUBT,
                  "%s: --time leaves out %" PRIu64 " of the samples of " HL_PERF_OFF_CPU_EVENT
                  ", which are sums over the whole recording; `hotlap record --off-cpu` keeps the "
                  "time of each wait",
                  name, count);
}
