/* collectives.h: the names under which profilers record the ranks of a job talking to each other.
 */
#ifndef HL_COLLECTIVES_H
#define HL_COLLECTIVES_H

#include "base/str.h"

/* ncclKernel_AllReduce_RING_LL_Sum_float, and in later versions ncclDevKernel_AllReduce_Sum_f32.
 * The CPU's "nccl:all_reduce" spans only put these on a stream, and wait for nobody. */
static inline bool hl_names_nccl_kernel(hl_str name)
{
    hl_str_take(&name, HL_S("void "));
    return hl_str_starts(name, HL_S("nccl")) && hl_str_contains(name, HL_S("Kernel"));
}

/* PyTorch's "gloo:all_reduce" and its kin last until the exchange is over. */
static inline bool hl_names_gloo_work(hl_str name)
{
    return hl_str_starts(name, HL_S("gloo:"));
}

#endif
