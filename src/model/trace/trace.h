/* trace.h: the trace model: tracks of spans, with marks, flows and arguments.
 *
 * Times are nanoseconds on the capture's own clock, within HL_TIME_LIMIT of 0. Text fields are ids
 * in `strings`, where 0 means "not stated". build.h is how readers fill a trace. */
#ifndef HL_TRACE_H
#define HL_TRACE_H

#include "base/base.h"
#include "model/ids.h"
#include "model/trace/args.h"

/* Readers refuse times and durations beyond this, so that no end or difference can overflow. */
#define HL_TIME_LIMIT (INT64_MAX / 4)

enum {
    HL_SPAN_PAIRED = 1 << 0,      /* It came as a begin and an end, and is written so. */
    HL_SPAN_UNFINISHED = 1 << 1,  /* It never ended; its duration is 0. */
    HL_SPAN_INCOMPLETE = 1 << 2,  /* Its true end was lost; its duration is a guess. */
    HL_SPAN_OVERLAPPING = 1 << 3, /* It crosses another span, so it has no parent or children. */
    HL_SPAN_KERNEL = 1 << 4,      /* A GPU program, named by a symbol. */
    HL_SPAN_COPY = 1 << 5,        /* A GPU copy or fill. Its argument `bytes` is its size. */
    HL_SPAN_PASS = 1 << 6,        /* Other work on a GPU queue. */
    HL_SPAN_WAIT = 1 << 7,        /* A CPU call that blocks until the GPU has done. */
    HL_SPAN_END_EVENT = 1 << 8,   /* Only until the trace is finished: an end, not yet paired. */
    HL_SPAN_TALLY = 1 << 9,       /* It adds up other spans, so it has no self time. */
    HL_SPAN_COPY_CALL = 1 << 10,  /* A CPU call that starts the copy with the same `correlation`. */
    HL_SPAN_LAUNCH = 1 << 11,     /* The same for a kernel, a fill or a graph. */
    /* A second record of another span, such as an annotation that a profiler repeats over the
     * kernels that it launched. With HL_SPAN_WAIT it repeats a wait, and holds no spans. */
    HL_SPAN_MIRROR = 1 << 12,
    HL_SPAN_ON_GPU = 1 << 13,      /* It is no GPU work, but only a GPU's track has its like. */
    HL_SPAN_WRAPPER = 1 << 14,     /* The profiler's own span around all that it recorded. */
    HL_SPAN_ANNOTATION = 1 << 15,  /* A range that the program's author put in and named. */
    HL_SPAN_STEP = 1 << 16,        /* One turn of a loop, going by its name. */
    HL_SPAN_STATED_STEP = 1 << 17, /* The same, by the profiler's own word. */
    HL_SPAN_REQUEST = 1 << 18,     /* One of many jobs that can run side by side. */
    HL_SPAN_NUMBERED = 1 << 19,    /* Its name ends in a serial number, as "step 12" does. */
    /* A part of the input being worked on, such as an included file. A span that crosses its start
     * or end, because a parser looked ahead, is cut there. */
    HL_SPAN_SECTION = 1 << 20,
    HL_SPAN_ITERATION = 1 << 21,  /* An iteration of its track's `iterations` kind. */
    HL_SPAN_COLLECTIVE = 1 << 22, /* A rank's part in an exchange between the ranks of a job. */
    HL_SPAN_GC = 1 << 23,         /* A garbage collection, going by its name. */
    HL_SPAN_PAUSE = 1 << 24,      /* A collector's pause. The next three bits are its kind. */
    HL_SPAN_PACKET = 1 << 28,     /* A piece of a collector's work. */
    HL_SPAN_SERVICE = 1 << 29,    /* Part of a distributed request: wall time, at work or not. */
    HL_SPAN_ENDS_ANY = 1 << 30,   /* Of an end: it closes the innermost begin, whatever its name. */

    HL_SPAN_UNTIMED = HL_SPAN_UNFINISHED | HL_SPAN_INCOMPLETE,
    /* These are no call of the program's. */
    HL_SPAN_NO_CALL = HL_SPAN_MIRROR | HL_SPAN_WRAPPER,
    /* Left out of every count and sum. */
    HL_SPAN_UNCOUNTED = HL_SPAN_UNTIMED | HL_SPAN_NO_CALL,
    HL_SPAN_GPU_WORK = HL_SPAN_KERNEL | HL_SPAN_COPY | HL_SPAN_PASS,
};

/* One more flag, which an enum cannot hold: a call that an interpreter's tracer recorded. Spans of
 * other kinds can begin and end inside such calls, as in Python's __enter__ and __exit__. That is
 * no fault, and it is the call that becomes HL_SPAN_OVERLAPPING. */
#define HL_SPAN_TRACED_CALL (UINT32_C(1) << 31)

typedef struct {
    int64_t start, duration;
    uint32_t name, category;
    uint32_t args, end_args; /* For hl_trace_args. The end's win over the begin's. */
    uint32_t parent;         /* An earlier index on the same track, or HL_NONE. */
    uint32_t flags;
} hl_span;

static inline int64_t hl_span_end(const hl_span *span)
{
    return span->start + span->duration;
}

typedef enum {
    HL_PAUSE_NURSERY,
    HL_PAUSE_FULL_HEAP,
    HL_PAUSE_INITIAL_MARK,
    HL_PAUSE_FINAL_MARK,
    HL_PAUSE_UNSTATED,
    HL_PAUSE_KINDS,
} hl_pause_kind;

static inline uint32_t hl_pause_flags(hl_pause_kind kind)
{
    return HL_SPAN_PAUSE * (1 + 2 * (uint32_t)kind);
}

static inline hl_pause_kind hl_pause_kind_of(const hl_span *pause)
{
    return pause->flags / (2 * HL_SPAN_PAUSE) % 8;
}

/* Whether it is of a kind that overlaps its like freely, and never holds other spans. */
static inline bool hl_span_is_leaf(const hl_span *span)
{
    return (span->flags & HL_SPAN_GPU_WORK) ||
           ((span->flags & HL_SPAN_MIRROR) && (span->flags & HL_SPAN_WAIT));
}

/* Whether it is among the finished spans that the window holds. */
static inline bool hl_span_is_in(const hl_span *span, const hl_window *window)
{
    return !(span->flags & HL_SPAN_UNTIMED) &&
           hl_window_meets(window, span->start, hl_span_end(span));
}

/* Whether it also belongs in counts of calls and sums of time. */
static inline bool hl_span_counts(const hl_span *span, const hl_window *window)
{
    return !(span->flags & HL_SPAN_NO_CALL) && hl_span_is_in(span, window);
}

/* A process or thread is known by a number or, in some JSON, by a text. An empty text is not the
 * same as none, so it is kept as this. */
#define HL_EMPTY_IDENTITY HL_S(" ")

/* Pids that hotlap makes up start above this: beyond any real pid, and within 32 bits. */
#define HL_MADE_UP_PIDS 1000000000

typedef struct {
    int64_t number; /* HL_NO_ID if it is a text, or not stated. */
    uint32_t text;
} hl_identity;

typedef struct {
    hl_identity pid;
    uint32_t name;
    uint32_t input;
    uint32_t rank; /* In a distributed job, or HL_NONE. */
    /* Every input has the same ids for its flows and async spans, so writers XOR them with this.
     * It is 0 for the first input, and small enough to leave an id exact as a double. */
    uint64_t id_salt;
    int64_t moved; /* By hl_trace_shift_processes. */
} hl_process;

typedef enum {
    HL_TRACK_THREAD,
    HL_TRACK_GPU,   /* A thread's track that turns out to be a GPU's queue. */
    HL_TRACK_ASYNC, /* The async spans that a thread began. They overlap, and have no parents. */
} hl_track_kind;

typedef struct {
    hl_track_kind kind;
    uint32_t process;
    hl_identity tid;
    uint32_t name;
    /* In a finished trace, by start, and each parent before its children. */
    HL_VEC(hl_span) spans;
    const struct hl_iteration_kind *iterations; /* That the capture states on it, or null. */
    bool has_pauses;    /* Of a collector, whose workers are the other tracks of its process. */
    bool is_background; /* Its process ended without waiting for it. */
    bool has_overlaps;  /* False if no span is HL_SPAN_OVERLAPPING. */
} hl_track;

/* An event with no length. `phase` is its Trace Event letter: 'i', 'I', 'R' and 'n' are instants,
 * 'C' holds a value for each of some counters, and others are only carried through `convert`. */
typedef struct {
    int64_t time;
    uint32_t track, name, category, args;
    char phase;
    bool starts_iteration; /* Of its track's `iterations` kind. */
} hl_mark;

static inline bool hl_mark_is_instant(const hl_mark *mark)
{
    return mark->phase == 'i' || mark->phase == 'I' || mark->phase == 'R' || mark->phase == 'n';
}

typedef enum {
    HL_BIND_ENCLOSING, /* The innermost span that is open at `time`. */
    HL_BIND_NEXT,      /* The next span to start. */
    HL_BIND_EXACT,     /* The span that starts at `time` and is called `span_name`. */
    /* Only until the input is closed, which makes it HL_BIND_ENCLOSING: the span around `time`
     * whose `args` are the point's `span`, even if it has a child there. */
    HL_BIND_BY_ARGS,
    /* The same, for the span whose hl_span_place is the point's `span`. */
    HL_BIND_BY_PLACE,
} hl_binding;

/* A start ('s'), step ('t') or finish ('f') of the flow `id`, as it was read. */
typedef struct {
    int64_t time;
    uint64_t id;
    uint32_t track, name, category, args;
    uint32_t span_name;
    uint32_t span; /* In a finished trace, its index on the track, or HL_NONE. */
    hl_binding binding;
    char phase;
    bool implied; /* By its span's own fields, so that it is no event of its own in JSON. */
} hl_flow_point;

/* Tells apart the nested spans around one time. One that ends then can have a neighbour that starts
 * at the same depth. */
static inline uint32_t hl_span_place(uint32_t depth, bool ends_then)
{
    return 2 * depth + ends_then;
}

/* `packed` is a binding that a file can state, or HL_BIND_BY_PLACE plus the place. */
static inline void hl_unpack_binding(hl_flow_point *point, uint32_t packed)
{
    point->binding = (hl_binding)HL_MIN(packed, HL_BIND_BY_PLACE);
    point->span = packed - point->binding;
}

/* An arrow between two points that both have a span, such as from a launch to its kernel. */
typedef struct {
    uint32_t from, to;
} hl_flow;

typedef enum {
    HL_FACT_PLAIN,
    HL_FACT_CLOCK_BASE, /* It repeats the trace's `clock_base`. */
    HL_FACT_JOB,        /* An object that describes a job. Its `rank` is true of one file alone. */
    HL_FACT_RECORDING,  /* It holds events of its own, which hotlap only carries along. */
} hl_fact_role;

/* What tells one series of collectives from another. The last two may be empty. */
typedef struct {
    hl_str operation; /* As in "all_reduce" or "AllReduce". */
    hl_str group, members;
} hl_collective_identity;

/* What a span's name says about who waits for whom, beyond its flags. */
typedef enum {
    HL_MEANS_NOTHING,
    HL_MEANS_DEVICE_WAIT,     /* A call that waits for all of a GPU's streams. */
    HL_MEANS_STREAM_WAIT,     /* A call that makes one stream wait for another. */
    HL_MEANS_PAGEABLE_COPY,   /* A copy that blocks its caller, even one that asked not to be. */
    HL_MEANS_COMMUNICATION,   /* An exchange with other ranks, whether or not they are known. */
    HL_MEANS_COLLECTIVE_CALL, /* It asks a thread or a stream for such an exchange. */
    HL_MEANS_DELEGATED,       /* A span or thread that works for another, which waits. */
    HL_MEANS_DATA_LOADING,
    HL_MEANS_BLOCKED, /* A thread waits for something other than a GPU. */
} hl_meaning;

/* The work on `stream` whose correlation is below `before`. Either is -1 if it is not stated. */
typedef struct {
    int64_t stream, before;
    bool by_stream; /* It is the record's own stream that waits, and no thread. */
} hl_awaited;

typedef struct hl_trace hl_trace;

/* What only a reader can tell from the names in a trace. */
typedef struct {
    hl_fact_role (*role_of_fact)(hl_str key);
    /* `name` is that of the HL_SPAN_COLLECTIVE span, without any parameters. */
    hl_collective_identity (*identify_collective)(const hl_trace *trace, const hl_span *span,
                                                  hl_str name);
    hl_meaning (*meaning_of)(hl_str name);
    bool (*is_operator)(hl_str category); /* Of a framework, such as a matrix product. */
    hl_awaited (*identify_awaited)(const hl_trace *trace, const hl_span *mirror_of_wait);
    const char *step_name;      /* Of HL_SPAN_STATED_STEP spans. */
    const char *no_collectives; /* Why a job's traces may have none, and the cure. */
    const char *on_device;      /* In the name of a copy that stays on its GPU. */
} hl_dialect;

struct hl_trace {
    hl_strings strings;
    hl_buf arg_bytes;
    hl_ids inputs; /* The files' names. */
    HL_VEC(hl_process) processes;
    HL_VEC(hl_track) tracks;
    /* These three are empty unless the read request asked for them. */
    HL_VEC(hl_mark) marks;
    HL_VEC(hl_flow_point) flow_points;
    HL_VEC(hl_flow) flows;
    uint32_t facts; /* Arguments that describe the first file as a whole. */
    const hl_dialect *dialect;
    uint64_t world_size; /* The ranks in the first file's job, or 0 if it does not say. */

    int64_t start, end;   /* Of all events. */
    int64_t origin;       /* Where --time counts from: `start`, unless the format says. */
    int64_t clock_base;   /* Time 0 in nanoseconds since 1970, or 0 if the file does not say. */
    bool synthetic_clock; /* The file had no common clock, so gaps between frames mean nothing. */
    bool is_polled;  /* Its frames are those that a timer caught, and most others are missing. */
    bool is_sampled; /* Its spans are calls that were inferred from a profile's samples. */
    bool borrows_strings, borrows_args; /* From the trace that it is a copy of. */
    struct hl_trace_scaffold *scaffold; /* While an input is being read. */
};

void hl_trace_free(hl_trace *trace);

/* A copy of a finished trace whose events may be changed. It borrows the strings and arguments, so
 * the original must outlive it, and no string may be added. */
hl_trace *hl_trace_copy(const hl_trace *trace);

static inline hl_str hl_trace_text(const hl_trace *trace, uint32_t id)
{
    return hl_strings_get(&trace->strings, id);
}

static inline hl_args hl_trace_args(const hl_trace *trace, uint32_t id)
{
    return (hl_args){id ? trace->arg_bytes.ptr + 4 * (size_t)(id - 1) : NULL, &trace->strings};
}

static inline const hl_process *hl_track_process(const hl_trace *trace, size_t track)
{
    return &trace->processes.at[trace->tracks.at[track].process];
}

/* A nameless span is "[No name]", as in Perfetto. */
static inline hl_str hl_span_name(const hl_trace *trace, const hl_span *span)
{
    return span->name ? hl_trace_text(trace, span->name) : HL_S("[No name]");
}

/* Follows the name of a mirror in results, so that it is not taken for the span that it repeats. */
#define HL_MIRROR_SUFFIX HL_S(" [GPU]")

/* One string has a different meaning, and spelling, as each of these. */
typedef enum { HL_USE_PLAIN, HL_USE_KERNEL, HL_USE_MIRROR, HL_NAME_USES } hl_name_use;

/* Equal for spans that have the same name in results; below HL_NAME_USES times the strings. */
static inline size_t hl_span_name_slot(const hl_span *span)
{
    hl_name_use use = span->flags & HL_SPAN_KERNEL   ? HL_USE_KERNEL
                      : span->flags & HL_SPAN_MIRROR ? HL_USE_MIRROR
                                                     : HL_USE_PLAIN;
    return HL_NAME_USES * (size_t)span->name + use;
}

/* The place of the point's span if its binding alone would find another, so that a writer has to
 * state it; otherwise HL_NONE. */
uint32_t hl_flow_point_place(const hl_trace *trace, const hl_flow_point *point);

bool hl_span_find_arg(const hl_trace *trace, const hl_span *span, hl_str path, hl_arg *out);
/* The number that ties a GPU's work to the call that launched it. */
bool hl_span_correlation(const hl_trace *trace, const hl_span *span, uint64_t *out);

/* Goes through a span's arguments with the begin's and the end's merged.
 *     for (hl_span_args at = hl_span_args_of(trace, span); hl_span_args_next(&at, &arg);) */
typedef struct {
    hl_args begin, end, all_of_end;
} hl_span_args;

hl_span_args hl_span_args_of(const hl_trace *trace, const hl_span *span);
bool hl_span_args_next(hl_span_args *at, hl_arg *out);

/* Appends the name of the counter that the argument `key` of a 'C' mark belongs to, as Perfetto
 * forms it: "NAME KEY", "NAME id: ID KEY", or for an empty key just "NAME". */
void hl_counter_name(const hl_trace *trace, const hl_mark *mark, hl_str key, hl_buf *out);

/* Append what people call them: the name, or else "thread 12" or "process 7". A track's label can
 * be the same in several processes. */
void hl_track_label(const hl_trace *trace, const hl_track *track, hl_buf *out);
void hl_process_label(const hl_trace *trace, const hl_process *process, hl_buf *out);

/* For each process, its pid, or a fresh one where an earlier input has the same. The caller frees
 * them. */
hl_identity *hl_trace_distinct_pids(const hl_trace *trace);

/* Sets the self time of each of the track's spans: its duration less what its children cover, and
 * 0 for an uncounted one. Time in which a thread's spans cross goes to the one that started last
 * (segments.h). With a window, only the part of each inside it counts. */
void hl_track_self_times(const hl_track *track, const hl_window *window, int64_t *self);

#endif
