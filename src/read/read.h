/* read.h: what a reader is asked for: the command's needs, and the user's flags. */
#ifndef HL_READ_H
#define HL_READ_H

#include "io/blocks.h"
#include "model/capture.h"
#include "model/profile/stack_stream.h"
#include "model/trace/sieve.h"

/* From the start of each capture. Includes `from_ns`, and stops short of `to_ns`. */
typedef struct {
    bool given;
    int64_t from_ns, to_ns;
} hl_time_range;

static inline bool hl_time_range_holds(const hl_time_range *range, int64_t ns)
{
    return !range->given || (ns >= range->from_ns && ns < range->to_ns);
}

/* The part of a trace's own clock that the range stands for. */
hl_window hl_time_range_window(const hl_time_range *range, const hl_trace *trace);

/* The models. They are bits, so that they can form a set. */
typedef enum {
    HL_KIND_ANY = 0,
    HL_KIND_PROFILE = 1 << 0,
    HL_KIND_TRACE = 1 << 1,
    HL_KIND_RUNS = 1 << 2,
    HL_KIND_STACKS = HL_KIND_PROFILE | HL_KIND_TRACE, /* Those that have call stacks. */
} hl_kind;

/* The parts of a trace besides its spans. A reader may keep more than it is asked for. */
enum {
    HL_NEED_ARGS = 1 << 0,
    HL_NEED_MARKS = 1 << 1,
    HL_NEED_FLOWS = 1 << 2,
    HL_NEED_SUMMARY = 1 << 3,    /* The few arguments that `show` looks at. */
    HL_NEED_ITERATIONS = 1 << 4, /* What `frames` looks at. */
    HL_NEED_ALL =
        HL_NEED_ARGS | HL_NEED_MARKS | HL_NEED_FLOWS | HL_NEED_SUMMARY | HL_NEED_ITERATIONS,
    /* For viewers, which drop what overlaps on one track: where the format has no tracks of its
     * own, spread such work over several. */
    HL_NEED_LANES = 1 << 5,
    HL_NEED_V8_EVENTS = 1 << 6, /* The trace reader sets this itself, for --kind profile. */
    /* What hotlap does not analyse, but a file of the same format can carry along. */
    HL_NEED_UNREAD = 1 << 7,
    HL_NEED_SAMPLE_TIMES = 1 << 8, /* Of a profile. */
    /* The command lists failed launches itself, so a file with no other, or none at all, is no
       error. */
    HL_NEED_FAILED_RUNS = 1 << 9,
    /* With HL_NEED_SAMPLE_TIMES: also from the formats whose times `diff` estimates no noise from.
     */
    HL_NEED_ACTIVITY = 1 << 12,
    HL_NEED_INSTRUCTIONS = 1 << 13, /* The `offset` of a profile's frames. */
};

/* When addresses get the frames of inlined functions. perf gives them to DWARF stacks only. */
typedef enum { HL_INLINE_AS_PERF, HL_INLINE_ALWAYS, HL_INLINE_NEVER } hl_inlining;

/* What a command needs of its files. All zero takes any model, with no optional part, and forgets
 * nothing. */
typedef struct {
    unsigned models; /* The HL_KIND_ bits that it can use. */
    /* Which of those it takes from a file that has several, unless the user has chosen. By default
     * that is the profile. With HL_KIND_RUNS, --metric is about the runs that come with a trace. */
    unsigned preferred;
    unsigned parts;    /* HL_NEED_ bits. */
    unsigned forgets;  /* HL_FORGET_ bits. */
    bool source_lines; /* Look them up, where a format holds addresses. */
    bool inlined;      /* Give inlined functions their own frames, unless the user has chosen. */
    bool converts;     /* The result stands in for the file, so say what else the file holds. */
    /* Text of no known format is a program's log, whose first record can lie anywhere. Search it
     * for records that give one of `models`. */
    bool searches_logs;
    bool wants_history;  /* The file is a history, or any table of series over time. */
    bool compares;       /* Its totals are set against another file's. */
    bool under_launches; /* In a trace's stacks, put GPU work under the call that launched it. */
    bool aligns_ranks;   /* Put the ranks of a distributed job on one clock. */
} hl_needs;

typedef struct {
    /* What the user chose. */
    const char *format; /* Null to detect it. */
    hl_kind kind;       /* The model to take from a file that has several. */
    const char *metric; /* Only checked against the model. */
    bool with_async;    /* Count async spans, when a trace is turned into stacks. */
    bool growing;       /* The file is still being written, so its last record may be a fragment. */
    hl_time_range
        time;       /* Applied to profiles. A trace is read whole, since its start is not known. */
    bool addresses; /* Keep frames without a symbol apart, by putting the address in the name. */
    const char *nsys;    /* The program or its folder; null to search for it. */
    const char *handler; /* A Python file that is shown an MMTk binding's own records, or null. */
    bool keep_fields;    /* Keep such records' fields as arguments. */

    /* For formats that hold addresses and not names. */
    const char *symfs; /* A folder that stands for the recorded machine's root, or null. */
    bool source_lines, mangled;
    hl_inlining inlining;

    hl_tuning tuning; /* All zero for the default. */
    const hl_observer *observer;

    /* The loader sets the rest. */
    hl_needs needs;
    hl_stack_stream *stacks;       /* Null, or what a reader may hand its samples to. */
    const hl_sieve *sieve;         /* The same for the spans of a trace. */
    size_t file_index, file_count; /* Among the files that will be merged. */
} hl_read_request;

/* Adds samples that were taken at `ns`, for a format that keeps times under HL_NEED_ACTIVITY. */
static inline bool hl_add_activity(const hl_read_request *request, hl_profile *profile, hl_row row,
                                   int64_t ns, hl_error *err)
{
    return request->needs.parts & HL_NEED_ACTIVITY ? hl_profile_add_at(profile, row, ns, err)
                                                   : hl_profile_add(profile, row, err);
}

/* Which of the models that a file `has`, as HL_KIND_ bits, the command gets. A reader may fill them
 * all, or ask this to save itself the work. 0 means that the user chose one that the file lacks. */
unsigned hl_models_to_read(const hl_read_request *request, unsigned has);

/* The name of format `index`, or null past the last. */
const char *hl_format_name(size_t index);

#endif
