/* pytorch.h: the dialect of PyTorch's profiler: the ranks of a distributed job, and the names of
 * NCCL's and gloo's collectives. It is recognised in the model, so that a file keeps its meaning in
 * whatever format it was converted to, and so that Nsight's traces of a job have it too. */
#ifndef HL_TRACE_JSON_PYTORCH_H
#define HL_TRACE_JSON_PYTORCH_H

#include "model/trace/build.h"

/* Of a member beside `traceEvents`. */
hl_fact_role hl_role_of_fact(hl_str key);

/* Such as ncclKernel_AllReduce_RING_LL_Sum_float, and in later versions
 * ncclDevKernel_AllReduce_Sum_f32. */
bool hl_names_nccl_kernel(hl_str name);

/* Whether any of the trace's strings is the name of a collective. */
bool hl_names_a_collective(const hl_trace *trace);

/* Whether the names of its processes state ranks, as in a file that hotlap has merged. */
bool hl_has_merged_ranks(const hl_trace *trace);

/* For a closed trace of one file. Sets its `dialect`, `clock_base` and `world_size`, the `rank` of
 * its processes, and the role of its collectives. With `among_others`, the rank also goes in front
 * of the processes' names, which is how a merged file keeps it. */
void hl_pytorch_state_job(hl_trace *trace, const char *file, bool among_others);

#endif
