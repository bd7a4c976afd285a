#include "exec/machine.h"
#include "io/proc.h"

#include <errno.h>
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>
#if HL_LINUX
#include <linux/perf_event.h>
#include <sys/syscall.h>
#endif

#if HL_LINUX
static int open_event(const char *event, bool for_children)
{
    static const struct {
        const char *name;
        uint32_t type, config;
    } events[] = {
        {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
        {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
        {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
        {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
        {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    };
    for (size_t i = 0; i < HL_COUNT(events); i++) {
        if (strcmp(event, events[i].name) != 0)
            continue;
        /* It stays off in hotlap, and each child's copy comes on at its exec. */
        struct perf_event_attr attr = {
            .type = events[i].type,
            .size = sizeof attr,
            .config = events[i].config,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .disabled = 1,
            .inherit = for_children,
            .enable_on_exec = for_children,
            .exclude_kernel = 1,
            .exclude_hv = 1,
        };
        return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    }
    errno = ENOENT;
    return -1;
}
#else
static int open_event(const char *event, bool for_children)
{
    (void)event, (void)for_children;
    errno = ENOENT;
    return -1;
}
#endif

bool hl_counter_open(const char *event, hl_counter *out, hl_error *err)
{
    /* If a child inherits all of its parent's events, Linux may swap the two sets when it switches
     * between them, and the original ends with the child. One that is not inherited prevents it. */
    *out = (hl_counter){.fd = -1, .anchor = open_event(event, false)};
    if (out->anchor >= 0)
        out->fd = open_event(event, true);
    int cause = errno;
    if (out->anchor >= 0 && out->fd < 0)
        close(out->anchor);
    return out->fd >= 0 ||
           hl_fail(err, HL_ERR_SYSTEM, "cannot count %s: %s", event,
                   cause == EACCES || cause == EPERM
                       ? "it is not permitted; try `sysctl kernel.perf_event_paranoid=2`"
                       : "this machine has no such counter, as is usual in a virtual one");
}

double hl_counter_take(hl_counter *counter)
{
    uint64_t now[3];
    if (read(counter->fd, now, sizeof now) != sizeof now)
        return NAN;
    double count = (double)(now[0] - counter->last[0]);
    double enabled = (double)(now[1] - counter->last[1]);
    double running = (double)(now[2] - counter->last[2]);
    memcpy(counter->last, now, sizeof now);
    return running > 0 ? round(count * (enabled / running)) : NAN;
}

void hl_counter_close(hl_counter *counter)
{
    close(counter->fd);
    close(counter->anchor);
}

static size_t read_numbers(const char *name, const char *key, uint64_t *numbers, size_t most)
{
    HL_AUTO(hl_buf) room = {0};
    return hl_proc_numbers(hl_proc_read(&room, "%s", name), key, numbers, most);
}

double hl_processor_seconds(int who)
{
    struct rusage usage = {0};
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

hl_load_mark hl_load_now(void)
{
    enum { IDLE = 3, WAITING = 4, FIELDS = 8 };
    uint64_t ticks[FIELDS];
    if (read_numbers("stat", "cpu ", ticks, FIELDS) < FIELDS)
        return (hl_load_mark){NAN, NAN};
    hl_load_mark mark = {0, -hl_processor_seconds(RUSAGE_SELF) -
                                hl_processor_seconds(RUSAGE_CHILDREN)};
    for (size_t i = 0; i < FIELDS; i++) {
        double seconds = (double)ticks[i] / (double)sysconf(_SC_CLK_TCK);
        mark.all_s += seconds;
        mark.others_s += i == IDLE || i == WAITING ? 0 : seconds;
    }
    return mark;
}

double hl_load_since(hl_load_mark start)
{
    const double least_s = 0.5; /* Fifty of the kernel's ticks. */
    hl_load_mark now = hl_load_now();
    double all_s = now.all_s - start.all_s;
    return all_s >= least_s ? fmax(0, now.others_s - start.others_s) / all_s : NAN;
}

double hl_peak_floor(void)
{
    uint64_t kilobytes = 0;
    read_numbers("self/status", "VmHWM:", &kilobytes, 1);
    return (double)kilobytes * 1024;
}
