/* gpu_roles.h: which spans are GPU work, or a CPU's wait for it, going by the categories of
 * PyTorch's profiler. Other readers use the same categories, so that their files convert and read
 * back alike. */
#ifndef HL_GPU_ROLES_H
#define HL_GPU_ROLES_H

#include "model/trace.h"

/* HL_SPAN_KERNEL, HL_SPAN_COPY, HL_SPAN_PASS, HL_SPAN_WAIT, HL_SPAN_COPY_CALL or 0. */
uint32_t hl_gpu_role(hl_str category, hl_str name);

/* Whether HL_NEED_SUMMARY asks for the arguments of a span with this role and name. */
bool hl_gpu_args_are_summarised(uint32_t role, hl_str name);

#endif
