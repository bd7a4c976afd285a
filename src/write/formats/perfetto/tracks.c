/* Processes, threads and their spans. Perfetto sorts packets by time, so tracks go one by one. */
#include <inttypes.h>

#include "model/trace/args_json.h"
#include "write/formats/perfetto/perfetto.h"
#include "write/formats/perfetto/writer.h"

/* Descriptors need small numbers, so other identities get a stand-in from here up. */
enum { FIRST_STAND_IN = 1500000000 };

/* A tid of 0 would be taken for the kernel's idle thread. */
static bool is_usable(hl_identity id, int64_t least)
{
    return !id.text && id.number >= least && id.number < FIRST_STAND_IN;
}

/* Puts the name, and notes what a stand-in hides. */
static void put_name(pw_writer *writer, uint32_t tag, uint32_t name, hl_identity id, bool usable)
{
    const hl_trace *trace = writer->trace;
    if (name || (!usable && writer->text.len))
        hl_proto_put_text(writer->out, tag,
                          name ? hl_trace_text(trace, name) : hl_buf_str(&writer->text));
    if (usable)
        return;
    if (id.text)
        hl_json_put_text(pw_note(writer), "id", hl_trace_text(trace, id.text));
    else if (id.number != HL_NO_ID)
        hl_json_put_int(pw_note(writer), "id", id.number);
    else
        hl_json_put_null(pw_note(writer), "id");
    if (!name)
        hl_json_put_text(pw_note(writer), "name", HL_S(""));
}

static uint64_t pid_of(const hl_identity *pids, size_t process)
{
    return is_usable(pids[process], 0) ? (uint64_t)pids[process].number : FIRST_STAND_IN + process;
}

static void describe_process(pw_writer *writer, const hl_identity *pids, size_t index)
{
    const hl_process *process = &writer->trace->processes.at[index];
    writer->process_uuids[index] = pw_open_track(writer, 0);
    size_t content = hl_proto_open(writer->out, HL_PF_TRACK_PROCESS);
    hl_proto_put_varint(writer->out, HL_PF_PROCESS_PID, pid_of(pids, index));
    writer->text.len = 0;
    hl_process_label(writer->trace, process, &writer->text);
    put_name(writer, HL_PF_PROCESS_NAME, process->name, pids[index], is_usable(pids[index], 0));
    hl_proto_close(writer->out, content);
    pw_close_track(writer);
}

static bool is_all_paired(const hl_track *track)
{
    for (size_t i = 0; i < track->spans.len; i++)
        if (!(track->spans.at[i].flags & HL_SPAN_PAIRED))
            return false;
    return track->spans.len && track->kind != HL_TRACK_ASYNC;
}

static void describe_thread(pw_writer *writer, const hl_identity *pids, size_t index)
{
    hl_track track = writer->trace->tracks.at[index];
    writer->all_paired[index] = is_all_paired(&track);
    track.kind = track.kind == HL_TRACK_ASYNC ? HL_TRACK_THREAD : track.kind;
    bool usable = is_usable(track.tid, 1);
    writer->thread_uuids[index] = pw_open_track(writer, writer->process_uuids[track.process]);
    size_t content = hl_proto_open(writer->out, HL_PF_TRACK_THREAD);
    hl_proto_put_varint(writer->out, HL_PF_THREAD_PID, pid_of(pids, track.process));
    hl_proto_put_varint(writer->out, HL_PF_THREAD_TID,
                        usable ? (uint64_t)track.tid.number
                               : FIRST_STAND_IN + writer->trace->processes.len + index);
    writer->text.len = 0;
    hl_track_label(writer->trace, &track, &writer->text);
    put_name(writer, HL_PF_THREAD_NAME, track.name, track.tid, usable);
    hl_proto_close(writer->out, content);
    if (writer->all_paired[index])
        hl_json_put_int(pw_note(writer), "paired", 1);
    pw_close_track(writer);
}

static void describe_all(pw_writer *writer)
{
    const hl_trace *trace = writer->trace;
    pw_open_track(writer, 0);
    hl_proto_put_text(writer->out, HL_PF_TRACK_NAME, HL_S("global"));
    if (writer->shift)
        hl_json_put_int(pw_note(writer), "shift", writer->shift);
    if (trace->facts) {
        hl_json_open(pw_note(writer), "facts", '{');
        hl_args_write_members(pw_note(writer), hl_trace_args(trace, trace->facts));
        hl_json_close(pw_note(writer), '}');
    }
    pw_close_track(writer);

    HL_AUTOFREE hl_identity *pids = hl_trace_distinct_pids(trace);
    for (size_t i = 0; i < trace->processes.len; i++)
        describe_process(writer, pids, i);
    HL_AUTO(hl_map) threads = {0};
    for (size_t i = 0; i < trace->tracks.len; i++) {
        const hl_track *track = &trace->tracks.at[i];
        uint32_t first = hl_map_intern(&threads, (uint64_t)track->tid.number,
                                       hl_pair(track->process, track->tid.text), i);
        if (first == i)
            describe_thread(writer, pids, i);
        writer->thread_uuids[i] = writer->thread_uuids[first];
    }
}

typedef struct {
    const hl_span *span;
    pw_attached flows;
} placed_span;

static void write_begin(pw_writer *writer, uint32_t track, uint64_t uuid, placed_span placed)
{
    const hl_span *span = placed.span;
    pw_open_event(writer, span->start, uuid, HL_PF_BEGIN);
    pw_put_label(writer, span->name, span->category);
    pw_put_annotations(writer, span->args);
    uint32_t flags = span->flags & HL_PF_NOTED_FLAGS;
    if (writer->all_paired[track] || writer->trace->tracks.at[track].kind == HL_TRACK_ASYNC)
        flags &= ~(uint32_t)HL_SPAN_PAIRED;
    if (flags)
        hl_json_put_int(pw_note(writer), "flags", flags);
    pw_note_fields(writer, track, span->args);
    pw_put_flows(writer, placed.flows, false);
    pw_close_event(writer, HL_S(""));
}

static void write_end(pw_writer *writer, uint32_t track, uint64_t uuid, placed_span placed)
{
    const hl_span *span = placed.span;
    if (span->flags & HL_SPAN_UNFINISHED)
        return;
    pw_open_event(writer, hl_span_end(span), uuid, HL_PF_END);
    pw_put_annotations(writer, span->end_args);
    pw_note_fields(writer, track, span->end_args);
    pw_put_flows(writer, placed.flows, true);
    pw_close_event(writer, HL_S(""));
}

static int64_t reach(const hl_span *span)
{
    return span->flags & HL_SPAN_UNFINISHED ? INT64_MAX : hl_span_end(span);
}

/* A further track under a thread, for spans that cannot nest on it. It holds one at a time. */
typedef struct {
    int64_t free_from;
    uint64_t uuid;
} lane;

typedef HL_VEC(lane) lane_heap; /* The first is the one that is free soonest. */

static uint64_t describe_lane(pw_writer *writer, uint32_t index)
{
    const hl_track *track = &writer->trace->tracks.at[index];
    uint64_t uuid = pw_open_track(writer, writer->thread_uuids[index]);
    writer->text.len = 0;
    hl_track_label(writer->trace, track, &writer->text);
    hl_proto_put_text(writer->out, HL_PF_TRACK_NAME, hl_buf_str(&writer->text));
    hl_json_put_text(pw_note(writer), "lane",
                     track->kind == HL_TRACK_ASYNC ? HL_S("async") : HL_S("overflow"));
    if (writer->all_paired[index])
        hl_json_put_int(pw_note(writer), "paired", 1);
    pw_close_track(writer);
    return uuid;
}

static uint64_t take_lane(pw_writer *writer, uint32_t track, lane_heap *heap, const hl_span *span)
{
    lane taken = {reach(span)};
    size_t at = 0;
    if (heap->len && heap->at[0].free_from <= span->start) {
        taken.uuid = heap->at[0].uuid;
        for (size_t child; (child = 2 * at + 1) < heap->len; at = child) {
            child +=
                child + 1 < heap->len && heap->at[child + 1].free_from < heap->at[child].free_from;
            if (heap->at[child].free_from >= taken.free_from)
                break;
            heap->at[at] = heap->at[child];
        }
    } else {
        taken.uuid = describe_lane(writer, track);
        HL_PUSH(*heap, taken);
        for (at = heap->len - 1; at && heap->at[(at - 1) / 2].free_from > taken.free_from;
             at = (at - 1) / 2)
            heap->at[at] = heap->at[(at - 1) / 2];
    }
    heap->at[at] = taken;
    return taken.uuid;
}

static bool fits_inside(const hl_span *span, const hl_span *outer)
{
    return reach(span) <= reach(outer) && !(outer->flags & HL_SPAN_GPU_WORK);
}

static void write_spans(pw_writer *writer, uint32_t index)
{
    const hl_track *track = &writer->trace->tracks.at[index];
    uint64_t uuid = writer->thread_uuids[index];
    HL_AUTOFREE HL_VEC(placed_span) open = {0};
    HL_AUTOFREE lane_heap lanes = {0};
    for (uint32_t i = 0; i < track->spans.len; i++) {
        placed_span next = {&track->spans.at[i], pw_attached_to(writer, index, i)};
        while (open.len && reach(HL_LAST(open).span) <= next.span->start)
            write_end(writer, index, uuid, open.at[--open.len]);
        if (track->kind == HL_TRACK_ASYNC || (next.span->flags & HL_SPAN_OVERLAPPING) ||
            (open.len && !fits_inside(next.span, HL_LAST(open).span))) {
            uint64_t other = take_lane(writer, index, &lanes, next.span);
            write_begin(writer, index, other, next);
            write_end(writer, index, other, next);
        } else {
            write_begin(writer, index, uuid, next);
            HL_PUSH(open, next);
        }
    }
    while (open.len)
        write_end(writer, index, uuid, open.at[--open.len]);
}

void hl_write_perfetto(const hl_trace *trace, const hl_observer *observer, hl_sink *sink)
{
    pw_writer writer = {trace, sink, hl_sink_buf(sink), trace->start < 0 ? -trace->start : 0};
    if (writer.shift)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "Perfetto will show every time %" PRId64 " ns later, so that none is negative",
                  writer.shift);
    writer.process_uuids = HL_NEW(uint64_t, trace->processes.len);
    writer.thread_uuids = HL_NEW(uint64_t, trace->tracks.len);
    writer.all_paired = HL_NEW(bool, trace->tracks.len);
    writer.name_ids = HL_NEW(uint32_t, hl_strings_count(&trace->strings));
    writer.category_ids = HL_NEW(uint32_t, hl_strings_count(&trace->strings));

    pw_start_sequence(&writer);
    describe_all(&writer);
    pw_attach_flows(&writer);
    for (uint32_t i = 0; i < trace->tracks.len; i++)
        write_spans(&writer, i);
    pw_write_marks(&writer);
    pw_write_unbound_flows(&writer);

    void *arrays[] = {writer.process_uuids, writer.thread_uuids,   writer.name_ids,
                      writer.category_ids,  writer.attachments.at, writer.all_paired};
    for (size_t i = 0; i < HL_COUNT(arrays); i++)
        free(arrays[i]);
    hl_buf_free(&writer.interned);
    hl_buf_free(&writer.note);
    hl_buf_free(&writer.text);
    hl_strings_free(&writer.keys);
    hl_map_free(&writer.counters);
}
