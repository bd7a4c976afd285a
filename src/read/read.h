/* read.h: from files of any known format to one capture. */
#ifndef HL_READ_H
#define HL_READ_H

#include "io/blocks.h"
#include "model/capture.h"
#include "model/profile/stack_stream.h"
#include "read/inputs.h"

/* From the start of each capture. Includes `from_ns`, and stops short of `to_ns`. */
typedef struct {
    bool given;
    int64_t from_ns, to_ns;
} hl_time_range;

static inline bool hl_time_range_holds(const hl_time_range *range, int64_t ns)
{
    return !range->given || (ns >= range->from_ns && ns < range->to_ns);
}

/* Which model to take from a file that has several. */
typedef enum { HL_KIND_ANY, HL_KIND_PROFILE, HL_KIND_TRACE } hl_kind;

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
};

/* When addresses get the frames of inlined functions. perf gives them to DWARF stacks only. */
typedef enum { HL_INLINE_AS_PERF, HL_INLINE_ALWAYS, HL_INLINE_NEVER } hl_inlining;

/* What the command needs, so that readers can skip the rest. */
typedef struct {
    const char *format; /* Null to detect it. */
    /* For a file that is of no format, or only looks like folded stacks: a format whose first
     * record can lie anywhere, or null. */
    const char *fallback;
    bool growing; /* The file is still being written, so its last record may be a fragment. */
    hl_kind kind;
    hl_kind preferred; /* With HL_KIND_ANY, what the command would rather have; by default the
                          profile. */
    bool takes_runs;   /* Otherwise a file of benchmark results is refused. */
    bool converts;     /* The result stands in for the file, so say what else the file holds. */
    unsigned needs;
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

    hl_tuning tuning;
    const hl_observer *observer;

    /* If set, it is shown each file's capture before that is merged, one at a time and in order,
     * and may change or drop the models. It must treat all files alike. */
    bool (*reduce)(void *reducer, hl_capture *one, const char *name, hl_error *err);
    void *reducer;
    /* Nothing needs to know which file a sample is from, so `reduce` may be shown several at once.
     */
    bool forgets_files;
    bool keeps_files_apart;  /* `reduce` takes each capture, so read each as if it were alone. */
    hl_stack_stream *stream; /* Or null. It is offered the samples only of a single file. */

    size_t file_index, file_count; /* For readers; the functions below set them. */
} hl_read_request;

/* Reads and merges the files. Damage that leaves something usable is told to the observer. */
bool hl_read_files(const char *const *paths, size_t count, const hl_read_request *request,
                   hl_capture *out, hl_error *err);

/* The same, except that gathered files which cannot be used, or hold another model than most, are
 * named to the observer and left out. */
bool hl_read_inputs(const hl_input *inputs, size_t count, const hl_read_request *request,
                    hl_capture *out, hl_error *err);

/* The name of format `index`, or null past the last. */
const char *hl_format_name(size_t index);

#endif
