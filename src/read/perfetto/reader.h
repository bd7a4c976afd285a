/* reader.h: the state that the parts of the Perfetto reader share.
 *
 * Packets are read in file order, since each can depend on those before it. A track may be
 * described after its events, so events wait on `pf_track`s and reach the model's tracks at the
 * end; until then, the `track` of a mark or flow point is the index of a pf_track. */
#ifndef HL_PERFETTO_READER_H
#define HL_PERFETTO_READER_H

#include "base/number.h"
#include "io/perfetto_tags.h"
#include "model/trace_build.h"
#include "read/damage.h"
#include "read/json_args.h"
#include "read/read.h"

/* One writer's run of packets, with what it has defined. */
typedef struct {
    uint32_t id;
    uint32_t generation; /* Differs between sequences, and changes at each clear. */
    bool has_state;      /* It has been cleared, and has lost no packet since. */
    uint32_t clock;      /* By default; 0 for the trace's. */
    hl_buf defaults;     /* A TrackEventDefaults. */
    uint64_t track;      /* From those. */
    int64_t shift;
    /* From a ThreadDescriptor, for events from before tracks and clocks. */
    uint32_t thread;
    hl_fixed thread_time;
} pf_sequence;

typedef struct {
    int64_t from, offset;
} pf_clock_link;

typedef struct {
    uint32_t base; /* Of a sequence's own clock: the global one that `offset` leads to. */
    bool incremental;
    uint32_t unit;
    hl_fixed now, offset;
    HL_VEC(pf_clock_link) links; /* Of a global clock: to the trace's, in order of time. */
} pf_clock;

typedef enum { PF_PLAIN, PF_PROCESS, PF_THREAD, PF_COUNTER, PF_OVERFLOW, PF_ASYNC } pf_track_kind;

typedef struct {
    pf_track_kind kind;
    uint64_t uuid;
    uint32_t parent; /* Or HL_NONE. */
    uint32_t name;
    int64_t pid, tid;
    bool paired;
    hl_identity id; /* Of the process or thread itself. */
    /* Begins, ends and whole spans. An end's `parent` is its first link, `end_args` their count. */
    HL_VEC(hl_span) events;
    uint32_t model; /* HL_NONE until the end. */

    uint32_t key; /* The rest is for counters. */
    bool incremental, per_thread;
    int64_t unit, int_sum;
    double real_sum;
    uint32_t generation; /* That the sums belong to. */
} pf_track;

/* A flow point. One whose phase is 0 gets it from its place among the others with its id. */
typedef struct {
    hl_flow_point point;
    int64_t event_time; /* Links are sorted by this. For one from a note, only its order. */
    bool terminates;
} pf_link;

typedef struct {
    hl_proto entries, keys;
    uint32_t tag;
} pf_nesting;

typedef struct {
    hl_trace *trace;
    unsigned needs;
    uint64_t offset; /* Of the packet being read, or of the compressed one that holds it. */
    hl_damage malformed, orphaned;
    uint64_t events, other_packets, typed_args, gaps;
    hl_damage broken; /* Where packets can no longer be told apart. */
    hl_buf unpacked;

    HL_VEC(pf_sequence) sequences;
    hl_map sequence_ids, interned;
    uint32_t generations;
    HL_VEC(pf_clock) clocks;
    hl_map clock_ids;
    uint32_t trace_clock;
    uint32_t clock_in_use; /* The trace's, or the first with no link to it; 0 before any event. */
    bool mixed_clocks;

    HL_VEC(pf_track) tracks;
    hl_map track_ids, process_tracks, roles;
    HL_VEC(pf_link) links;
    HL_VEC(hl_async_event) async;
    size_t first_mark;
    bool from_chrome;

    hl_buf args, note, text;
    hl_json_scratch scratch;
    HL_VEC(pf_nesting) nesting;
    hl_mark counter; /* A mark that further series may join, if its phase is set. */
    hl_buf counter_args;
} pf_reader;

/* Counts the packet being read as one that depends on something that the file lacks. */
static inline void pf_orphan(pf_reader *reader, const char *lacking)
{
    hl_damage_add(&reader->orphaned, reader->offset, hl_str_of(lacking));
}

static inline bool pf_is_time(hl_fixed ns)
{
    return ns >= -HL_TIME_LIMIT && ns <= HL_TIME_LIMIT;
}

/* sequences.c. A sequence is valid until the next is looked up. */
pf_sequence *pf_sequence_of(pf_reader *reader, uint32_t id);
void pf_clear_state(pf_reader *reader, pf_sequence *sequence);
void pf_read_defaults(pf_sequence *sequence, hl_str message);
void pf_read_interned(pf_reader *reader, const pf_sequence *sequence, hl_str message);
/* A string of the trace, or HL_NONE. `table` is a tag of InternedData. */
uint32_t pf_interned(const pf_reader *reader, const pf_sequence *sequence, uint32_t table,
                     uint64_t id);
void pf_read_clocks(pf_reader *reader, const pf_sequence *sequence, hl_str message);
/* Turns a reading of a sequence's own clock, which this may advance, into one of a global clock.
 * Leaves others as they are. False if the clock was never defined. */
bool pf_leave_own_clock(pf_reader *reader, const pf_sequence *sequence, uint32_t *clock,
                        hl_fixed *time);
/* From a global clock, or with 0 from the trace's own, to the trace's. */
hl_fixed pf_trace_time(pf_reader *reader, uint32_t clock, hl_fixed time);

/* annotations.c. Appends a DebugAnnotation to `reader->args`. False if it was not all sound. */
bool pf_put_annotation(pf_reader *reader, const pf_sequence *sequence, hl_str message);
/* The members of a note, valid until the next; none if `text` is no note. */
hl_args pf_read_note(pf_reader *reader, hl_str text);
/* Appends the entries of a list, without its end mark. */
void pf_copy_args(hl_buf *out, hl_args args);
/* Closes and stores the list in `list`, and empties that. */
uint32_t pf_store_args(pf_reader *reader, hl_buf *list);

/* tracks.c. These two find or make a track. */
uint32_t pf_track_of(pf_reader *reader, uint64_t uuid);
uint32_t pf_thread_of(pf_reader *reader, int64_t pid, int64_t tid);
bool pf_read_track(pf_reader *reader, pf_sequence *sequence, hl_str message);
/* The descriptors that stand alone in old files. */
void pf_read_thread(pf_reader *reader, pf_sequence *sequence, hl_str message);
void pf_read_process(pf_reader *reader, hl_str message);

/* A TrackEvent, with what its packet says. */
typedef struct {
    hl_str message, legacy;
    pf_sequence *sequence;
    uint32_t clock;
    hl_fixed reading;
    bool has_time, has_annotations, has_flows, has_extra_counters;
    int64_t time;
    uint64_t type;
    uint32_t track, name, category;
    hl_proto_field value; /* A counter's. */
    hl_args note;
} pf_event;

/* events.c. The caller sets `message`, `sequence` and the time. False if it is malformed. */
bool pf_read_event(pf_reader *reader, pf_event *event);

/* counters.c. */
void pf_add_counter(pf_reader *reader, const pf_event *event);
void pf_add_extra_counters(pf_reader *reader, const pf_event *event);
void pf_flush_counter(pf_reader *reader);

/* flows.c. Adds a copy of `link` for each flow id of a TrackEvent. */
void pf_add_flow_ids(pf_reader *reader, hl_str event, pf_link link);
/* False if the event's note has none, and so its own ids count. */
bool pf_add_noted_flows(pf_reader *reader, const pf_event *event);
void pf_finish_flows(pf_reader *reader);

/* finish.c. Moves all that is waiting into the trace. */
void pf_finish(pf_reader *reader);
uint32_t pf_model_track(pf_reader *reader, uint32_t index);

#endif
