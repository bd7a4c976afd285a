#include "read/traces/span_meanings.h"

#include <strings.h>

#include "read/traces/trace_json/pytorch.h"

/* Whether the name has one of `words`, which have blanks between them, in any case. A word of
 * `whole` ones does not continue in a small letter. */
static bool mentions(hl_str name, const char *words, bool whole)
{
    hl_str word;
    for (hl_str rest = hl_str_of(words); hl_str_split(&rest, ' ', &word);) {
        for (size_t at = 0, end = word.len; end <= name.len; at++, end++) {
            if ((name.ptr[at] | 0x20) != word.ptr[0] ||
                strncasecmp(name.ptr + at, word.ptr, word.len) != 0)
                continue;
            if (!whole || end == name.len || name.ptr[end] < 'a' || name.ptr[end] > 'z')
                return true;
        }
    }
    return false;
}

/* `call` has lost its "cuda", "cu" or "hip". Freeing memory waits for all that could use it. */
static hl_meaning meaning_of_call(hl_str call)
{
    call.len = HL_MIN(call.len, hl_str_find_byte(call, '_'));
    if (hl_str_eq(call, HL_S("StreamWaitEvent")))
        return HL_MEANS_STREAM_WAIT;
    bool waits = hl_str_eq(call, HL_S("DeviceSynchronize")) ||
                 hl_str_eq(call, HL_S("CtxSynchronize")) || hl_str_eq(call, HL_S("Free")) ||
                 hl_str_eq(call, HL_S("MemFree"));
    return waits ? HL_MEANS_DEVICE_WAIT : HL_MEANS_NOTHING;
}

hl_meaning hl_meaning_of_name(hl_str name)
{
    hl_str call = name;
    if ((hl_str_take(&call, HL_S("cuda")) || hl_str_take(&call, HL_S("cu")) ||
         hl_str_take(&call, HL_S("hip"))) &&
        call.len && call.ptr[0] >= 'A' && call.ptr[0] <= 'Z')
        return meaning_of_call(call);
    if (hl_str_starts(name, HL_S("Memcpy ")))
        return hl_str_contains(name, HL_S("Pageable")) ? HL_MEANS_PAGEABLE_COPY : HL_MEANS_NOTHING;
    if (hl_names_nccl_kernel(name) || hl_str_starts(name, HL_S("gloo:")))
        return HL_MEANS_COMMUNICATION;
    if (hl_str_starts(name, HL_S("c10d::")))
        return HL_MEANS_COLLECTIVE_CALL;
    if (hl_str_starts(name, HL_S("autograd::engine::evaluate_function")) ||
        hl_str_starts(name, HL_S("pt_autograd_")))
        return HL_MEANS_DELEGATED;
    if (mentions(name, "dataload data_load load_data load_batch next_batch get_batch", false) ||
        mentions(name, "iteratorgetnext", true) || hl_str_eq(name, HL_S("data loading")))
        return HL_MEANS_DATA_LOADING;
    bool blocks =
        mentions(name, "wait waiting recv futex pthread_join thread.join queue.get", true) ||
        hl_str_eq(name, HL_S("poll"));
    return blocks ? HL_MEANS_BLOCKED : HL_MEANS_NOTHING;
}

bool hl_is_operator_category(hl_str category)
{
    return hl_str_eq(category, HL_S("cpu_op")) || hl_str_eq(category, HL_S("Operator"));
}

static int64_t number_arg(const hl_trace *trace, const hl_span *span, hl_str key)
{
    hl_arg arg;
    bool found = hl_span_find_arg(trace, span, key, &arg) && arg.kind == HL_ARG_INT;
    return found && arg.integer >= 0 && arg.integer != UINT32_MAX ? arg.integer : -1;
}

hl_awaited hl_identify_awaited(const hl_trace *trace, const hl_span *mirror)
{
    hl_str name = hl_trace_text(trace, mirror->name);
    if (hl_str_eq(name, HL_S("Stream Sync")))
        return (hl_awaited){number_arg(trace, mirror, HL_S("stream")),
                            number_arg(trace, mirror, HL_S("correlation"))};
    return (hl_awaited){number_arg(trace, mirror, HL_S("wait_on_stream")),
                        number_arg(trace, mirror, HL_S("wait_on_cuda_event_record_corr_id")),
                        hl_str_eq(name, HL_S("Stream Wait Event"))};
}
