/* Packets, with their interned names and their notes. */
#include "model/trace/args_json.h"
#include "write/formats/perfetto/writer.h"

static void open_packet(pw_writer *writer, uint64_t flags)
{
    hl_sink_drain(writer->sink);
    writer->packet = hl_proto_open(writer->out, HL_PF_TRACE_PACKET);
    hl_proto_put_varint(writer->out, HL_PF_PACKET_SEQUENCE, 1);
    if (flags)
        hl_proto_put_varint(writer->out, HL_PF_PACKET_FLAGS, flags);
}

void pw_start_sequence(pw_writer *writer)
{
    open_packet(writer, HL_PF_CLEARS_STATE | HL_PF_NEEDS_STATE);
    hl_proto_close(writer->out, writer->packet);
}

hl_json_writer *pw_note(pw_writer *writer)
{
    if (writer->note.len == 0) {
        hl_buf_add(&writer->note, HL_S(HL_PF_NOTE));
        writer->note_json = (hl_json_writer){&writer->note};
        hl_json_open(&writer->note_json, NULL, '{');
    }
    return &writer->note_json;
}

void pw_note_fields(pw_writer *writer, uint32_t track, uint32_t args)
{
    hl_args list = hl_trace_args(writer->trace, args);
    if (!hl_args_fields(list).at)
        return;
    hl_json_open(pw_note(writer), "fields", '{');
    hl_args_write_fields(pw_note(writer), list, hl_track_process(writer->trace, track)->id_salt);
    hl_json_close(pw_note(writer), '}');
}

static void put_note(pw_writer *writer, uint32_t tag)
{
    if (writer->note.len == 0)
        return;
    hl_json_close(&writer->note_json, '}');
    hl_proto_put_bytes(writer->out, tag, hl_buf_str(&writer->note));
    writer->note.len = 0;
}

static void close_packet(pw_writer *writer)
{
    hl_proto_close(writer->out, writer->message);
    if (writer->interned.len)
        hl_proto_put_bytes(writer->out, HL_PF_PACKET_INTERNED, hl_buf_str(&writer->interned));
    writer->interned.len = 0;
    hl_proto_close(writer->out, writer->packet);
}

uint64_t pw_open_track(pw_writer *writer, uint64_t parent)
{
    open_packet(writer, 0);
    writer->message = hl_proto_open(writer->out, HL_PF_PACKET_TRACK);
    hl_proto_put_varint(writer->out, HL_PF_TRACK_UUID, ++writer->last_uuid);
    if (parent)
        hl_proto_put_varint(writer->out, HL_PF_TRACK_PARENT, parent);
    return writer->last_uuid;
}

void pw_close_track(pw_writer *writer)
{
    put_note(writer, HL_PF_TRACK_DESCRIPTION);
    close_packet(writer);
}

void pw_open_event(pw_writer *writer, int64_t time, uint64_t track, uint64_t type)
{
    hl_buf *out = writer->out;
    open_packet(writer, HL_PF_NEEDS_STATE);
    hl_proto_put_varint(out, HL_PF_PACKET_TIME, (uint64_t)HL_MAX(time + writer->shift, 0));
    writer->message = hl_proto_open(out, HL_PF_PACKET_EVENT);
    if (type)
        hl_proto_put_varint(out, HL_PF_EVENT_TYPE, type);
    hl_proto_put_varint(out, HL_PF_EVENT_TRACK, track);
}

void pw_define(pw_writer *writer, uint32_t table, uint32_t id, hl_str text)
{
    size_t entry = hl_proto_open(&writer->interned, table);
    hl_proto_put_varint(&writer->interned, HL_PF_ENTRY_ID, id);
    hl_proto_put_text(&writer->interned, HL_PF_ENTRY_TEXT, text);
    hl_proto_close(&writer->interned, entry);
}

void pw_put_label(pw_writer *writer, uint32_t name, uint32_t category)
{
    if (name && !writer->name_ids[name])
        pw_define(writer, HL_PF_INTERNED_NAME, writer->name_ids[name] = ++writer->names,
                  hl_trace_text(writer->trace, name));
    if (category && !writer->category_ids[category])
        pw_define(writer, HL_PF_INTERNED_CATEGORY,
                  writer->category_ids[category] = ++writer->categories,
                  hl_trace_text(writer->trace, category));
    if (name)
        hl_proto_put_varint(writer->out, HL_PF_EVENT_NAME_ID, writer->name_ids[name]);
    if (category)
        hl_proto_put_varint(writer->out, HL_PF_EVENT_CATEGORY_ID, writer->category_ids[category]);
}

void pw_close_event(pw_writer *writer, hl_str legacy)
{
    if (legacy.len || writer->note.len) {
        size_t content = hl_proto_open(writer->out, HL_PF_EVENT_LEGACY);
        hl_buf_add(writer->out, legacy);
        put_note(writer, HL_PF_LEGACY_ID_SCOPE);
        hl_proto_close(writer->out, content);
    }
    close_packet(writer);
}
