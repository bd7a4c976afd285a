/* gpu_period.h: the stretch of time over which a GPU is judged busy or idle. The whole trace will
 * not do, since a profiler's own start and end can take seconds. */
#ifndef HL_GPU_PERIOD_H
#define HL_GPU_PERIOD_H

#include "model/trace/trace.h"

typedef struct {
    hl_window window;
    bool is_of_steps;
} hl_gpu_period;

/* For each input: from the start of its first step to the end of the GPU work that its steps
 * launched, or without steps from its first span to its last. A `chosen` window that is bounded
 * replaces that. The caller frees them. */
hl_gpu_period *hl_gpu_periods(const hl_trace *trace, const hl_window *chosen);

#endif
