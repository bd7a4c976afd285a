#include "read/traces/span_roles.h"

#include <strings.h>

#include "model/trace/numbered_names.h"
#include "read/traces/trace_json/pytorch.h"

/* In the table below: the name says what kind of call it is. */
enum { GPU_CALL = HL_SPAN_WAIT, GPU_MIRROR = HL_SPAN_MIRROR | HL_SPAN_ON_GPU };

/* The capitalised names are those of older PyTorch versions. */
static uint32_t role_of_category(hl_str category)
{
    static const struct {
        const char *category;
        uint32_t role;
    } roles[] = {
        {"kernel", HL_SPAN_KERNEL},
        {"Kernel", HL_SPAN_KERNEL},
        {"gpu_memcpy", HL_SPAN_COPY},
        {"Memcpy", HL_SPAN_COPY},
        {"gpu_memset", HL_SPAN_COPY},
        {"Memset", HL_SPAN_COPY},
        {"gpu_pass", HL_SPAN_PASS},
        {"gpu_graph", HL_SPAN_PASS},
        {"cuda_runtime", GPU_CALL},
        {"Runtime", GPU_CALL},
        {"cuda_driver", GPU_CALL},
        {"xpu_runtime", GPU_CALL},
        {"xpu_driver", GPU_CALL},
        {"gpu_user_annotation", GPU_MIRROR},
        {"cuda_sync", GPU_MIRROR | HL_SPAN_WAIT},
        {"xpu_sync", GPU_MIRROR | HL_SPAN_WAIT},
        {"user_annotation", HL_SPAN_ANNOTATION},
        {"nvtx", HL_SPAN_ANNOTATION},
        {"python_function", HL_SPAN_TRACED_CALL},
        {"otel", HL_SPAN_SERVICE},
        {"otel.request", HL_SPAN_SERVICE},
        /* Bazel lists the longest chain of its actions once more, on a thread of its own. */
        {"critical path component", HL_SPAN_TALLY},
    };
    for (size_t i = 0; i < HL_COUNT(roles); i++)
        if (hl_str_eq(category, hl_str_of(roles[i].category)))
            return roles[i].role;
    return 0;
}

/* cudaStreamSynchronize and its kin block, and so do the copies that are not Async. */
static uint32_t role_of_call(hl_str call)
{
    if (!hl_str_starts(call, HL_S("cu")) && !hl_str_starts(call, HL_S("hip")) &&
        !hl_str_starts(call, HL_S("ze")) && !hl_str_starts(call, HL_S("urEnqueue")))
        return 0;
    if (hl_str_contains(call, HL_S("Memcpy")) && !hl_str_contains(call, HL_S("MemcpyNode")))
        return hl_str_contains(call, HL_S("Async")) ? HL_SPAN_COPY_CALL : HL_SPAN_WAIT;
    if (hl_str_contains(call, HL_S("Launch")) || hl_str_contains(call, HL_S("Memset")))
        return HL_SPAN_LAUNCH;
    return hl_str_contains(call, HL_S("Synchronize")) ? HL_SPAN_WAIT : 0;
}

static bool ends_in_word(hl_str text, const char *word)
{
    size_t len = strlen(word);
    return text.len >= len && strncasecmp(text.ptr + text.len - len, word, len) == 0;
}

/* Only these words make a number a serial number: "layer 1" and "layer 2" are different things. */
static uint32_t role_of_name(hl_str name)
{
    static const struct {
        const char *word;
        uint32_t role;
    } words[] = {
        {"ProfilerStep", HL_SPAN_STEP | HL_SPAN_STATED_STEP},
        {"step", HL_SPAN_STEP},
        {"train_step", HL_SPAN_STEP},
        {"training_step", HL_SPAN_STEP},
        {"iteration", HL_SPAN_STEP},
        {"iter", HL_SPAN_STEP},
        {"frame", HL_SPAN_STEP},
        {"tick", HL_SPAN_STEP},
        {"Choreographer#doFrame", HL_SPAN_STEP},
        {"DrawFrames", 0},
        {"request", HL_SPAN_REQUEST},
        {"batch", 0},
        {"epoch", 0},
    };
    if (hl_str_starts(name, HL_S("PyTorch Profiler (")))
        return HL_SPAN_WRAPPER;
    hl_str stem = hl_name_stem(name);
    if (hl_str_eq(stem, HL_S("GC")))
        return HL_SPAN_GC;
    uint32_t numbered = stem.len < name.len ? HL_SPAN_NUMBERED : 0;
    bool has_hash = hl_str_contains(hl_str_from(name, stem.len), HL_S("#"));
    uint32_t role = 0;
    for (size_t i = 0; i < HL_COUNT(words); i++) {
        if (!ends_in_word(stem, words[i].word))
            continue;
        if (stem.len == strlen(words[i].word))
            return words[i].role | numbered;
        role = has_hash ? HL_SPAN_NUMBERED : 0; /* As in "EvalStep#3". */
    }
    return role;
}

uint32_t hl_span_role(hl_str category, hl_str name)
{
    uint32_t role = role_of_category(category);
    if (role == GPU_CALL)
        return role_of_call(name);
    if (role & (HL_SPAN_GPU_WORK | HL_SPAN_SERVICE))
        return role;
    uint32_t by_name = role_of_name(name);
    return role | (role & HL_SPAN_MIRROR ? by_name & HL_SPAN_NUMBERED : by_name);
}

hl_summary_args hl_summary_args_of(uint32_t role, hl_str name)
{
    if ((role & HL_SPAN_COPY) || ((role & HL_SPAN_MIRROR) && (role & HL_SPAN_WAIT)) ||
        ((role & HL_SPAN_KERNEL) && hl_names_nccl_kernel(name)))
        return HL_SUMMARY_ALL;
    bool is_linked = role & (HL_SPAN_GPU_WORK | HL_SPAN_COPY_CALL | HL_SPAN_LAUNCH | HL_SPAN_WAIT);
    is_linked |= hl_str_ends(name, HL_S("StreamWaitEvent"));
    return is_linked ? HL_SUMMARY_CORRELATION : HL_SUMMARY_NONE;
}
