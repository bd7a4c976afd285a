#include "read/gpu_roles.h"

#include "model/collectives.h"

/* The capitalised names are those of older PyTorch versions. */
static uint32_t role_of_category(hl_str category)
{
    static const struct {
        const char *category;
        uint32_t role;
    } roles[] = {
        {"kernel", HL_SPAN_KERNEL},    {"Kernel", HL_SPAN_KERNEL},     {"gpu_memcpy", HL_SPAN_COPY},
        {"Memcpy", HL_SPAN_COPY},      {"gpu_memset", HL_SPAN_COPY},   {"Memset", HL_SPAN_COPY},
        {"gpu_pass", HL_SPAN_PASS},    {"cuda_runtime", HL_SPAN_WAIT}, {"Runtime", HL_SPAN_WAIT},
        {"cuda_driver", HL_SPAN_WAIT}, {"gpu_graph", HL_SPAN_PASS},
    };
    for (size_t i = 0; i < HL_COUNT(roles); i++)
        if (hl_str_eq(category, hl_str_of(roles[i].category)))
            return roles[i].role;
    return 0;
}

/* cudaStreamSynchronize and its kin block, and so do the copies that are not Async. */
static uint32_t role_of_call(hl_str call)
{
    if (!hl_str_starts(call, HL_S("cu")) && !hl_str_starts(call, HL_S("hip")))
        return 0;
    if (hl_str_contains(call, HL_S("Memcpy")) && !hl_str_contains(call, HL_S("MemcpyNode")))
        return hl_str_contains(call, HL_S("Async")) ? HL_SPAN_COPY_CALL : HL_SPAN_WAIT;
    if (hl_str_contains(call, HL_S("Launch")))
        return HL_SPAN_LAUNCH;
    return hl_str_contains(call, HL_S("Synchronize")) ? HL_SPAN_WAIT : 0;
}

uint32_t hl_gpu_role(hl_str category, hl_str name)
{
    uint32_t role = role_of_category(category);
    return role == HL_SPAN_WAIT ? role_of_call(name) : role;
}

bool hl_gpu_args_are_summarised(uint32_t role, hl_str name)
{
    return (role & (HL_SPAN_COPY | HL_SPAN_COPY_CALL | HL_SPAN_LAUNCH)) ||
           ((role & HL_SPAN_KERNEL) && hl_names_nccl_kernel(name));
}
