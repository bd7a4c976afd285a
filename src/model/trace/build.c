#include "model/trace/build.h"

hl_trace *hl_trace_open_input(hl_trace **trace, const char *name)
{
    hl_mem_allow_paging();
    if (!*trace) {
        *trace = HL_NEW(hl_trace, 1);
        (*trace)->start = (*trace)->origin = INT64_MAX;
        (*trace)->end = INT64_MIN;
    }
    hl_trace *opened = *trace;
    HL_PUSH(opened->inputs, hl_trace_string(opened, hl_str_of(name)));
    opened->scaffold = HL_NEW(hl_trace_scaffold, 1);
    opened->scaffold->first_track = opened->tracks.len;
    opened->scaffold->first_flow_point = opened->flow_points.len;
    return opened;
}

void hl_trace_drop_scaffold(hl_trace *trace)
{
    if (!trace->scaffold)
        return;
    hl_map_free(&trace->scaffold->process_ids);
    hl_map_free(&trace->scaffold->track_ids);
    free(trace->scaffold->async.at);
    free(trace->scaffold->closed.at);
    hl_buf_free(&trace->scaffold->text);
    free(trace->scaffold);
    trace->scaffold = NULL;
}

uint32_t hl_trace_printf(hl_trace *trace, const char *format, ...)
{
    hl_buf *text = &trace->scaffold->text;
    text->len = 0;
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(text, format, args);
    va_end(args);
    return hl_trace_string(trace, hl_buf_str(text));
}

uint32_t hl_trace_add_args(hl_trace *trace, hl_str list)
{
    if (list.len <= 1)
        return 0;
    /* Lists start at multiples of four, so that an id reaches 16 GiB. */
    hl_buf *bytes = &trace->arg_bytes;
    if (trace->borrows_args) {
        hl_str borrowed = hl_buf_str(bytes);
        *bytes = (hl_buf){0};
        hl_buf_reserve_table(bytes, borrowed.len);
        hl_buf_add(bytes, borrowed);
        trace->borrows_args = false;
    }
    size_t id = bytes->len / 4 + 1;
    if (id + list.len / 4 >= HL_NONE)
        hl_mem_exhausted();
    memcpy(hl_buf_reserve_table(bytes, list.len + HL_ARGS_PADDING), list.ptr, list.len);
    bytes->len += (list.len + 3) & ~(size_t)3;
    return (uint32_t)id;
}

uint32_t hl_trace_take_args(hl_trace *trace, hl_buf *list)
{
    hl_args_put_end(list);
    uint32_t id = hl_trace_add_args(trace, hl_buf_str(list));
    list->len = 0;
    return id;
}

static uint64_t number_of(hl_identity id)
{
    return id.number == HL_NO_ID ? 0 : (uint64_t)id.number;
}

uint32_t hl_trace_process(hl_trace *trace, hl_identity pid)
{
    return HL_INTERN(&trace->scaffold->process_ids, number_of(pid), pid.text, trace->processes,
                     (hl_process){pid, .input = (uint32_t)trace->inputs.len - 1, .rank = HL_NONE});
}

static uint64_t rest_of_key(uint32_t process, hl_identity tid, hl_track_kind kind)
{
    return hl_pair(process, tid.text) ^ (uint64_t)(kind == HL_TRACK_ASYNC) << 63;
}

uint32_t hl_trace_find_track(const hl_trace *trace, uint32_t process, hl_identity tid,
                             hl_track_kind kind)
{
    return hl_map_get(&trace->scaffold->track_ids, number_of(tid), rest_of_key(process, tid, kind));
}

uint32_t hl_trace_track(hl_trace *trace, uint32_t process, hl_identity tid, hl_track_kind kind)
{
    return HL_INTERN(&trace->scaffold->track_ids, number_of(tid), rest_of_key(process, tid, kind),
                     trace->tracks, (hl_track){kind, process, tid});
}

uint32_t hl_trace_thread(hl_trace *trace, uint32_t process, hl_identity tid)
{
    return hl_trace_track(trace, process, tid, HL_TRACK_THREAD);
}

void hl_trace_add_async(hl_trace *trace, uint32_t thread, uint64_t lane, hl_span span)
{
    hl_trace_cover(trace, span.start, hl_span_end(&span));
    HL_PUSH(trace->scaffold->async, (hl_async_event){span, lane, thread});
}

void hl_trace_add_mark(hl_trace *trace, hl_mark mark)
{
    if (mark.phase != 'M') /* Metadata has no time that means anything. */
        hl_trace_cover(trace, mark.time, mark.time);
    HL_PUSH(trace->marks, mark);
}

void hl_trace_add_flow_point(hl_trace *trace, hl_flow_point point)
{
    hl_trace_cover(trace, point.time, point.time);
    HL_PUSH(trace->flow_points, point);
}

void hl_trace_set_origin(hl_trace *trace, int64_t origin)
{
    trace->origin = HL_MIN(trace->origin, origin);
    trace->scaffold->has_origin = true;
}
