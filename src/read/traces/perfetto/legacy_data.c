/* Legacy events whose arguments are data for the reader: names of threads, and V8's samples. */
#include <inttypes.h>

#include "io/json_writer.h"
#include "read/traces/perfetto/reader.h"

/* The value with this tag of the event's annotation `key`. */
static bool find_annotation(const pf_reader *reader, const pf_event *event, hl_str key,
                            uint32_t tag, hl_str *value)
{
    hl_proto_field annotation;
    for (hl_proto all = hl_proto_over(event->message);
         hl_proto_find(&all, HL_PF_EVENT_ANNOTATION, &annotation);) {
        hl_str name = {0};
        *value = (hl_str){0};
        hl_proto_field field;
        for (hl_proto proto = hl_proto_over(annotation.bytes); hl_proto_next(&proto, &field);) {
            uint32_t id =
                field.tag == HL_PF_ANNOTATION_KEY_ID
                    ? pf_interned(reader, event->sequence, HL_PF_INTERNED_KEY, field.value)
                    : HL_NONE;
            if (id != HL_NONE)
                name = hl_trace_text(reader->trace, id);
            else if (field.tag == HL_PF_ANNOTATION_KEY)
                name = field.bytes;
            else if (field.tag == tag)
                *value = field.bytes;
        }
        if (hl_str_eq(name, key))
            return value->len > 0;
    }
    return false;
}

bool pf_take_name(pf_reader *reader, const pf_event *event)
{
    hl_str what = hl_trace_text(reader->trace, event->name);
    bool of_process = hl_str_eq(what, HL_S("process_name"));
    hl_str name;
    pf_track_kind kind = reader->tracks.at[event->track].kind;
    if ((!of_process && !hl_str_eq(what, HL_S("thread_name"))) ||
        (kind != PF_THREAD && !(of_process && kind == PF_PROCESS)) ||
        !find_annotation(reader, event, HL_S("name"), HL_PF_ANNOTATION_TEXT, &name))
        return false;
    uint32_t named = event->track;
    if (of_process && kind == PF_THREAD) {
        named = pf_process_track_of(reader, &reader->tracks.at[event->track]);
        named =
            named == HL_NONE ? pf_process_of(reader, reader->tracks.at[event->track].pid) : named;
    }
    reader->tracks.at[named].name = hl_trace_string(reader->trace, name);
    return true;
}

void pf_add_v8_event(pf_reader *reader, const pf_event *event, uint64_t id)
{
    hl_str data = {0};
    bool found = find_annotation(reader, event, HL_S("data"), HL_PF_ANNOTATION_JSON, &data);
    reader->v8_event_count += found;
    if (!(reader->needs & HL_NEED_V8_EVENTS))
        return;
    hl_json json = hl_json_over(data);
    if (!found || !hl_json_check(&json) || hl_json_peek(&json) >= 0) {
        reader->unread.packets[PF_UNREAD_V8]++;
        return;
    }
    const pf_track *thread = &reader->tracks.at[event->track];
    hl_fixed monotonic = event->time + pf_monotonic_lead(&reader->clocks, event->time);
    hl_json_writer out = {&reader->v8_events};
    hl_json_open(&out, NULL, '{');
    hl_json_put_text(&out, "name", hl_trace_text(reader->trace, event->name));
    hl_json_put_int(&out, "pid", thread->pid);
    hl_json_put_int(&out, "tid", thread->tid);
    hl_json_put_count(&out, "id", id);
    hl_json_put_fixed(&out, "ts", pf_is_time(monotonic) ? monotonic * (HL_FIXED_ONE / 1000) : 0);
    hl_json_open(&out, "args", '{');
    hl_json_put_raw(&out, "data", data);
    hl_json_close(&out, '}');
    hl_json_close(&out, '}');
}
