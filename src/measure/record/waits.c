#include "measure/record/waits.h"

#include <math.h>
#include <unistd.h>

static void doubt(const hl_record_request *request, const char *kind, const char *problem,
                  const char *cure)
{
    hl_notify_doubt(request->observer, HL_NOTICE_DOUBT,
                    (hl_doubt){hl_str_of(kind), NAN, hl_str_of(problem), hl_str_of(cure)});
}

#define NO_WAKERS "the recording does not say which thread released a lock or woke another"

static void warn_of_wakers(const hl_record_request *request, const hl_record_plan *plan,
                           const hl_perf_waits *waits)
{
    if (plan->watches_waits)
        doubt(request, HL_NO_WAKERS,
              "the kernel gives this user the times of waits and not their stacks, so hotlap "
              "sampled those about once a millisecond; and " NO_WAKERS,
              "record as root");
    else if (!plan->has_wakers)
        doubt(request, HL_NO_WAKERS,
              NO_WAKERS ", since the tracepoint sched_waking is out of reach",
              geteuid() ? "record as root"
                        : "run `mount -t tracefs nodev /sys/kernel/tracing`, or in a container "
                          "bind that folder from the host");
    else if (waits->has_foreign_ids)
        doubt(request, HL_NO_WAKERS,
              NO_WAKERS ", since the kernel gives it the ids of another PID namespace",
              "record from outside the container with -p, or start that with --pid=host");
    else if (waits->schedule_overflowed)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "with over two million switches and samples, their order is not kept; for "
                  "`hotlap why`, record a shorter run");
}

void hl_warn_of_waits(const hl_record_request *request, const hl_record_plan *plan,
                      const hl_perf_replay *replay, bool was_refused)
{
    if (was_refused)
        doubt(request, "unseen_waits",
              "the system refuses to show hotlap some threads' stacks, so their waits are "
              "[stack not seen]",
              "record as root; for -p, `sudo sysctl kernel.yama.ptrace_scope=0` also does");
    if (request->off_cpu && !request->stalls_only)
        warn_of_wakers(request, plan, &replay->waits);
}
