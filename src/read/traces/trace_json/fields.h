/* fields.h: the fields of one Trace Event, as they stand in the text. */
#ifndef HL_TRACE_JSON_FIELDS_H
#define HL_TRACE_JSON_FIELDS_H

#include "base/arena.h"
#include "base/map.h"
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

/* The fields that say what an event is and whose. */
typedef struct {
    hl_event_id pid, tid;
    hl_json_text name, category;
    char phase; /* 0 if missing. */
    /* For the caller to keep its ids of the name and category, and of the thread. HL_NONE at first.
     */
    uint32_t label, thread;
} hl_event_head;

/* All zero is ready. */
typedef struct {
    hl_event_head *head;
    int64_t time, duration; /* Nanoseconds; HL_NO_TIME if missing, no number, or out of range. */
    hl_str args;            /* An object's JSON text, or empty. */
    bool is_empty;
    HL_VEC(hl_event_extra) extras; /* All other fields. */

    hl_event_head own_head;
    /* Most tracers write the head before the time, so the text up to "ts" recurs to the letter.
     * Such heads are remembered by that text's digest, with a copy of their strings. */
    hl_map memo_ids;
    HL_VEC(hl_event_head) memos;
    hl_arena memo_texts;
    int patience; /* Falls while memos do not help; at its floor, they are seldom tried. */
} hl_event_fields;

/* Takes an event's object, replacing the last. Fails as the tokenizer does. */
bool hl_event_parse(hl_json *json, hl_event_fields *out);
/* The same for one that failed there, since its name holds bare quotes; see unescaped.h. */
bool hl_event_parse_unescaped(hl_json *json, hl_event_fields *out);
void hl_event_fields_free(hl_event_fields *fields);

/* The JSON text of another field; empty if it is missing. */
hl_str hl_event_extra_value(const hl_event_fields *fields, hl_str key);

/* Takes a key, and says whether it is one that most events have. */
bool hl_event_take_known_key(hl_json *json);

/* Whether an event likely starts at this '{': it follows "}," and has an event's first key.
 * `text` is what may be looked at. */
bool hl_event_likely_starts(hl_str text, size_t at);

#endif
