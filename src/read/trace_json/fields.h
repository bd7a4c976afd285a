/* fields.h: the fields of one Trace Event, as they stand in the text. */
#ifndef HL_TRACE_JSON_FIELDS_H
#define HL_TRACE_JSON_FIELDS_H

#include "io/json.h"
#include "model/ids.h"

/* A pid or tid: `number` is HL_NO_ID if it is missing or a string. */
typedef struct {
    int64_t number;
    hl_json_text text;
} hl_event_id;

typedef struct {
    hl_json_text key;
    hl_str value; /* JSON text, which a byte of the event always follows. */
} hl_event_extra;

#define HL_NO_TIME INT64_MIN

typedef struct {
    char phase;             /* 0 if missing. */
    int64_t time, duration; /* Nanoseconds; HL_NO_TIME if missing, no number, or out of range. */
    hl_event_id pid, tid;
    hl_json_text name, category;
    hl_str args; /* An object's JSON text, or empty. */
    bool is_empty;
    HL_VEC(hl_event_extra) extras; /* All other fields. Reused from event to event. */
} hl_event_fields;

/* Takes an event's object. Fails as the tokenizer does. */
bool hl_event_parse(hl_json *json, hl_event_fields *out);

/* The JSON text of another field; empty if it is missing. */
hl_str hl_event_extra_value(const hl_event_fields *fields, hl_str key);

/* Whether an event likely starts at this '{': it follows "}," and has an event's first key.
 * `text` is what may be looked at. */
bool hl_event_likely_starts(hl_str text, size_t at);

#endif
