/* outline.h: the structure around a file's events, parsed in pieces that may end anywhere. */
#ifndef HL_TRACE_JSON_OUTLINE_H
#define HL_TRACE_JSON_OUTLINE_H

#include "read/traces/trace_json/batch.h"

typedef enum {
    HL_IN_EVENTS, /* The state that a block is guessed to start in. */
    HL_OUTSIDE,
    HL_IN_OBJECT,
    HL_IN_LARGE_VALUE,
} hl_outline_place;

typedef struct {
    hl_outline_place place;
    bool started;
    bool has_object;    /* The events are the member "traceEvents", not the whole file. */
    bool has_samples;   /* A member that holds data, and is not read. */
    bool keeps_all;     /* Set by the caller: keep that too, however large. */
    bool dropped_large; /* Some other member was too large to keep. */
    hl_buf large_key, large_value; /* With `keeps_all`, the member that is being passed over. */
    bool in_system_trace;
    hl_buf system_trace; /* ftrace's text, still escaped. The caller takes lines out of it. */
    hl_json_skipper skipper;
    hl_buf facts; /* The object's other members, as arguments, with no end mark. */
    hl_json_scratch scratch;
} hl_outline;

typedef struct {
    hl_str text;
    uint64_t offset;
    bool last;
    hl_event_batch *batch;
} hl_outline_piece;

/* Takes whole events while they last, and returns how many bytes that was. It needs no state, so
 * any thread may run it. It stops at damage, and at the end of the list. */
size_t hl_outline_take_events(const hl_outline_piece *piece);

/* Takes all that it can, skipping damage, and returns how many bytes that was. The rest must come
 * again at the start of the next piece. */
size_t hl_outline_take(hl_outline *outline, const hl_outline_piece *piece);

#endif
