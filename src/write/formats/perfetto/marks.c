/* Instants, counters, and the events that are only carried through. */
#include "base/hash.h"
#include "write/formats/perfetto/writer.h"

static uint64_t process_uuid(const pw_writer *writer, const hl_mark *mark)
{
    return writer->process_uuids[writer->trace->tracks.at[mark->track].process];
}

static void put_content(pw_writer *writer, const hl_mark *mark)
{
    pw_put_label(writer, mark->name, mark->category);
    if (mark->phase == 'P') /* V8's samples are read only in this form, by Perfetto too. */
        pw_put_json_annotations(writer, mark->args);
    else
        pw_put_annotations(writer, mark->args);
    pw_note_fields(writer, mark->track, mark->args);
}

static void write_legacy(pw_writer *writer, const hl_mark *mark)
{
    pw_open_event(writer, mark->time, writer->thread_uuids[mark->track], 0);
    put_content(writer, mark);
    writer->text.len = 0;
    hl_proto_put_varint(&writer->text, HL_PF_LEGACY_PHASE, (unsigned char)mark->phase);
    pw_close_event(writer, hl_buf_str(&writer->text));
}

static void write_instant(pw_writer *writer, const hl_mark *mark)
{
    uint64_t thread = writer->thread_uuids[mark->track];
    uint64_t track = thread;
    hl_arg scope;
    if (hl_args_find(hl_args_fields(hl_trace_args(writer->trace, mark->args)), HL_S("s"), &scope) &&
        scope.kind == HL_ARG_TEXT) {
        track = hl_str_eq(scope.text, HL_S("p")) ? process_uuid(writer, mark) : track;
        track = hl_str_eq(scope.text, HL_S("g")) ? PW_GLOBAL_UUID : track;
    }
    pw_open_event(writer, mark->time, track, HL_PF_INSTANT);
    put_content(writer, mark);
    if (mark->phase != 'i')
        hl_json_put_text(pw_note(writer), "ph", (hl_str){&mark->phase, 1});
    if (track != thread)
        hl_json_put_int(pw_note(writer), "thread", (int64_t)thread);
    pw_close_event(writer, HL_S(""));
}

static uint64_t counter_track(pw_writer *writer, const hl_mark *mark, hl_str key)
{
    hl_buf *name = &writer->text;
    name->len = 0;
    hl_counter_name(writer->trace, mark, key, name);
    hl_digest digest = hl_digest_of(hl_buf_str(name));
    digest.high ^= hl_pair((uint32_t)process_uuid(writer, mark), mark->name);
    digest.low ^= key.len;
    uint32_t uuid =
        hl_map_intern(&writer->counters, digest.low, digest.high, writer->last_uuid + 1);
    if (uuid <= writer->last_uuid)
        return uuid;
    pw_open_track(writer, process_uuid(writer, mark));
    hl_proto_put_text(writer->out, HL_PF_TRACK_NAME, hl_buf_str(name));
    hl_proto_put_bytes(writer->out, HL_PF_TRACK_COUNTER, HL_S(""));
    hl_json_put_text(pw_note(writer), "name", hl_trace_text(writer->trace, mark->name));
    hl_json_put_text(pw_note(writer), "key", key);
    pw_close_track(writer);
    return uuid;
}

/* Whether counter values alone can give back all of the mark's arguments. */
static bool is_plain_counter(pw_writer *writer, hl_args series)
{
    bool any = false;
    hl_arg arg;
    for (double real; hl_args_next(&series, &arg); any = true)
        if (arg.kind != HL_ARG_INT && !pw_fits_double(writer, &arg, &real))
            return false;
    return any;
}

static void write_counter(pw_writer *writer, const hl_mark *mark)
{
    hl_args series = hl_trace_args(writer->trace, mark->args);
    bool is_plain = is_plain_counter(writer, series);
    if (!is_plain)
        write_legacy(writer, mark);
    hl_arg arg;
    for (bool first = true; hl_args_next(&series, &arg); first = false) {
        double real;
        if (!hl_arg_to_real(&arg, &real))
            continue;
        pw_open_event(writer, mark->time, counter_track(writer, mark, arg.key), HL_PF_COUNTER);
        if (arg.kind == HL_ARG_INT)
            hl_proto_put_varint(writer->out, HL_PF_EVENT_INT, (uint64_t)arg.integer);
        else
            hl_proto_put_double(writer->out, HL_PF_EVENT_REAL, real);
        if (is_plain && first) {
            pw_put_label(writer, 0, mark->category);
            pw_note_fields(writer, mark->track, mark->args);
            hl_json_put_int(pw_note(writer), "thread", (int64_t)writer->thread_uuids[mark->track]);
        } else {
            hl_json_put_int(pw_note(writer), is_plain ? "more" : "echo", 1);
        }
        pw_close_event(writer, HL_S(""));
    }
}

void pw_write_marks(pw_writer *writer)
{
    HL_EACH (const hl_mark, mark, writer->trace->marks) {
        if (mark->phase == 'C')
            write_counter(writer, mark);
        else if (hl_mark_is_instant(mark))
            write_instant(writer, mark);
        else
            write_legacy(writer, mark);
    }
}
