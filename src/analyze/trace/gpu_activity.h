/* gpu_activity.h: what the GPUs of a trace did, and how long the CPU waited for them. */
#ifndef HL_GPU_ACTIVITY_H
#define HL_GPU_ACTIVITY_H

#include "analyze/trace/gpu_idle.h"
#include "base/number.h"

/* Times are nanoseconds inside the scope's window. Sums are wide, so that they cannot overflow. */
typedef struct {
    hl_str name;
    uint64_t count;
    hl_fixed time;
    hl_fixed bytes; /* Of the `sized` copies, which state theirs. */
    uint64_t sized;
} hl_gpu_sum;

typedef struct {
    hl_gpu_sum all;
    HL_VEC(hl_gpu_sum) by_name; /* The longest first. */
} hl_gpu_sums;

/* The stretch of time over which a GPU is judged busy or idle. The whole trace will not do, since a
 * profiler's own start and end can take seconds. */
typedef struct {
    hl_window window;
    bool is_of_steps;
} hl_gpu_period;

/* For each input: from the start of its first step to the end of the GPU work that its steps
 * launched, or without steps from its first span to its last. A `chosen` window that is bounded
 * replaces that. The caller frees them. */
hl_gpu_period *hl_gpu_periods(const hl_trace *trace, hl_gpu_launches *launches,
                              const hl_window *chosen);

/* A process of the trace that has GPU work. */
typedef struct {
    hl_str name;
    uint32_t process;
    hl_gpu_period period;
    int64_t busy; /* The part of the period in which any of its streams has work. */
    hl_gpu_idleness idleness;
} hl_gpu_device;

typedef struct {
    HL_VEC(hl_gpu_device) devices;
    hl_gpu_sums kernels, passes, copies;
    /* Calls that block, on all threads. One inside another is not counted again. A call that
     * starts a copy is among them if the copy ends before it returns, unless the copy is within
     * the device: that never blocks, and can only happen to be quick. */
    hl_gpu_sums waits;
    int64_t any_waiting; /* The time in which at least one thread waits. */
    hl_arena arena;
} hl_gpu_activity;

/* Goes by all of the scope's filters. */
hl_gpu_activity hl_measure_gpu(const hl_trace *trace, const hl_span_scope *scope);
void hl_gpu_activity_free(hl_gpu_activity *activity);

/* Appends the name of the GPU that the process stands for, such as "GPU 0". `has_passes` says that
 * its work is rendering, and not kernels. */
void hl_device_label(const hl_trace *trace, const hl_process *process, bool has_passes,
                     hl_buf *out);

#endif
