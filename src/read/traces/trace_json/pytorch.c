#include "read/traces/trace_json/pytorch.h"

#include <inttypes.h>

#include "base/number.h"
#include "read/traces/span_meanings.h"

#define CLOCK_BASE_FACT "baseTimeNanoseconds"
#define JOB_FACT "distributedInfo"

hl_fact_role hl_role_of_fact(hl_str key)
{
    if (hl_str_eq(key, HL_S(CLOCK_BASE_FACT)))
        return HL_FACT_CLOCK_BASE;
    if (hl_str_eq(key, HL_S(JOB_FACT)))
        return HL_FACT_JOB;
    return hl_str_is_in(key, "systemTraceEvents samples stackFrames") ? HL_FACT_RECORDING
                                                                      : HL_FACT_PLAIN;
}

/* The integer at this path among the facts, or -1. */
static int64_t fact_at(const hl_trace *trace, hl_str path)
{
    hl_arg fact;
    return hl_args_find(hl_trace_args(trace, trace->facts), path, &fact) && fact.kind == HL_ARG_INT
               ? fact.integer
               : -1;
}

bool hl_names_nccl_kernel(hl_str name)
{
    hl_str_take(&name, HL_S("void "));
    return hl_str_starts(name, HL_S("nccl")) && hl_str_contains(name, HL_S("Kernel"));
}

typedef enum { NO_COLLECTIVE, ON_CPU, ON_GPU } collective_place;

/* "gloo:all_reduce" and its kin last until the exchange is over. The CPU's "nccl:all_reduce" spans
 * only put a kernel on a stream, and wait for nobody. */
static collective_place place_of(hl_str name)
{
    return hl_str_starts(name, HL_S("gloo:")) ? ON_CPU
           : hl_names_nccl_kernel(name)       ? ON_GPU
                                              : NO_COLLECTIVE;
}

static void state_collectives(hl_trace *trace)
{
    uint8_t *places = HL_NEW(uint8_t, hl_strings_count(&trace->strings));
    for (uint32_t id = 1; id < hl_strings_count(&trace->strings); id++)
        places[id] = (uint8_t)place_of(hl_trace_text(trace, id));
    for (size_t t = 0; t < trace->tracks.len; t++) {
        hl_track *track = &trace->tracks.at[t];
        collective_place here = track->kind == HL_TRACK_GPU ? ON_GPU : ON_CPU;
        for (size_t i = 0; i < track->spans.len; i++)
            if (places[track->spans.at[i].name] == here)
                track->spans.at[i].flags |= HL_SPAN_COLLECTIVE;
    }
    free(places);
}

static hl_str text_arg(const hl_trace *trace, const hl_span *span, hl_str key)
{
    hl_arg arg;
    return hl_span_find_arg(trace, span, key, &arg) && arg.kind == HL_ARG_TEXT ? arg.text
                                                                               : HL_S("");
}

static hl_collective_identity identify_collective(const hl_trace *trace, const hl_span *span,
                                                  hl_str name)
{
    hl_str stated = text_arg(trace, span, HL_S("Collective name"));
    hl_str_take(&name, HL_S("gloo:"));
    return (hl_collective_identity){stated.len ? stated : name,
                                    text_arg(trace, span, HL_S("Process Group Name")),
                                    text_arg(trace, span, HL_S("Process Group Ranks"))};
}

static const hl_dialect dialect = {
    .role_of_fact = hl_role_of_fact,
    .identify_collective = identify_collective,
    .meaning_of = hl_meaning_of_name,
    .is_operator = hl_is_operator_category,
    .identify_awaited = hl_identify_awaited,
    .step_name = "ProfilerStep",
    .on_device = "DtoD",
    .no_collectives = "the traces hold no NCCL kernel or gloo collective here. For NCCL, record "
                      "the GPU's activity too",
};

static uint32_t take_rank(hl_str *text)
{
    hl_str digits = hl_str_leading_digits(*text);
    *text = hl_str_from(*text, digits.len);
    uint64_t rank;
    return hl_parse_u64(digits, &rank) && rank < HL_NONE ? (uint32_t)rank : HL_NONE;
}

static uint32_t rank_in_process_name(hl_str name)
{
    uint32_t rank = hl_str_take(&name, HL_S("rank ")) ? take_rank(&name) : HL_NONE;
    return hl_str_starts(name, HL_S(": ")) ? rank : HL_NONE;
}

/* As in "rank3.sqlite" or "job_rank-3.json". */
static uint32_t rank_in_file_name(hl_str name)
{
    size_t at = hl_str_find(name, HL_S("rank"));
    if (at == HL_NOWHERE)
        return HL_NONE;
    name = hl_str_from(name, at + strlen("rank"));
    if (!hl_str_take(&name, HL_S("-")))
        hl_str_take(&name, HL_S("_"));
    return take_rank(&name);
}

bool hl_has_merged_ranks(const hl_trace *trace)
{
    for (size_t i = 0; i < trace->processes.len; i++)
        if (rank_in_process_name(hl_trace_text(trace, trace->processes.at[i].name)) != HL_NONE)
            return true;
    return false;
}

bool hl_names_a_collective(const hl_trace *trace)
{
    for (uint32_t id = 1; id < hl_strings_count(&trace->strings); id++)
        if (place_of(hl_trace_text(trace, id)) != NO_COLLECTIVE)
            return true;
    return false;
}

static uint32_t rank_of_file(const hl_trace *trace, const char *file)
{
    int64_t stated = fact_at(trace, HL_S(JOB_FACT ".rank"));
    if (stated >= 0 && stated < HL_NONE)
        return (uint32_t)stated;
    uint32_t named = rank_in_file_name(hl_str_basename(hl_str_of(file)));
    return named != HL_NONE && hl_names_a_collective(trace) ? named : HL_NONE;
}

void hl_pytorch_state_job(hl_trace *trace, const char *file, bool among_others)
{
    trace->dialect = &dialect;
    int64_t base = fact_at(trace, HL_S(CLOCK_BASE_FACT));
    if (base > 0 && base <= HL_TIME_LIMIT - trace->end)
        trace->clock_base = base;
    int64_t world_size = fact_at(trace, HL_S(JOB_FACT ".world_size"));
    trace->world_size = (uint64_t)HL_MAX(world_size, 0);
    bool is_merged = hl_has_merged_ranks(trace);
    for (size_t i = 0; i < trace->processes.len; i++) {
        hl_process *process = &trace->processes.at[i];
        process->rank = rank_in_process_name(hl_trace_text(trace, process->name));
    }
    uint32_t rank = is_merged ? HL_NONE : rank_of_file(trace, file);
    if (is_merged || rank != HL_NONE)
        state_collectives(trace);
    hl_buf name = {0};
    for (size_t i = 0; i < trace->processes.len && rank != HL_NONE; i++) {
        hl_process *process = &trace->processes.at[i];
        process->rank = rank;
        if (!among_others)
            continue;
        name.len = 0;
        hl_buf_printf(&name, "rank %" PRIu32 ": ", rank);
        hl_process_label(trace, process, &name);
        process->name = hl_trace_string(trace, hl_buf_str(&name));
    }
    hl_buf_free(&name);
}
