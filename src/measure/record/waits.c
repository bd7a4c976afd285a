#include "measure/record/waits.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static void doubt(const hl_record_request *request, const char *kind, const char *problem,
                  const char *cure)
{
    hl_notify_doubt(request->observer, HL_NOTICE_DOUBT,
                    (hl_doubt){hl_str_of(kind), NAN, hl_str_of(problem), hl_str_of(cure)});
}

static const char *cure_for_wakers(void)
{
    return geteuid()
               ? "record as root"
               : "run `mount -t tracefs nodev /sys/kernel/tracing`; in a container, bind that "
                 "folder from the host and add --pid=host";
}

static void warn_of_wakers(const hl_record_request *request, const hl_record_plan *plan,
                           const hl_perf_waits *waits, hl_str missed)
{
    char problem[768];
    snprintf(
        problem, sizeof problem,
        "the recording does not say which thread released a lock in a program without hotlap's "
        "agent: %.*s",
        HL_STR_ARG(missed));
    if (waits->has_calls && missed.len)
        doubt(request, HL_NO_WAKERS, problem, cure_for_wakers());
    else if (!waits->has_calls && !plan->has_wakers)
        doubt(request, HL_NO_WAKERS,
              "the recording does not say which thread released a lock or woke another, since the "
              "scheduler's tracepoints are out of reach",
              geteuid() ? "start the program under `hotlap record --off-cpu`, or record as root"
                        : cure_for_wakers());
    else if (waits->schedule_overflowed)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "with over two million switches and samples, their order is not kept; for "
                  "`hotlap why`, record a shorter run");
}

void hl_warn_of_waits(const hl_record_request *request, const hl_record_plan *plan,
                      const hl_perf_replay *replay, bool was_refused, hl_str missed)
{
    if (was_refused)
        doubt(request, "unseen_waits",
              "the system refuses to show hotlap some threads' stacks, so their waits are "
              "[stack not seen]",
              "record as root; for -p, `sudo sysctl kernel.yama.ptrace_scope=0` also does");
    if (request->off_cpu && !request->stalls_only)
        warn_of_wakers(request, plan, &replay->waits, missed);
}
