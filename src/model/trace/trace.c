#include "model/trace/trace.h"

#include "base/number.h"
#include "model/trace/build.h"

void hl_trace_free(hl_trace *trace)
{
    if (!trace)
        return;
    hl_trace_drop_scaffold(trace);
    for (size_t i = 0; i < trace->tracks.len; i++)
        free(trace->tracks.at[i].spans.at);
    if (!trace->borrows_strings)
        hl_strings_free(&trace->strings);
    if (!trace->borrows_args)
        hl_buf_free(&trace->arg_bytes);
    free(trace->inputs.at);
    free(trace->processes.at);
    free(trace->tracks.at);
    free(trace->marks.at);
    free(trace->flow_points.at);
    free(trace->flows.at);
    free(trace);
}

static void *copy_of(const void *items, size_t count, size_t size)
{
    return count ? memcpy(hl_realloc(NULL, count, size), items, count * size) : NULL;
}

/* Gives a vector, which was copied by assignment, items of its own. */
#define UNSHARE(vec) \
    ((vec).at = copy_of((vec).at, (vec).len, sizeof *(vec).at), (vec).cap = (vec).len)

hl_trace *hl_trace_copy(const hl_trace *trace)
{
    hl_trace *copy = copy_of(trace, 1, sizeof *trace);
    copy->borrows_strings = copy->borrows_args = true;
    UNSHARE(copy->inputs);
    UNSHARE(copy->processes);
    UNSHARE(copy->tracks);
    UNSHARE(copy->marks);
    UNSHARE(copy->flow_points);
    UNSHARE(copy->flows);
    for (size_t i = 0; i < copy->tracks.len; i++)
        UNSHARE(copy->tracks.at[i].spans);
    return copy;
}

bool hl_span_find_arg(const hl_trace *trace, const hl_span *span, hl_str path, hl_arg *out)
{
    return hl_args_find(hl_trace_args(trace, span->end_args), path, out) ||
           hl_args_find(hl_trace_args(trace, span->args), path, out);
}

hl_span_args hl_span_args_of(const hl_trace *trace, const hl_span *span)
{
    hl_args end = hl_trace_args(trace, span->end_args);
    return (hl_span_args){hl_trace_args(trace, span->args), end, end};
}

static bool has_key(hl_args args, hl_str key)
{
    hl_arg arg;
    while (hl_args_next(&args, &arg))
        if (hl_str_eq(arg.key, key))
            return true;
    return false;
}

bool hl_span_args_next(hl_span_args *at, hl_arg *out)
{
    while (hl_args_next(&at->begin, out))
        if (!has_key(at->all_of_end, out->key))
            return true;
    return hl_args_next(&at->end, out);
}

void hl_counter_name(const hl_trace *trace, const hl_mark *mark, hl_str key, hl_buf *out)
{
    hl_buf_add(out, hl_trace_text(trace, mark->name));
    hl_arg id;
    hl_args fields = hl_args_fields(hl_trace_args(trace, mark->args));
    if ((hl_args_find(fields, HL_S("id"), &id) || hl_args_find(fields, HL_S("id2.local"), &id) ||
         hl_args_find(fields, HL_S("id2.global"), &id)) &&
        (id.kind == HL_ARG_TEXT || id.kind == HL_ARG_INT)) {
        hl_buf_add(out, HL_S(" id: "));
        hl_arg_describe(&id, out);
    }
    if (key.len) {
        hl_buf_add_byte(out, ' ');
        hl_buf_add(out, key);
    }
}

static void add_label(const hl_trace *trace, uint32_t name, hl_identity id, const char *noun,
                      hl_buf *out)
{
    hl_str text = hl_str_trim(hl_trace_text(trace, name ? name : id.text));
    hl_buf_add(out, text.len ? text : hl_str_of(noun));
    if (text.len == 0 && id.number != HL_NO_ID) {
        hl_buf_add_byte(out, ' ');
        hl_format_fixed(out, id.number * HL_FIXED_ONE);
    }
}

void hl_track_label(const hl_trace *trace, const hl_track *track, hl_buf *out)
{
    add_label(trace, track->name, track->tid, track->kind == HL_TRACK_GPU ? "stream" : "thread",
              out);
    if (track->kind == HL_TRACK_ASYNC)
        hl_buf_add(out, HL_S(" (async)"));
}

void hl_process_label(const hl_trace *trace, const hl_process *process, hl_buf *out)
{
    add_label(trace, process->name, process->pid, "process", out);
}

hl_identity *hl_trace_distinct_pids(const hl_trace *trace)
{
    hl_identity *pids = HL_NEW(hl_identity, trace->processes.len);
    hl_map taken = {0};
    uint64_t fresh = HL_MADE_UP_PIDS;
    for (size_t i = 0; i < trace->processes.len; i++) {
        pids[i] = trace->processes.at[i].pid;
        uint64_t number = pids[i].number == HL_NO_ID ? 0 : (uint64_t)pids[i].number;
        while (hl_map_intern(&taken, number, pids[i].text, i) != i)
            pids[i] = hl_numbered((int64_t)(number = ++fresh));
    }
    hl_map_free(&taken);
    return pids;
}

bool hl_span_correlation(const hl_trace *trace, const hl_span *span, uint64_t *out)
{
    hl_arg arg;
    if (!hl_span_find_arg(trace, span, HL_S("correlation"), &arg) || arg.kind != HL_ARG_INT)
        return false;
    *out = (uint64_t)arg.integer;
    return true;
}
