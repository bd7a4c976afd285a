/* profile.h: the profile model: weights on call stacks, with names exactly as they were read.
 *
 * Everything is interned, so a profile's size follows its distinct stacks, not its samples.
 * Text fields are ids in `strings`, where 0 means "not stated". */
#ifndef HL_PROFILE_H
#define HL_PROFILE_H

#include "base/base.h"
#include "base/intern.h"
#include "base/number.h"
#include "model/ids.h"
#include "model/profile/heap_history.h"
#include "model/profile/schedule.h"
#include "model/profile/times.h"
#include "model/profile/tree.h"

/* pprof files that hotlap wrote hold these values, so they must not change. */
enum {
    HL_FRAME_KERNEL = 1 << 0,
    HL_FRAME_JIT = 1 << 1,
    HL_FRAME_INLINED = 1 << 2,
    HL_FRAME_SYMBOL = 1 << 3,  /* The name is a linker's symbol, so it is shortened by default. */
    HL_FRAME_UNKNOWN = 1 << 4, /* No symbol was found; the name is a module or an address. */
    HL_FRAME_BLANK = 1 << 5,   /* The same, where the profiler printed nothing at all. */
    HL_FRAME_BROKEN = 1 << 6,  /* No function: the profiler's mark for a failed unwind. */
    HL_FRAME_THREAD = 1 << 7,  /* No function: a thread, standing at the root of its stacks. */
    HL_FRAME_GPU = 1 << 8,
    HL_FRAME_NUMBERED = 1 << 9, /* A span whose name ends in a serial number, as "step 12" does. */
};

typedef struct {
    uint32_t name, module, file, line;
    uint32_t flags;
    uint32_t start_line; /* The function's first line in `file`; 0 if unknown. */
    /* Of the instruction in the module's file; for a caller, of a byte of its call. It is 0 unless
     * the profile was recorded or read with HL_NEED_INSTRUCTIONS. */
    uint32_t offset;
} hl_frame;

/* The build id, in hexadecimal, of a module in which frames have offsets. A module that was rebuilt
 * between two captures has two. */
typedef struct {
    uint32_t module, id;
} hl_module_build;

/* Where a sample came from. */
typedef struct {
    int64_t pid, tid; /* Or HL_NO_ID. */
    uint32_t thread;  /* Its name. */
    uint32_t input;   /* The file. */
    uint32_t tags;    /* pprof's other labels, packed into one text; see model/profile/tags.h. */
} hl_labels;

/* Weights of different metrics are never added together. */
typedef struct {
    uint32_t name, unit;
    bool counted; /* Whether the format says how many samples lie behind a weight. */
    bool is_wait; /* A sample lasts from its time for as many nanoseconds as it weighs. */
    hl_fixed total;
    uint64_t samples;
    uint32_t place; /* Among a pprof file's sample types, from 1; 0 if it came from none. */
    size_t files;   /* That have it, if several were merged. */
} hl_metric;

/* How often the profiler sampled, as pprof states it. All zero if unknown. */
typedef struct {
    uint32_t type, unit; /* As in "cpu" and "nanoseconds". */
    int64_t length;
} hl_period;

typedef struct __attribute__((packed, aligned(4))) {
    hl_fixed weight; /* Never negative; see signs.h. */
    uint64_t samples;
    uint32_t stack, labels, metric;
} hl_row;

/* One run of a command that was recorded several times. The samples of run N, counted from 1, have
 * the tag HL_RUN_TAG with that number, and their times count from that run's start. */
typedef struct {
    int64_t started_ns, duration_ns;
} hl_recorded_run;

#define HL_RUN_TAG "run"

/* What a file does not say of a call. */
enum { HL_NO_SELF = 1 << 0, HL_NO_TOTAL = 1 << 1 };

/* The figures of a format that has callers and callees, and no stacks: those of the calls from one
 * line to one function or, with a `caller` and `site` of HL_NONE, those of a function as a whole.
 */
typedef struct {
    uint32_t caller, site, callee; /* Frames. The site is the caller at the line of the call. */
    uint32_t labels, metric;
    uint32_t unstated;
    uint64_t count;
    hl_fixed self, total; /* Of the callee. The total counts recursion once. */
} hl_stated_call;

/* The metric whose weights are numbers of calls. */
#define HL_CALLS_METRIC "calls"

typedef struct {
    hl_strings strings;
    HL_VEC(hl_frame) frames;
    hl_tree tree;
    HL_VEC(hl_labels) labels;
    HL_VEC(hl_metric) metrics; /* The first is the default. */
    HL_VEC(hl_row) rows;       /* One for each distinct stack, labels and metric. */
    /* Empty unless the capture has them and the reader was asked for them. Merging drops them, the
     * schedule and the runs, since separate recordings share no clock. */
    hl_sample_times times;
    hl_schedule schedule;
    bool has_unread_schedule;     /* Its file has one, which the command did not need. */
    HL_VEC(hl_recorded_run) runs; /* Those that finished; none unless a command was repeated. */
    hl_heap_history heap;         /* Merging drops it too. */
    /* If there are any, the stacks were estimated from these. A row's innermost frame is exact. */
    HL_VEC(hl_stated_call) calls;
    HL_VEC(hl_module_build) builds;
    hl_map frame_ids, label_ids, metric_ids, row_ids, call_ids;
    /* These spare the maps most entries: by name, the first frame that has it; and by stack, the
     * row of the first labels and metric. */
    hl_ids first_frames, first_rows;
    hl_map stack_ids;    /* By a digest of their frames; only those of hl_profile_add_paths. */
    int64_t duration_ns; /* From the first sample to the last; 0 if unknown. */
    int64_t started_ns;  /* Since 1970; 0 if unknown. */
    hl_period period;
    size_t files;           /* That were merged; otherwise 0. */
    bool rooted_at_threads; /* Folded stacks of this format begin with the thread's name. */
    bool counts_spans;      /* It was made from a trace, so its samples are spans. */
    bool has_base;          /* Its values below zero are a whole base profile, negated. */
} hl_profile;

hl_profile *hl_profile_new(void);
void hl_profile_free(hl_profile *profile);
/* Frees the tables that only adding to the profile needs. The next addition builds them again. */
void hl_profile_drop_indexes(hl_profile *profile);

static inline hl_str hl_profile_text(const hl_profile *profile, uint32_t id)
{
    return hl_strings_get(&profile->strings, id);
}

/* Each returns the id of an equal entry, adding one if there is none. */
uint32_t hl_profile_string(hl_profile *profile, hl_str text);
uint32_t hl_profile_frame(hl_profile *profile, hl_frame frame);
uint32_t hl_profile_labels(hl_profile *profile, hl_labels labels);
uint32_t hl_profile_metric(hl_profile *profile, hl_str name, hl_str unit, bool counted);
void hl_profile_add_build(hl_profile *profile, hl_module_build build);
bool hl_profile_has_metric(const hl_profile *profile, hl_str name);

/* hl_tree_add_paths, and faster where most of the stacks have come this way before. */
void hl_profile_add_paths(hl_profile *profile, hl_path *paths, size_t count);

/* hl_profile_frame for many frames, and faster. */
void hl_profile_add_frames(hl_profile *profile, const hl_frame *frames, size_t count,
                           uint32_t *ids);

/* Fails if the metric's total would overflow, so that no sum of rows can. */
bool hl_profile_add(hl_profile *profile, hl_row row, hl_error *err);

/* The index of the row with the same stack, labels and metric. A new one has no weight. */
uint32_t hl_profile_row(hl_profile *profile, hl_row row);

/* Adds to the call with the same frames, labels and metric. */
void hl_profile_add_call(hl_profile *profile, hl_stated_call call);

/* hl_profile_add for samples that were taken at `ns`, or in the interval that starts then. */
bool hl_profile_add_at(hl_profile *profile, hl_row row, int64_t ns, hl_error *err);

/* Adds the times of samples that the profile already has. Each `row` is an index of `rows`. */
void hl_profile_add_times(hl_profile *profile, const hl_row *rows, const hl_sample_times *times);

/* Adds the row to its metric's totals alone, and fails in the same way. */
bool hl_profile_count(hl_profile *profile, const hl_row *row, hl_error *err);
/* hl_profile_add for many rows, and faster. */
bool hl_profile_add_all(hl_profile *profile, const hl_row *rows, size_t count, hl_error *err);

/* Starts fetching the memory that adding the row will need. */
static inline void hl_profile_prefetch(const hl_profile *profile, const hl_row *row)
{
    if (row->labels || row->metric)
        hl_map_prefetch(&profile->row_ids, hl_pair(row->stack, row->labels), row->metric);
    else if (row->stack < profile->first_rows.len)
        hl_prefetch(&profile->first_rows.at[row->stack]);
}

/* `module` is a path. */
static inline bool hl_is_c_library(hl_str module)
{
    return hl_str_starts_in(hl_str_basename(module), "libc.so libc- libpthread ld-musl");
}

/* Adds one recording's start, length and period, any of which may be zero. */
void hl_profile_add_recording(hl_profile *profile, int64_t started_ns, int64_t duration_ns,
                              hl_period period);
/* Adds what `from` says of the recording as a whole: its length, start and period. */
void hl_profile_merge_facts(hl_profile *into, const hl_profile *from);

/* Adds the rows of `count` metrics of `from`, starting at `first`. */
bool hl_profile_merge(hl_profile *into, const hl_profile *from, size_t first, size_t count,
                      hl_error *err);

#endif
