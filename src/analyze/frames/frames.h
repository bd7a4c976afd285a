/* frames.h: a trace as a series of frames, each with the work that belongs to it.
 *
 * A frame is anything that repeats: a rendered frame, a training step, a GC pause, a request.
 * Figures are doubles, added up in the order in which gpuprof.py added them, so that its ties and
 * roundings come out the same. */
#ifndef HL_FRAMES_H
#define HL_FRAMES_H

#include "analyze/trace/span_filter.h"
#include "base/number.h"

typedef enum {
    HL_FRAMES_OF_SPANS,    /* A repeated span, with what runs during it and what that launches. */
    HL_FRAMES_OF_ENCODERS, /* See model/trace/encoders.h. */
    HL_FRAMES_OF_PRESENTS, /* A frame-time capture. Its members are the busy times it states. */
} hl_frames_kind;

typedef HL_VEC(uint64_t) hl_frame_numbers;

/* What the user has said of the frames. */
typedef struct {
    const char *name;                 /* Of the repeated span. Null finds the obvious one. */
    const char *process, *swap_chain; /* Where to look for frames. Null is anywhere. */
} hl_frame_choice;

static inline bool hl_frames_are_chosen(const hl_frame_choice *choice)
{
    return choice->name || choice->process || choice->swap_chain;
}

typedef struct {
    hl_frame_choice choice;
    hl_frame_numbers numbers; /* Select only these, if there are any. */
    /* Frames that start in its window are selected. Its patterns choose the work that is counted,
     * and change no frame's length or idle time. */
    hl_span_scope scope;
    hl_span_grouping grouping;
    bool no_guess; /* With no name, take only a span that is called as frames are. */
} hl_frames_options;

/* A span that belongs to a frame. */
typedef struct {
    const hl_span *span;
    double us; /* Its self time within the frame. */
    uint32_t track;
    uint32_t group; /* HL_NONE if the filters leave it out. */
} hl_frame_member;

/* Sums that only an encoder log has. They are whole numbers, not scaled. */
typedef struct {
    hl_fixed draws, load_kb, store_kb;
} hl_pass_totals;

typedef struct {
    uint64_t number;
    int64_t start, end; /* When work can start in it. */
    /* These three are for frames of spans; see pace.c. */
    int64_t finish;       /* When its span and its GPU work have ended. */
    int64_t timed_from;   /* `start`, or later if the frame before was not finished by then. */
    int64_t queued_until; /* When the GPU has done the work of no frame that was ahead of it. */
    const hl_span *span;  /* One of these two is set. */
    const hl_mark *mark;
    uint32_t track;
    bool selected;
    hl_frame_member *members; /* By start. */
    size_t member_count;

    size_t spans, passes;
    double sum_us;  /* Of the members' `us`. */
    double span_us; /* The frame's time. For frames of spans, from `timed_from` to `finish`. */
    double idle_us; /* The part of that in which no member runs. */
    double gpu_us;  /* For frames of spans, when some GPU work runs. */
    hl_pass_totals totals;
} hl_trace_frame;

/* Summed over the selected frames. */
typedef struct {
    uint32_t group;
    uint64_t count;
    double us;
    hl_pass_totals totals;
} hl_frame_group;

typedef struct {
    const hl_trace *trace;
    hl_frames_kind kind;
    hl_str name;                 /* What a frame is called in the trace. */
    HL_VEC(hl_trace_frame) all;  /* By input, then by start. There is at least one. */
    hl_ids selected;             /* The same holds. */
    HL_VEC(hl_frame_group) rows; /* By `us`, largest first, then by first appearance. */
    hl_span_groups groups;
    hl_frame_member *members;
    hl_arena arena;
} hl_frames;

/* Tells the observer what it chose or left out. Release `out` whatever happens. */
bool hl_frames_find(const hl_trace *trace, const hl_frames_options *options,
                    const hl_observer *observer, hl_frames *out, hl_error *err);
void hl_frames_free(hl_frames *frames);

/* Whether hl_frames_find would know what the frames are without being told. */
bool hl_frames_are_obvious(const hl_trace *trace);

static inline const hl_trace_frame *hl_frames_selected(const hl_frames *frames, size_t index)
{
    return &frames->all.at[frames->selected.at[index]];
}

static inline uint32_t hl_frame_input(const hl_frames *frames, const hl_trace_frame *frame)
{
    return hl_track_process(frames->trace, frame->track)->input;
}

/* Another thread's span can outlast the frame, and counts only up to its end. GPU work is whole. */
static inline int64_t hl_member_end(const hl_trace_frame *frame, const hl_span *span)
{
    return span->flags & HL_SPAN_GPU_WORK ? hl_span_end(span)
                                          : HL_MIN(hl_span_end(span), frame->end);
}

/* The `span_us` of all frames, or of the selected ones. The caller frees them. */
double *hl_frames_times(const hl_frames *frames, bool only_selected);

/* A number among the arguments of the frame's span or mark, or NaN. */
double hl_frame_figure(const hl_frames *frames, const hl_trace_frame *frame, hl_str key);

#endif
