/* Each arrow becomes a flow id of its own, from one span to another. Perfetto's flows have no
 * names, times or arguments, so the points themselves go into the spans' notes. */
#include "base/sort.h"
#include "model/trace/args_json.h"
#include "write/formats/perfetto/writer.h"

HL_DEFINE_SORT(sort_attachments, pw_attachment,
               hl_pair(a->track, a->span) < hl_pair(b->track, b->span))

static void attach(pw_writer *writer, uint32_t index, uint32_t arrow)
{
    const hl_flow_point *point = &writer->trace->flow_points.at[index];
    if (point->span != HL_NONE)
        HL_PUSH(writer->attachments, (pw_attachment){point->track, point->span, index, arrow});
}

void pw_attach_flows(pw_writer *writer)
{
    const hl_trace *trace = writer->trace;
    for (uint32_t i = 0; i < trace->flow_points.len; i++)
        attach(writer, i, HL_NONE);
    for (uint32_t i = 0; i < trace->flows.len; i++) {
        attach(writer, trace->flows.at[i].from, i);
        attach(writer, trace->flows.at[i].to, i);
    }
    sort_attachments(writer->attachments.at, writer->attachments.len);
}

pw_attached pw_attached_to(pw_writer *writer, uint32_t track, uint32_t span)
{
    pw_attached attached = {writer->next_attachment, writer->next_attachment};
    while (attached.to < writer->attachments.len &&
           writer->attachments.at[attached.to].track == track &&
           writer->attachments.at[attached.to].span == span)
        attached.to++;
    writer->next_attachment = attached.to;
    return attached;
}

static const hl_span *span_of(const hl_trace *trace, uint32_t index)
{
    const hl_flow_point *point = &trace->flow_points.at[index];
    return &trace->tracks.at[point->track].spans.at[point->span];
}

/* Ids are the same in every rank's file. */
static uint64_t id_of(const hl_trace *trace, const hl_flow_point *point)
{
    return point->id ^ hl_track_process(trace, point->track)->id_salt;
}

static void note_point(pw_writer *writer, uint32_t index, int64_t event_time)
{
    const hl_trace *trace = writer->trace;
    const hl_flow_point *point = &trace->flow_points.at[index];
    hl_json_writer *note = pw_note(writer);
    hl_json_open(note, NULL, '[');
    hl_json_put_text(note, NULL, (hl_str){&point->phase, 1});
    uint32_t place = hl_flow_point_place(trace, point);
    uint32_t binding = place == HL_NONE ? point->binding : HL_BIND_BY_PLACE + place;
    const int64_t numbers[] = {binding, point->implied, index, point->time - event_time,
                               (int64_t)id_of(trace, point)};
    for (size_t i = 0; i < HL_COUNT(numbers); i++)
        hl_json_put_int(note, NULL, numbers[i]);
    hl_json_put_text(note, NULL, hl_trace_text(trace, point->name));
    hl_json_put_text(note, NULL, hl_trace_text(trace, point->category));
    hl_args args = hl_trace_args(trace, point->implied ? 0 : point->args);
    hl_json_open(note, NULL, '{');
    hl_args_write_fields(note, args, hl_track_process(trace, point->track)->id_salt);
    hl_json_close(note, '}');
    hl_json_open(note, NULL, '{');
    hl_args_write_members(note, args);
    hl_json_close(note, '}');
    hl_json_close(note, ']');
}

/* Perfetto joins ids in order of time, so an arrow into a span that began first needs its end. */
static bool belongs_on_end(const hl_trace *trace, const pw_attachment *attachment)
{
    if (attachment->arrow == HL_NONE || trace->flows.at[attachment->arrow].to != attachment->point)
        return false;
    const hl_span *target = span_of(trace, attachment->point);
    return target->start <= span_of(trace, trace->flows.at[attachment->arrow].from)->start &&
           !(target->flags & HL_SPAN_UNFINISHED);
}

void pw_put_flows(pw_writer *writer, pw_attached attached, bool is_end)
{
    const hl_trace *trace = writer->trace;
    bool any = false;
    for (size_t i = attached.from; i < attached.to; i++) {
        const pw_attachment *one = &writer->attachments.at[i];
        if (belongs_on_end(trace, one) != is_end)
            continue;
        if (!any)
            hl_json_open(pw_note(writer), "flows", '[');
        any = true;
        if (one->arrow == HL_NONE)
            note_point(writer, one->point, span_of(trace, one->point)->start);
        else
            hl_proto_put_fixed64(writer->out,
                                 trace->flows.at[one->arrow].to == one->point ? HL_PF_EVENT_FLOW_END
                                                                              : HL_PF_EVENT_FLOW,
                                 (uint64_t)one->arrow + 1);
    }
    if (any)
        hl_json_close(pw_note(writer), ']');
}

void pw_write_unbound_flows(pw_writer *writer)
{
    const hl_trace *trace = writer->trace;
    for (uint32_t i = 0; i < trace->flow_points.len; i++) {
        const hl_flow_point *point = &trace->flow_points.at[i];
        if (point->span != HL_NONE || point->implied)
            continue;
        pw_open_event(writer, point->time, writer->thread_uuids[point->track], 0);
        pw_put_label(writer, point->name, point->category);
        hl_json_open(pw_note(writer), "flows", '[');
        note_point(writer, i, point->time);
        hl_json_close(pw_note(writer), ']');
        writer->text.len = 0;
        hl_proto_put_varint(&writer->text, HL_PF_LEGACY_PHASE, (uint64_t)point->phase);
        hl_proto_put_varint(&writer->text, HL_PF_LEGACY_ID, id_of(trace, point));
        pw_close_event(writer, hl_buf_str(&writer->text));
    }
}
