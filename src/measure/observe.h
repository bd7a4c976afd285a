/* observe.h: one launch of a workload, watched from outside. */
#ifndef HL_OBSERVE_H
#define HL_OBSERVE_H

#include "analyze/runs/launch_samples.h"
#include "base/regex.h"
#include "exec/launch.h"

typedef struct {
    hl_launch_request launch;
    int64_t stop_after_ns; /* 0 to let it run to its end. */
    hl_regex *background;
} hl_observation_request;

typedef struct {
    hl_launch_samples samples;
    hl_buf check;
    int exit_code;
} hl_observation;

/* Leaves nothing of the launch running. Release `out` whatever happens. */
bool hl_observe(const hl_observation_request *request, hl_observation *out, hl_error *err);
void hl_observation_free(hl_observation *observation);

#endif
