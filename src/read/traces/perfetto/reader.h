/* reader.h: the state that the parts of the Perfetto reader share.
 *
 * Packets are decoded on all cores, and used in file order, since each can depend on those before
 * it. A track may be described after its events, so events wait on `pf_track`s and reach the
 * model's tracks at the end; until then, the `track` of a mark or flow point is the index of a
 * pf_track. If the command has a sieve, the events wait in a store instead, by the same indexes. */
#ifndef HL_PERFETTO_READER_H
#define HL_PERFETTO_READER_H

#include "base/number.h"
#include "io/perfetto_tags.h"
#include "model/trace/build.h"
#include "read/damage.h"
#include "read/read.h"
#include "read/traces/json_args.h"
#include "read/traces/packed/store.h"
#include "read/traces/perfetto/decode.h"
#include "read/traces/perfetto/system.h"
#include "read/traces/trace_buffers.h"

/* One writer's run of packets, with what it has defined. */
typedef struct {
    uint32_t id;
    uint32_t machine; /* 0 for the one that the file starts with. */
    bool has_packets;
    uint32_t generation; /* Differs between sequences, and changes at each clear. */
    bool has_state;      /* It has been cleared, and has lost no packet since. */
    uint32_t clock;      /* By default; 0 for the trace's. */
    hl_buf defaults;     /* A TrackEventDefaults. */
    uint64_t track;      /* From those. */
    int64_t shift;
    /* From its last ThreadDescriptor, for events that name no track or have no time of their own.
     */
    uint32_t thread;
    hl_fixed thread_time;
    uint64_t last_uuid; /* Of its last event's track, if not 0. */
    uint32_t last_track;
    /* In `kept`: what its PerfSamples count, its PerfSampleDefaults and its StackSampleDefaults. */
    uint32_t perf_counter, perf_defaults, sample_defaults;
} pf_sequence;

/* What two clocks read at one time, in nanoseconds. */
typedef struct {
    hl_fixed from, to;
} pf_clock_moment;

typedef struct {
    uint32_t to;
    HL_VEC(pf_clock_moment) moments; /* In order of time. */
} pf_clock_link;

typedef struct {
    hl_fixed now; /* Its last snapshot's reading or, if it is incremental, its last packet's. */
    uint32_t id, unit;
    bool incremental;
    uint32_t current;  /* The clock that this one's id stands for now. */
    uint32_t distance; /* In links from the trace's clock; HL_NONE if there is no path. */
    uint32_t route;    /* The first link of that path. */
    hl_ids links;
} pf_clock;

typedef struct {
    HL_VEC(pf_clock) all;
    HL_VEC(pf_clock_link) links;
    hl_map ids, link_ids;
    uint32_t of_trace;
    uint32_t in_use; /* That the last event's time is on; HL_NONE before any. */
    bool is_stated, are_mixed;
} pf_clocks;

enum { PF_MONOTONIC_CLOCK = 3 };

/* The kinds that no field of a packet stands for. unread.c has the others. */
enum {
    PF_UNREAD_OTHER,
    PF_UNREAD_STATES,
    PF_UNREAD_EVENT_STACKS,
    PF_UNREAD_V8,
    PF_UNREAD_OPEN_FRAMES,
    PF_UNREAD_KINDS = 15
};

typedef struct {
    uint64_t packets[PF_UNREAD_KINDS];
    uint64_t gaps;           /* In the sequences. */
    hl_buffer_losses stated; /* By the recorder's statistics. */
    bool flush_failed;
} pf_unread;

typedef enum { PF_PLAIN, PF_PROCESS, PF_THREAD, PF_COUNTER, PF_OVERFLOW, PF_ASYNC } pf_track_kind;

typedef struct {
    pf_track_kind kind;
    uint64_t uuid;
    uint32_t parent; /* Or HL_NONE. */
    uint32_t name;
    int64_t pid, tid;
    uint32_t machine;
    bool paired;
    bool is_described; /* By a TrackDescriptor. */
    hl_identity id;    /* Of the process or thread itself. */
    /* Begins, ends and whole spans. An end's `parent` is its first link, `end_args` their count. */
    hl_span_list events;
    bool has_events;   /* There, or in the store. */
    bool is_irregular; /* Its events need more than the model's own pairing. */
    uint32_t model;    /* HL_NONE until the end. */

    uint32_t key; /* The rest is for counters. */
    bool incremental, per_thread;
    bool needs_own_name; /* It has values, and nothing but its name to tell it from others. */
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

/* What an end in the store has no room for. */
typedef struct {
    uint32_t track, place; /* Of the end, among its track's events. */
    uint32_t first, count; /* Of its links. */
} pf_end_links;

/* A name and a category. */
typedef struct {
    uint32_t name, category, role;
    bool is_summarised;
    uint32_t
        stored[2]; /* Its ids in the store, for a begin and for an end; HL_NONE until needed. */
} pf_label;

typedef struct {
    hl_proto entries, keys;
    uint32_t tag;
} pf_nesting;

typedef struct {
    hl_trace *trace;
    unsigned needs;
    uint64_t offset; /* Of the packet being read, or of the compressed one that holds it. */
    hl_damage malformed, orphaned;
    uint64_t bytes, packets, events, typed_args;
    pf_unread unread;
    hl_damage broken; /* Where packets can no longer be told apart. */

    HL_VEC(pf_sequence) sequences;
    hl_map sequence_ids, interned;
    uint32_t last_sequence; /* Packets come in runs of one sequence, and mostly of one track. */
    uint32_t generations;
    uint32_t machine;      /* Of the packet being read, as in pf_sequence. */
    uint32_t home_machine; /* Machines are numbered by their ids XOR this. */
    pf_clocks clocks;
    /* From the first event whose clock no snapshot has yet related to the trace's, packets wait
     * here for the end of the file, each after its offset and its length. */
    hl_buf postponed;

    HL_VEC(pf_track) tracks;
    hl_map track_ids, process_tracks;
    HL_VEC(pf_label) labels;
    hl_map label_ids, interned_labels; /* By strings of the trace, and by a sequence's own ids. */
    hl_span_store *store;              /* Or null. */
    HL_VEC(pf_link) links;
    HL_VEC(pf_end_links) end_links;
    HL_VEC(hl_async_event) async;
    size_t first_mark;
    bool from_chrome;
    pf_system system;

    hl_buf args, note, text;
    hl_json_scratch scratch;
    HL_VEC(pf_nesting) nesting;
    hl_mark counter; /* A mark that further series may join, if its phase is set. */
    hl_buf counter_args;
    uint64_t v8_event_count;
    hl_buf v8_events; /* As Trace Event JSON, with HL_NEED_V8_EVENTS. */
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

/* clocks.c. A clock is an index of `all`. */
void pf_clocks_init(pf_clocks *clocks);
void pf_clocks_free(pf_clocks *clocks);
/* A ClockSnapshot. One that is read `ahead` of postponed events is read again after them. */
void pf_read_clocks(pf_clocks *clocks, const pf_sequence *sequence, hl_str message, bool ahead);
void pf_read_remote_clocks(pf_clocks *clocks, const pf_sequence *sequence, hl_str message);
/* The clock that an id means, where 0 is the default. HL_NONE for an undefined one of its own. */
uint32_t pf_clock_named(pf_clocks *clocks, const pf_sequence *sequence, uint32_t id);
/* A timestamp in nanoseconds of its clock, which this may advance. False if it is out of range. */
bool pf_read_time(pf_clocks *clocks, uint32_t index, uint64_t written, hl_fixed *ns);
/* Converts to the trace's clock, or as near to it as the snapshots lead. */
hl_fixed pf_trace_time(pf_clocks *clocks, uint32_t index, hl_fixed ns);
/* How far CLOCK_MONOTONIC, which V8 uses, is ahead of the trace's clock. */
hl_fixed pf_monotonic_lead(pf_clocks *clocks, hl_fixed near_ns);

/* unread.c. Takes a message in a packet that no other part reads. */
void pf_note_other_field(pf_unread *unread, const hl_proto_field *field);
/* Appends as in "3 packets of stack samples". False if all was read. */
bool pf_list_unread(const pf_unread *unread, hl_buf *out);
void pf_report_unread(const pf_unread *unread, const char *file, const hl_observer *observer);

/* annotations.c. Appends a DebugAnnotation to `reader->args`. False if it was not all sound. */
bool pf_put_annotation(pf_reader *reader, const pf_sequence *sequence, hl_str message);
/* The members of a note, valid until the next; none if `text` is no note. */
hl_args pf_read_note(pf_reader *reader, hl_str text);
/* Appends the entries of a list, without its end mark. */
void pf_copy_args(hl_buf *out, hl_args args);
/* The same, as the entry HL_ARG_FIELDS. */
void pf_put_fields(hl_buf *out, hl_args fields);
/* Appends a text such as "0x1f" to `reader->args`. */
void pf_put_hex(pf_reader *reader, hl_key key, uint64_t value);

/* tracks.c. These three find or make a track. */
uint32_t pf_track_of(pf_reader *reader, uint64_t uuid);
uint32_t pf_thread_of(pf_reader *reader, int64_t pid, int64_t tid);
uint32_t pf_process_of(pf_reader *reader, int64_t pid);
/* The track that describes a thread's process, or HL_NONE. */
uint32_t pf_process_track_of(const pf_reader *reader, const pf_track *thread);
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
    pf_label *label;      /* Of those two, or null until it is needed. */
    hl_proto_field value; /* A counter's. */
    hl_args note;
} pf_event;

/* events.c. The caller sets `message`, `sequence` and the time. False if it is malformed. */
bool pf_read_event(pf_reader *reader, pf_event *event);
/* The same for one whose fields have been decoded. */
bool pf_read_plain_event(pf_reader *reader, pf_event *event, const pf_decoded *fields);

/* spans.c. A label is valid until the next is looked up. */
pf_label *pf_label_of(pf_reader *reader, uint32_t name, uint32_t category);
/* Adds a begin, an end or a whole span to the event's track, with the list in `reader->args`. */
void pf_add_span(pf_reader *reader, const pf_event *event, uint32_t flags, int64_t duration);
/* Gives the end that was added last the links from `first` on. */
void pf_link_end(pf_reader *reader, uint32_t track, size_t first);
/* For tracks that have their `model`. Those that the model can pair stay in the store, under its
 * indexes, and the others get their `events`. */
bool pf_sort_out_store(pf_reader *reader, hl_error *err);

/* legacy_data.c. The first takes an 'M' event, and says whether it named a thread or process. */
bool pf_take_name(pf_reader *reader, const pf_event *event);
void pf_add_v8_event(pf_reader *reader, const pf_event *event, uint64_t id);

/* counters.c. */
void pf_add_counter(pf_reader *reader, const pf_event *event);
void pf_add_extra_counters(pf_reader *reader, const pf_event *event);
void pf_flush_counter(pf_reader *reader);

/* flows.c. Adds a copy of `link` for each flow id of a TrackEvent. */
void pf_add_flow_ids(pf_reader *reader, hl_str event, pf_link link);
/* False if the event's note has none, and so its own ids count. */
bool pf_add_noted_flows(pf_reader *reader, const pf_event *event);
void pf_finish_flows(pf_reader *reader);

/* identity.c, for finish.c. The first is the identity of a track's process on another machine. */
hl_identity pf_remote_process(pf_reader *reader, const pf_track *track);
void pf_separate_owners(pf_reader *reader);
void pf_separate_counters(pf_reader *reader);

/* kernel.c. The first is false if the bundle is not all sound. */
bool pf_read_ftrace(pf_system *system, hl_str bundle);
void pf_read_process_tree(hl_ftrace *ftrace, hl_str tree);
/* On the trace's clock. False if it has no time, or one out of range. */
bool pf_stamp_time(pf_reader *reader, pf_stamp stamp, int64_t *out);
/* It comes after pf_finish, as pf_finish_timeline does. */
void pf_finish_ftrace(pf_reader *reader, hl_capture *capture, const char *file,
                      const hl_observer *observer);

/* frame_timeline.c. The first takes a FrameTimelineEvent, and is false if that is malformed. */
bool pf_read_timeline(pf_system *system, pf_stamp time, hl_str message);
void pf_finish_timeline(pf_reader *reader);

/* samples.c. These take an entry of InternedData, a TracePacketDefaults, and a packet's field of
 * samples or symbols. */
void pf_keep_for_samples(pf_reader *reader, const pf_sequence *sequence,
                         const hl_proto_field *entry);
void pf_read_sample_defaults(pf_reader *reader, pf_sequence *sequence, hl_str message);
void pf_read_samples(pf_reader *reader, pf_sequence *sequence, pf_stamp time,
                     const hl_proto_field *field);
bool pf_make_profile(pf_reader *reader, const char *file, const hl_read_request *request,
                     hl_capture *out, hl_error *err);

/* finish.c. Moves all that is waiting into the trace, except what stays in the store. */
bool pf_finish(pf_reader *reader, size_t threads, hl_error *err);
bool pf_is_async(const pf_reader *reader, const pf_track *track);
uint32_t pf_model_track(pf_reader *reader, uint32_t index);

#endif
