/* batch.h: one thread's events, from their fields to the shared trace.
 *
 * Events are gathered with ids of the batch's own. The trace learns of a name or thread only when
 * an event that has it is committed, so a batch that is thrown away leaves no mark. */
#ifndef HL_TRACE_JSON_BATCH_H
#define HL_TRACE_JSON_BATCH_H

#include "model/trace/trace.h"
#include "read/damage.h"
#include "read/traces/json_args.h"
#include "read/traces/packed/store.h"
#include "read/traces/span_roles.h"
#include "read/traces/trace_json/fields.h"

typedef enum {
    HL_EVENT_SPAN,
    HL_EVENT_ASYNC,
    HL_EVENT_MARK,
    HL_EVENT_FLOW,
    HL_EVENT_SPAN_FLOW, /* The span's own `bind_id`. */
    HL_EVENT_PROCESS_NAME,
    HL_EVENT_THREAD_NAME,
} hl_event_kind;

typedef struct {
    int64_t time;
    int64_t duration; /* For all but a span, the key of its lane or flow. */
    uint32_t thread, label;
    uint32_t args_end; /* In `args`, where the event before's end is its start. */
    uint16_t flags;
    uint8_t kind;
    char phase;
} hl_batch_event;

/* A name and a category. */
typedef struct {
    hl_str name, category;
    uint32_t role;
    hl_summary_args summarised;
    uint32_t name_id, category_id; /* In the trace; HL_NONE until known. */
    uint32_t packed_id;            /* In the store, once those are known. */
} hl_batch_label;

typedef struct {
    int64_t pid, tid;
    hl_str pid_text, tid_text;
    uint32_t track; /* HL_NONE until known. */
} hl_batch_thread;

typedef struct {
    uint64_t events; /* That made sense, kept or not. */
    uint64_t v8_events;
    uint64_t other_samples, memory_dumps; /* Which only `convert` uses. */
    bool overflowed;                      /* By the word of an older Chrome. */
    int64_t start, end;
    hl_damage malformed, unusable, bad_args;
} hl_batch_tally;

typedef struct {
    unsigned needs;
    hl_arena texts;
    hl_map label_ids, thread_ids;
    HL_VEC(hl_batch_label) labels;
    HL_VEC(hl_batch_thread) threads;
    hl_json_scratch scratch;
    hl_event_fields fields; /* Of the event that is being added. */

    HL_VEC(hl_batch_event) events;
    hl_buf args;
    hl_buf v8_events; /* Their text, with HL_NEED_V8_EVENTS. */
    hl_batch_tally tally;
} hl_event_batch;

void hl_event_batch_free(hl_event_batch *batch);

/* Drops what has been added since the last commit. Call it before the first event too. */
void hl_event_batch_reset(hl_event_batch *batch);

/* Adds the event in `fields`. `text` is its own, and `offset` its place in the file. */
void hl_event_batch_add(hl_event_batch *batch, hl_str text, uint64_t offset);

/* The spans go to `store`, unless that is null. */
void hl_event_batch_commit(hl_event_batch *batch, hl_trace *trace, hl_span_store *store,
                           hl_batch_tally *all);

#endif
