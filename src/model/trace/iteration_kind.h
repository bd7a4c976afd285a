/* iteration_kind.h: what a reader states about one kind of iteration, such as the frames of a
 * frame-time capture: how they lie in a trace, and which figures they have.
 *
 * All zero describes a plain span that repeats. It owns the work that starts during it and the GPU
 * work that it launches. read/traces/iteration_kinds.h lists the other kinds. */
#ifndef HL_ITERATION_KIND_H
#define HL_ITERATION_KIND_H

#include "model/trace/args.h"

/* What a column shows of an iteration, or of a group's part in the mean iteration. Times are in
 * microseconds. */
typedef enum {
    HL_SHOWS_NOTHING, /* Ends a list of columns. */
    /* Of either. */
    HL_SHOWS_SPANS,
    HL_SHOWS_SUM,   /* Of those spans' self times. */
    HL_SHOWS_TOTAL, /* Of their argument `summed[total]`. */
    /* Of an iteration. */
    HL_SHOWS_HOLDERS, /* How many of its spans have the argument `summed[0]`. */
    HL_SHOWS_TIME,
    HL_SHOWS_IDLE,
    HL_SHOWS_GPU_BUSY,
    HL_SHOWS_START,
    HL_SHOWS_OWN_TIME, /* The duration of its own span. */
    HL_SHOWS_LATENCY,  /* From its start to the end of its GPU work. */
    HL_SHOWS_NUMBER,   /* Its argument `key`. */
    HL_SHOWS_FLAG,     /* Whether its argument `key` is true. */
    HL_SHOWS_TEXT,     /* Its argument `key`, which is a text. */
    /* Of a group. */
    HL_SHOWS_NAME,
    HL_SHOWS_SHARE,
    HL_SHOWS_EACH, /* The mean time of one span. */
} hl_iteration_value;

typedef struct {
    hl_iteration_value shows;
    const char *key;     /* In JSON and CSV; null keeps the column from programs. */
    const char *heading; /* Null keeps it from people. */
    /* People see the value divided by `unit`, to this many places. A `unit` of 0 lets hotlap
     * choose. */
    double unit;
    int places;
    size_t total;
} hl_iteration_column;

/* A part of an iteration's time that is no span, but an argument in milliseconds. */
typedef struct {
    const char *key, *name;
} hl_stated_part;

/* For frames that programs present to a screen, each swap chain on a track of its own. Lists have
 * commas between their names. */
typedef struct {
    const char *compositors;
    const char *bystanders;     /* Programs that present beside the one under test. */
    const char *rendered_types; /* Any other `frame_type` is that of a generated frame. */
} hl_screen;

enum { HL_MOST_TOTALS = 3 };

/* For iterations that each start at an instant mark, and so add no weight to a ranking. One owns
 * its process's spans up to the next mark, and lasts from their first start to their last end. All
 * but `describe` are keys of arguments, and any key may be null. */
typedef struct {
    const char *number;   /* The mark's. */
    const char *start_ns; /* The mark's time on the capture's own clock. */
    const char *order;    /* A span's place in the capture. Times are added up in this order. */
    const char *exact_us, *exact_start_us; /* A span's times, if finer than nanoseconds. */
    const char *summed[HL_MOST_TOTALS];    /* Whole numbers that spans have. */

    /* For --timeline: a span's number, the keys that programs get, up to a null, and its words. */
    const char *index;
    const char *const *listed;
    hl_str (*describe)(hl_args args, hl_arena *arena);
} hl_marked_work;

typedef struct hl_iteration_kind {
    /* Of its spans or marks, in any format that the trace was converted to. A null name is any. */
    const char *category, *name;
    const char *noun; /* What one is called, if `name` is null. */
    /* For iterations that overlap freely, the key of a whole number among their arguments. One owns
     * the spans of its process that have the same number, and those inside them. */
    const char *link;
    const char *jank; /* The key of an argument that lists, with commas, why one was janky. */
    const hl_marked_work *marked;
    const hl_stated_part *parts; /* If set, they stand in for all work. A null key ends them. */
    const hl_screen *screen;
    bool is_rendered; /* So its rate is in frames per second. */

    /* Beside those that all kinds have. Null for the columns of a plain span. */
    const hl_iteration_column *columns, *group_columns;
    const char *span_name;     /* What --by calls a span's name, if not "name". */
    const char *span_category; /* Likewise, if not "category". */
    const char *how_timed;     /* For the headline, or null. */
    const char *when_missing; /* The error for a capture of this kind that has no spans, or null. */
} hl_iteration_kind;

#endif
