#include "read/traces/settle_rank.h"

#include <inttypes.h>

#include "base/number.h"
#include "model/trace/build.h"
#include "model/trace/collectives.h"

static uint32_t take_rank(hl_str *text)
{
    size_t digits = 0;
    while (digits < text->len && hl_is_digit(text->ptr[digits]))
        digits++;
    uint64_t rank;
    if (!hl_parse_u64(hl_str_slice(*text, 0, digits), &rank) || rank >= HL_NONE)
        return HL_NONE;
    *text = hl_str_from(*text, digits);
    return (uint32_t)rank;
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

static bool names_a_collective(const hl_trace *trace)
{
    for (uint32_t id = 1; id < hl_strings_count(&trace->strings); id++)
        if (hl_names_nccl_kernel(hl_trace_text(trace, id)) ||
            hl_names_gloo_work(hl_trace_text(trace, id)))
            return true;
    return false;
}

static uint32_t rank_of_file(const hl_trace *trace, const char *file)
{
    hl_arg job;
    hl_arg rank;
    if (hl_args_find(hl_trace_args(trace, trace->facts), HL_JOB_FACT, &job) &&
        job.kind == HL_ARG_OBJECT && hl_args_find(job.inside, HL_S("rank"), &rank) &&
        rank.kind == HL_ARG_INT && rank.integer >= 0 && rank.integer < HL_NONE)
        return (uint32_t)rank.integer;
    uint32_t named = rank_in_file_name(hl_str_basename(hl_str_of(file)));
    return named != HL_NONE && names_a_collective(trace) ? named : HL_NONE;
}

static void settle_clock_base(hl_trace *trace)
{
    hl_arg base;
    if (hl_args_find(hl_trace_args(trace, trace->facts), HL_CLOCK_BASE_FACT, &base) &&
        base.kind == HL_ARG_INT && base.integer > 0 && base.integer <= HL_TIME_LIMIT - trace->end)
        trace->clock_base = base.integer;
}

void hl_settle_rank(hl_trace *trace, const char *file, bool among_others)
{
    settle_clock_base(trace);
    bool is_merged = false;
    for (size_t i = 0; i < trace->processes.len; i++) {
        hl_process *process = &trace->processes.at[i];
        process->rank = rank_in_process_name(hl_trace_text(trace, process->name));
        is_merged |= process->rank != HL_NONE;
    }
    uint32_t rank = is_merged ? HL_NONE : rank_of_file(trace, file);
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
