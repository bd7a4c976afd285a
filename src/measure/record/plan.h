/* plan.h: the events that a request asks for, as this kernel lets this user sample them. */
#ifndef HL_RECORD_PLAN_H
#define HL_RECORD_PLAN_H

#include <linux/perf_event.h>

#include "agent/protocol.h"
#include "measure/record.h"

typedef struct {
    struct perf_event_attr attributes;
    hl_str name;
    bool starts_waits;
    uint32_t agent_event;  /* As in hl_perf_event. The kernel opens only those with 0. */
    uint32_t woken_tid_at; /* As in hl_perf_event. */
} hl_planned_event;

typedef struct {
    HL_VEC(hl_planned_event) events; /* The first also reports threads and mappings. */
    hl_arena names;
    size_t chain_limit;      /* The most frames that the kernel follows; 0 if unknown. */
    bool uses_perf;          /* Some event is the kernel's. */
    const char *perf_cure;   /* Without any: how the user can get them. */
    hl_agent_settings agent; /* It is preloaded if this has any feature. */
    bool watches_waits;      /* The kernel gives their times and no stacks; see watcher.h. */
    bool has_wakers;         /* The kernel tells who woke whom. */
    bool lacks_kernel; /* The last of the kernel's events leaves out the time in the kernel. */
} hl_record_plan;

/* Whether the request is for a command's own threads, into which the agent can be preloaded. */
bool hl_samples_command(const hl_record_request *request);

/* The caller frees the plan whatever happens. */
bool hl_record_plan_make(const hl_record_request *request, hl_record_plan *out, hl_error *err);
void hl_record_plan_free(hl_record_plan *plan);

/* An event whose samples come from the agent, with weights in nanoseconds. */
hl_planned_event hl_agent_planned_event(const hl_record_plan *plan, hl_agent_event event,
                                        hl_str name);

/* A descriptor, or -1 with errno. */
int hl_open_event(const struct perf_event_attr *attributes, int tid, int cpu);
/* The error for an event that did not open, from errno. `tid` is -1 for the whole machine. */
bool hl_fail_to_sample(const hl_planned_event *event, int tid, hl_error *err);

#endif
