/* track_activity.h: how busy each track is, and where it idles longest. */
#ifndef HL_TRACK_ACTIVITY_H
#define HL_TRACK_ACTIVITY_H

#include "analyze/trace/span_filter.h"
#include "model/trace/sieve.h"

typedef struct {
    uint32_t track;
    uint64_t spans;
    int64_t busy;   /* The time that any of its spans covers. */
    bool has_calls; /* Not only mirrors or the profiler's wrapper. */
} hl_track_load;

/* Time between two spans in which the track has none. */
typedef struct {
    uint32_t track;
    hl_span before, after; /* The spans on either side. */
    int64_t start, duration;
    bool before_is_left_out, after_is_left_out; /* By the filters, so they must not be named. */
} hl_gap;

#define HL_GAPS_KEPT 5

typedef struct {
    HL_VEC(hl_track_load) tracks; /* Those with spans, the busiest first. */
    hl_gap gaps[HL_GAPS_KEPT];    /* The longest first. */
    size_t gap_count;
    uint64_t async_spans;
} hl_activity;

/* For each file, from its first span to the end of its last; the caller frees them. `only_calls`
 * passes over mirrors and wrappers. Without it, a single file has the trace's own extent. */
hl_window *hl_input_extents(const hl_trace *trace, bool only_calls);

/* How long the files of a trace were recording, within a window. They can be days apart. */
typedef struct {
    int64_t any;
    int64_t *by_input; /* The caller frees it. */
} hl_recorded_time;

hl_recorded_time hl_measure_recording(const hl_trace *trace, const hl_window *window);

/* Goes by the scope's window and --thread. The other filters change no figure, but a track of which
 * they leave no span is passed over. The caller frees `tracks.at`. */
hl_activity hl_measure_activity(const hl_trace *trace, const hl_span_scope *scope);

/* The same, for tracks that come in pieces. */
typedef struct {
    hl_span_filter filter;
    hl_activity found; /* In the tracks that have ended. */

    /* The track in hand. */
    hl_track_load load;
    hl_activity gaps;
    hl_gap next_gap; /* It has its first half. */
    bool is_begun, is_named;
} hl_activity_meter;

hl_activity_meter hl_activity_meter_new(const hl_trace *trace, const hl_span_scope *scope);
void hl_activity_meter_add(hl_activity_meter *meter, const hl_piece *piece);
void hl_activity_meter_free(hl_activity_meter *meter);

/* Adds the activity of other tracks of the same trace. */
void hl_activity_merge(hl_activity *into, const hl_activity *more);

/* The length of the union of some stretches, inside the window. Sorts them. */
int64_t hl_union_length(hl_window *stretches, size_t count, hl_window window);

#endif
