/* log.h: MMTk's bpftrace log in memory, and the steps from its text to a trace.
 *
 * A record is a line "name,phase,tid,time,fields...". One whose phase is "meta" is no event: it
 * adds arguments to the collection (GC) or work packet that is open. Lines can be out of time
 * order, and packets' names come last, so the whole log is tokenized before any of it is used.
 * Until then its records are packed, in a quarter of their size. */
#ifndef HL_MMTK_LOG_H
#define HL_MMTK_LOG_H

#include "model/trace/build.h"
#include "read/damage.h"
#include "read/read.h"
#include "read/traces/mmtk/rules.h"

enum {
    HL_MMTK_META = 0, /* As a phase. */

    HL_MMTK_INCOMPLETE = 1 << 0, /* A begin whose own end was lost. */
    HL_MMTK_DISPLACES = 1 << 1,  /* A begin that came while another was open. */
    HL_MMTK_STRAY = 1 << 2,      /* An end with nothing open. */
};

typedef struct {
    int64_t time, tid;
    uint64_t value; /* A packet's type id; for the rest, where the text is in `texts`. */
    uint32_t line;
    uint8_t rule; /* In hl_mmtk_rules. */
    char phase;
    uint8_t flags;
} hl_mmtk_record;

typedef HL_VEC(hl_mmtk_record) hl_mmtk_records;

/* The records of one block. */
typedef struct {
    size_t slab, offset; /* Where they are in the log's `slabs`. */
    size_t count;
    int64_t earliest; /* Once unpacking starts, also of all later chunks. */
    uint64_t texts_before;
    uint32_t lines_before;
} hl_mmtk_chunk;

typedef struct {
    uint64_t id, line;
    uint32_t name; /* In the trace's strings. */
} hl_mmtk_type_line;

/* A record that a handler is shown, with the begins that were open, or HL_NONE. */
typedef struct {
    uint32_t record, gc, packet;
} hl_mmtk_offer;

typedef enum {
    HL_MMTK_NO_RECORD,
    HL_MMTK_BAD_FIELD,
    HL_MMTK_BAD_PHASE,
    HL_MMTK_BAD_TYPE_LINE,
    HL_MMTK_CUT_LINE,
    HL_MMTK_ODD_PHASE,
    HL_MMTK_ODD_SEMANTICS,
    HL_MMTK_ABOVE_MARKER,
    HL_MMTK_LOSS_REPORT,
    HL_MMTK_LOST_END,
    HL_MMTK_LOST_BEGIN,
    HL_MMTK_LOST_BOTH,
    HL_MMTK_NO_TARGET,
    HL_MMTK_NO_TYPE_LINE,
    HL_MMTK_FIELDS_UNUSED,
    HL_MMTK_FINDINGS,
} hl_mmtk_finding;

typedef struct {
    const hl_read_request *request;
    hl_trace *trace;
    hl_damage findings[HL_MMTK_FINDINGS];

    /* From hl_mmtk_tokenize. */
    HL_VEC(hl_mmtk_chunk) chunks;
    HL_VEC(hl_buf) slabs; /* Each has many chunks, and is freed once those are unpacked. */
    size_t logged;        /* The records in them all. */
    hl_buf texts; /* For each record but a packet's: its name if unknown, ",field"..., and LF. */
    HL_VEC(hl_mmtk_type_line) type_lines;
    uint64_t lost_events;

    /* From hl_mmtk_link: the records in hand, in time order, and some that stand in for lost ends.
     * With a handler, the logged ones are all there, and come first. */
    hl_mmtk_records records;
    int64_t origin; /* The earliest time. */
    /* Leads from a GC's or packet's begin through its meta records to its end, if it has one. */
    hl_ids next;
    HL_VEC(hl_mmtk_offer) offers; /* Only with a handler. */
} hl_mmtk_log;

/* An event as Trace Event JSON has it. The ids are the trace's. */
typedef struct {
    int64_t time;     /* From the origin. */
    int64_t duration; /* Negative if it has none. */
    hl_identity pid, tid;
    uint32_t name, category, args;
    char phase; /* 0 if there is no event. */
} hl_mmtk_event;

/* What a handler did. All zero is nothing. */
typedef struct {
    HL_VEC(hl_mmtk_event) events;
    uint32_t *replacement; /* For each record, one of `events` or HL_NONE. */
    hl_ids added;          /* Those of `events` that replace no record. */
} hl_mmtk_changes;

/* The steps, in order. */
bool hl_mmtk_detect(hl_str head);
bool hl_mmtk_tokenize(hl_mmtk_log *log, hl_source *source, hl_str head, hl_error *err);
typedef struct hl_mmtk_builder hl_mmtk_builder;
hl_mmtk_builder *hl_mmtk_builder_new(hl_mmtk_log *log, const hl_mmtk_changes *changes);
/* Without a handler, it builds and drops the records in hand whenever nothing is open. */
void hl_mmtk_link(hl_mmtk_log *log, hl_mmtk_builder *build);
bool hl_mmtk_run_handler(hl_mmtk_log *log, hl_mmtk_changes *out, hl_error *err);
/* Adds the records in hand to the trace, and then what the handler added. */
void hl_mmtk_build(hl_mmtk_builder *build);
void hl_mmtk_builder_free(hl_mmtk_builder *build);

/* chunks.c. The first replaces the contents of `packed`. The caller sets the chunk's last two
 * fields, which its records' own are relative to, and then adds it to the log. */
hl_mmtk_chunk hl_mmtk_pack(const hl_mmtk_record *records, size_t count, hl_buf *packed);
void hl_mmtk_add_chunk(hl_mmtk_log *log, hl_mmtk_chunk chunk, hl_str packed);

/* All zero is the start. The caller frees `records.at`. */
typedef struct {
    size_t next_chunk;
    hl_mmtk_records records;
    size_t due; /* No later chunk has a record that comes before these first ones. */
} hl_mmtk_unpacker;

/* Sets the log's `origin`. */
void hl_mmtk_start_unpacking(hl_mmtk_log *log);
/* Replaces the records that were due with the next, and frees their chunks. False at the end. */
bool hl_mmtk_unpack_more(hl_mmtk_log *log, hl_mmtk_unpacker *at);

static inline const hl_mmtk_rule *hl_mmtk_rule_of(const hl_mmtk_record *record)
{
    return &hl_mmtk_rules[record->rule];
}

/* Whether the record is a GC's or packet's begin (with 'B') or end (with 'E'). */
static inline bool hl_mmtk_is_edge(const hl_mmtk_record *record, char phase)
{
    hl_mmtk_role role = hl_mmtk_rule_of(record)->role;
    return record->phase == phase && (role == HL_MMTK_GC || role == HL_MMTK_PACKET);
}

static inline hl_str hl_mmtk_phase(const hl_mmtk_record *record)
{
    return record->phase == HL_MMTK_META ? HL_S("meta") : (hl_str){&record->phase, 1};
}

/* The thread that the record's event is shown on. */
static inline int64_t hl_mmtk_shown_tid(const hl_mmtk_record *record)
{
    hl_mmtk_role role = hl_mmtk_rule_of(record)->role;
    if (role == HL_MMTK_GC || role == HL_MMTK_REQUEST)
        return role == HL_MMTK_REQUEST;
    return record->tid;
}

/* Interns `text` with U+FFFD for what is not UTF-8. */
uint32_t hl_mmtk_string(const hl_mmtk_log *log, hl_str text);

hl_str hl_mmtk_name(const hl_mmtk_log *log, const hl_mmtk_record *record);
/* Each field with a comma before it. */
hl_str hl_mmtk_fields(const hl_mmtk_log *log, const hl_mmtk_record *record);
/* Takes the first of those. */
bool hl_mmtk_take_field(hl_str *fields, hl_str *field);

/* Adds the arguments that the record gives, to its own event or as a meta record to another. */
void hl_mmtk_describe(const hl_mmtk_log *log, const hl_mmtk_record *record, hl_mmtk_draft *draft);

/* Counts a finding at this record. */
void hl_mmtk_note(hl_mmtk_log *log, hl_mmtk_finding finding, const hl_mmtk_record *record);

#endif
