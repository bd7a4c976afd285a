/* gpu_idle.h: why a GPU stood idle, and how much of its communication ran beside computing. */
#ifndef HL_GPU_IDLE_H
#define HL_GPU_IDLE_H

#include "analyze/trace/span_filter.h"
#include "model/trace/gpu_launches.h"

/* Of an idle stretch, going by the work that ends it. If that work is launched during the stretch
 * and then stays queued for over 1 ms, the time after the launch is HL_IDLE_OTHER. */
typedef enum {
    HL_IDLE_HOST,   /* That work had not been launched when the stretch began, or there is none. */
    HL_IDLE_LAUNCH, /* It had, and starts within 30 us. */
    HL_IDLE_OTHER,  /* It had, and waits for something else; or its launch is not known. */
    HL_IDLE_CAUSES
} hl_idle_cause;

typedef struct {
    hl_str name; /* Empty for the time outside any span. */
    int64_t time;
} hl_host_span;

/* Times are nanoseconds. */
typedef struct {
    int64_t by_cause[HL_IDLE_CAUSES];
    /* HL_IDLE_HOST by the self time of the spans on the thread that launched next, longest first.
     */
    HL_VEC(hl_host_span) host_spans;
    int64_t communication; /* When a kernel communicates. */
    int64_t overlapped;    /* The part of that in which another computes. */
} hl_gpu_idleness;

typedef struct {
    hl_span_filter *filter; /* What it leaves out is not named. */
    const hl_gpu_launches *launches;
    hl_arena *arena; /* For the names. */
} hl_idleness_context;

/* `work` is one device's, by start. The caller frees `host_spans`. */
hl_gpu_idleness hl_explain_idleness(const hl_idleness_context *context, const hl_span_ref *work,
                                    size_t count, hl_window period);

#endif
