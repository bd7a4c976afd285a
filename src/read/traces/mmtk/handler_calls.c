/* Writes what driver.py reads. */
#include "io/sink.h"
#include "model/trace/args_json.h"
#include "read/traces/mmtk/handler.h"

enum { FACTS, CALLS, NUMBERS, EVENTS, INDEX, FILES };

typedef struct {
    const hl_mmtk_log *log;
    hl_ids *record_of_event;
    uint32_t *events_before, *calls_before; /* For each record. */
    hl_mmtk_draft draft;
    hl_sink *sinks[FILES];
} call_writer;

/* An end that was made up comes just before the begin that displaced its own. */
static void number_records(call_writer *writer)
{
    const hl_mmtk_log *log = writer->log;
    hl_ids *events = writer->record_of_event;
    uint32_t made_up = (uint32_t)log->logged;
    uint32_t calls = 0;
    for (uint32_t i = 0; i < log->logged; i++) {
        const hl_mmtk_record *record = &log->records.at[i];
        if (record->flags & HL_MMTK_DISPLACES) {
            writer->calls_before[made_up] = calls;
            HL_PUSH(*events, made_up++);
        }
        writer->calls_before[i] = calls;
        writer->events_before[i] = (uint32_t)events->len;
        calls += calls < log->offers.len && log->offers.at[calls].record == i;
        if (record->phase != HL_MMTK_META && !(record->flags & HL_MMTK_STRAY))
            HL_PUSH(*events, i);
    }
}

/* Empties the draft into a JSON object. */
static void put_draft(call_writer *writer, hl_json_writer *json)
{
    hl_args args = {hl_draft_finish(&writer->draft).ptr, &writer->log->trace->strings};
    hl_arg_write_json(json, &(hl_arg){HL_ARG_OBJECT, .inside = args});
}

static void put_later_args(call_writer *writer, uint32_t begin, hl_json_writer *json)
{
    const hl_mmtk_log *log = writer->log;
    hl_json_open(json, NULL, '[');
    for (uint32_t at = log->next.at[begin]; at != HL_NONE; at = log->next.at[at]) {
        if (log->records.at[at].phase == HL_MMTK_META)
            hl_mmtk_describe(log, &log->records.at[at], &writer->draft);
        else if (log->records.at[begin].flags & HL_MMTK_INCOMPLETE)
            hl_draft_bool(&writer->draft, "incomplete", true);
        else
            break;
        hl_json_open(json, NULL, '[');
        hl_json_put_int(json, NULL, writer->calls_before[at]);
        put_draft(writer, json);
        hl_json_close(json, ']');
    }
    hl_json_close(json, ']');
}

static void add_event(call_writer *writer, uint32_t index, hl_buf *out)
{
    const hl_mmtk_log *log = writer->log;
    const hl_mmtk_record *record = &log->records.at[index];
    hl_json_writer json = {out};
    hl_json_open(&json, NULL, '[');
    hl_json_put_text(&json, NULL, hl_mmtk_name(log, record));
    hl_json_put_text(&json, NULL, hl_mmtk_phase(record));
    hl_json_put_int(&json, NULL, hl_mmtk_shown_tid(record));
    hl_json_put_int(&json, NULL, record->time - log->origin);
    hl_mmtk_describe(log, record, &writer->draft);
    put_draft(writer, &json);
    put_later_args(writer, index, &json);
    hl_json_close(&json, ']');
}

static int64_t packet_edge(const hl_mmtk_record *record)
{
    if (hl_mmtk_rule_of(record)->role != HL_MMTK_PACKET)
        return 0;
    return (record->tid + 1) * ((record->phase == 'B') - (record->phase == 'E'));
}

static void write_raw(hl_sink *sink, const int64_t *numbers, size_t size)
{
    hl_buf_add(hl_sink_buf(sink), (hl_str){(const char *)numbers, size});
    hl_sink_drain(sink);
}

static void add_index_entry(call_writer *writer, size_t offset, int64_t edge)
{
    const int64_t entry[] = {(int64_t)offset, edge};
    write_raw(writer->sinks[INDEX], entry, sizeof entry);
}

static void write_events(call_writer *writer)
{
    hl_buf *out = hl_sink_buf(writer->sinks[EVENTS]);
    size_t offset = 0;
    /* No call can reach what comes after the last, but for that call's own event. */
    const hl_mmtk_log *log = writer->log;
    size_t reachable = log->offers.len ? writer->events_before[HL_LAST(log->offers).record] + 1 : 0;
    for (size_t i = 0; i < HL_MIN(reachable, writer->record_of_event->len); i++) {
        uint32_t index = writer->record_of_event->at[i];
        add_index_entry(writer, offset, packet_edge(&log->records.at[index]));
        size_t before = out->len;
        add_event(writer, index, out);
        offset += out->len - before;
        hl_sink_drain(writer->sinks[EVENTS]);
    }
    add_index_entry(writer, offset, 0);
    hl_buf_add_byte(out, '\n'); /* An empty file cannot be mapped. */
}

static void write_calls(call_writer *writer)
{
    const hl_mmtk_log *log = writer->log;
    const uint32_t *event_of = writer->events_before;
    hl_buf *out = hl_sink_buf(writer->sinks[CALLS]);
    for (size_t i = 0; i < log->offers.len; i++) {
        hl_mmtk_offer offer = log->offers.at[i];
        const hl_mmtk_record *record = &log->records.at[offer.record];
        const int64_t numbers[] = {
            record->line,
            event_of[offer.record],
            offer.gc == HL_NONE ? -1 : (int64_t)event_of[offer.gc],
            offer.packet == HL_NONE ? -1 : (int64_t)event_of[offer.packet],
            record->tid,
            record->time,
        };
        write_raw(writer->sinks[NUMBERS], numbers, sizeof numbers);
        hl_buf_add(out, hl_mmtk_name(log, record));
        hl_buf_add_byte(out, ',');
        hl_buf_add(out, hl_mmtk_phase(record));
        hl_buf_add(out, hl_mmtk_fields(log, record));
        hl_buf_add_byte(out, '\n');
        hl_sink_drain(writer->sinks[CALLS]);
    }
}

static void write_facts(const hl_mmtk_log *log, hl_buf *out)
{
    hl_json_writer json = {out};
    hl_json_open(&json, NULL, '[');
    hl_json_put_int(&json, NULL, log->origin);
    hl_json_open(&json, NULL, '[');
    for (size_t i = 0; i < log->type_lines.len; i++) {
        hl_mmtk_type_line type = log->type_lines.at[i];
        hl_json_open(&json, NULL, '[');
        hl_json_put_count(&json, NULL, type.line);
        hl_json_put_count(&json, NULL, type.id);
        hl_json_put_text(&json, NULL, hl_trace_text(log->trace, type.name));
        hl_json_close(&json, ']');
    }
    hl_json_close(&json, ']');
    hl_json_close(&json, ']');
}

static bool open_files(call_writer *writer, const char *folder, hl_arena *paths, hl_error *err)
{
    static const char *const names[FILES] = {"facts", "calls", "numbers", "events", "index"};
    for (size_t i = 0; i < FILES; i++) {
        hl_sink *sink;
        if (!hl_sink_open(hl_cstr_printf(paths, "%s/%s", folder, names[i]), &sink, err))
            return false;
        writer->sinks[i] = sink;
    }
    return true;
}

bool hl_mmtk_write_calls(const hl_mmtk_log *log, const char *folder, hl_ids *record_of_event,
                         hl_error *err)
{
    call_writer writer = {log, record_of_event, HL_NEW(uint32_t, log->records.len),
                          HL_NEW(uint32_t, log->records.len), .draft.trace = log->trace};
    hl_arena paths = {0};
    bool ok = open_files(&writer, folder, &paths, err);
    if (ok) {
        number_records(&writer);
        write_facts(log, hl_sink_buf(writer.sinks[FACTS]));
        write_calls(&writer);
        write_events(&writer);
    }
    for (size_t i = 0; i < FILES && writer.sinks[i]; i++) {
        if (ok)
            ok = hl_sink_finish(writer.sinks[i], err);
        else
            hl_sink_abandon(writer.sinks[i]);
    }
    hl_arena_free(&paths);
    free(writer.events_before);
    free(writer.calls_before);
    hl_draft_free(&writer.draft);
    return ok;
}
