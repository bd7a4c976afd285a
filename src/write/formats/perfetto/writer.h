/* writer.h: the state that the parts of the Perfetto writer share. All is on one sequence. */
#ifndef HL_PERFETTO_WRITER_H
#define HL_PERFETTO_WRITER_H

#include "io/json_writer.h"
#include "io/perfetto_tags.h"
#include "io/sink.h"
#include "model/trace/trace.h"

/* What a span carries: a flow point, or with an `arrow` one end of that flow. */
typedef struct {
    uint32_t track, span, point, arrow;
} pw_attachment;

typedef struct {
    const hl_trace *trace;
    hl_sink *sink;
    hl_buf *out;
    int64_t shift;
    uint64_t last_uuid;
    uint64_t *process_uuids, *thread_uuids; /* An async track has its thread's. */
    bool *all_paired; /* For each track: its descriptor says so, and its spans need not. */

    size_t packet, message; /* The open ones, for hl_proto_close. */
    hl_buf interned;        /* What the open packet defines. */
    hl_buf note;            /* What Perfetto has no field for, as an open JSON object. */
    hl_json_writer note_json;
    hl_buf text;
    uint32_t *name_ids, *category_ids; /* For each string; 0 until it has been defined. */
    uint32_t names, categories;
    hl_strings keys;

    HL_VEC(pw_attachment) attachments; /* By track and span. */
    size_t next_attachment;
    hl_map counters; /* To their uuids. */
} pw_writer;

/* The track for the whole trace's instants. */
enum { PW_GLOBAL_UUID = 1 };

/* packets.c. Each `open` is followed by the message's own fields, and by its `close`. */
void pw_start_sequence(pw_writer *writer);
uint64_t pw_open_track(pw_writer *writer, uint64_t parent);
void pw_close_track(pw_writer *writer);
/* A legacy event has the `type` 0, and its phase is given at the close. */
void pw_open_event(pw_writer *writer, int64_t time, uint64_t track, uint64_t type);
void pw_put_label(pw_writer *writer, uint32_t name, uint32_t category);
/* Interns a text in the open packet. `table` is a tag of InternedData. */
void pw_define(pw_writer *writer, uint32_t table, uint32_t id, hl_str text);
/* `legacy` holds fields of a LegacyEvent, or is empty. */
void pw_close_event(pw_writer *writer, hl_str legacy);

/* The open message's note, which is started if need be, to add members to. */
hl_json_writer *pw_note(pw_writer *writer);
/* Notes the FIELDS of the arguments of an event on `track`, if they have any. */
void pw_note_fields(pw_writer *writer, uint32_t track, uint32_t args);

/* annotations.c. */
void pw_put_annotations(pw_writer *writer, uint32_t args);
/* The same, with each object and array as JSON text. */
void pw_put_json_annotations(pw_writer *writer, uint32_t args);
/* Whether this NUMBER is the same when it is read back from a double. */
bool pw_fits_double(pw_writer *writer, const hl_arg *arg, double *out);

/* marks.c. */
void pw_write_marks(pw_writer *writer);

/* flows.c. */
void pw_attach_flows(pw_writer *writer);
typedef struct {
    size_t from, to;
} pw_attached;
/* Spans must be asked for in order. */
pw_attached pw_attached_to(pw_writer *writer, uint32_t track, uint32_t span);
/* Adds to the open event, which is the span's begin or its end. */
void pw_put_flows(pw_writer *writer, pw_attached attached, bool is_end);
void pw_write_unbound_flows(pw_writer *writer);

#endif
