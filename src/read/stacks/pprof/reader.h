/* reader.h: what the parts of the pprof reader share. Any table may come after the samples that
 * use it, so the whole message is in memory: it is outlined, its tables are resolved into frames,
 * and then its samples are added.
 *
 * Only the first fault is reported. After one, look-ups give empty results, so a caller checks
 * `failed` only before it acts on them. */
#ifndef HL_PPROF_READER_H
#define HL_PPROF_READER_H

#include "io/pprof_tags.h"
#include "read/damage.h"

typedef HL_VEC(hl_str) hl_pprof_messages;

/* From the ids of one table to positions in it. Small ids, the usual kind, need no hashing. */
typedef struct {
    uint32_t *small;
    size_t small_count;
    hl_map large;
} hl_pprof_index;

static inline uint32_t hl_pprof_find(const hl_pprof_index *index, uint64_t id)
{
    return id < index->small_count ? index->small[id] : hl_map_get(&index->large, id, 0);
}

/* A sample type. */
typedef struct {
    hl_str type;                      /* As the file has it. */
    hl_str name, unit;                /* Of its metric. */
    bool described;                   /* By one of hotlap's comments. */
    bool only_counts;                 /* It holds another type's sample counts, and is no metric. */
    uint32_t counts;                  /* The column of its sample counts, or HL_NONE. */
    hl_fixed step;                    /* What a value of 1 weighs. */
    uint32_t metric, negative_metric; /* HL_NONE until they are made. */
} hl_pprof_column;

typedef struct {
    hl_str file;
    const char *name;
    const hl_source *source;
    const hl_read_request *request;
    hl_capture *capture;
    hl_profile *profile;
    bool joins_others; /* It holds other files, whose stacks this one will repeat. */
    hl_arena arena;
    hl_error *err;
    bool failed;

    /* The outline. */
    hl_pprof_messages types, mappings, locations, functions, strings;
    HL_VEC(uint64_t) comments;
    int64_t started_ns, duration_ns, period;
    hl_str period_type;
    uint64_t default_type, drop_frames, keep_frames;
    uint32_t unknown_field; /* The number of one, or 0. */
    hl_str samples;         /* From the first to the last, with whatever lies between. */
    size_t sample_count;
    hl_str schedule;
    hl_ids sample_stacks; /* Filled only if the schedule is wanted. */

    /* From hotlap's comments. */
    int64_t tick_ns; /* 0 if the samples have no times. */
    bool mixes_runs; /* Another tool has merged recordings, so their runs' numbers clash. */

    uint32_t *string_ids; /* In the profile; HL_NONE until used. */
    hl_pprof_index location_index;
    hl_ids frames;      /* Of each location in turn, innermost first. */
    hl_ids first_frame; /* Of each location, and one more for the end. */
    bool *is_dropped;   /* By the profile's frame; null if the file asks to drop none. */
    HL_VEC(hl_pprof_column) columns;
    hl_fixed *unexplained; /* For each column, what a sample's times have yet to account for. */
} hl_pprof_reader;

/* Fails with the place of `part`, which lies in the file, and the fault. */
void hl_pprof_set_error(hl_pprof_reader *reader, hl_str part, const char *format, ...) HL_PRINTF(3);
#define hl_pprof_fail(...) (hl_pprof_set_error(__VA_ARGS__), hl_failure())

/* The numbers of a message's fields, by field number. Absent ones are 0. */
typedef struct {
    uint64_t at[8];
} hl_pprof_numbers;

#define HL_PPROF_NUMBER(numbers, tag) ((numbers).at[(tag) >> 3])

hl_pprof_numbers hl_pprof_read_numbers(hl_pprof_reader *reader, hl_str message, const char *what);

/* String `index`, which `message` refers to. */
hl_str hl_pprof_text(hl_pprof_reader *reader, hl_str message, uint64_t index);

/* The steps, in order. */
bool hl_pprof_read_metrics(hl_pprof_reader *reader);
bool hl_pprof_read_tables(hl_pprof_reader *reader);
bool hl_pprof_find_dropped(hl_pprof_reader *reader);
bool hl_pprof_read_samples(hl_pprof_reader *reader);
bool hl_pprof_read_schedule(hl_pprof_reader *reader);

bool hl_pprof_wants_schedule(const hl_pprof_reader *reader);

/* Takes the words of a comment that describes a run. */
void hl_pprof_read_run(hl_pprof_reader *reader, hl_str words);
/* Once the comments are read: checks that --time can apply, and cuts the durations to it. */
bool hl_pprof_settle_times(hl_pprof_reader *reader);
/* Whether rows are to be added from the samples' times, and not from their values. */
bool hl_pprof_wants_times(const hl_pprof_reader *reader);
/* Adds a sample from its times. `row` has its stack and labels, and `values` one for each column.
 */
bool hl_pprof_add_timed(hl_pprof_reader *reader, hl_str sample, hl_row row, const int64_t *values);

/* Takes the words of the comment that lists the moments of a heap's history. */
void hl_pprof_read_heap(hl_pprof_reader *reader, hl_str words);
/* Adds a sample's part of that history. `row` has its stack and labels. */
bool hl_pprof_add_heap_changes(hl_pprof_reader *reader, hl_str sample, hl_row row);

/* With `is_dropped`: how many frames of a stack stay, counted from its root. As in pprof, those
 * that come before the first frame that is not dropped stay too, so that no stack becomes empty. */
uint32_t hl_pprof_pruned_depth(const hl_pprof_reader *reader, const uint32_t *frames,
                               uint32_t depth);

/* The metric that takes a column's values below zero. */
uint32_t hl_pprof_negative_metric(hl_pprof_reader *reader, hl_pprof_column *column);

#endif
