/* build.h: how a reader fills a trace. Events may come in any order.
 *
 * Between hl_trace_open_input and hl_trace_close_input, one thread at a time adds to the trace.
 * Each input has processes and tracks of its own. */
#ifndef HL_TRACE_BUILD_H
#define HL_TRACE_BUILD_H

#include "model/trace/trace.h"

/* Makes `*trace` if it is null, and returns it. */
hl_trace *hl_trace_open_input(hl_trace **trace, const char *name);

static inline uint32_t hl_trace_string(hl_trace *trace, hl_str text)
{
    return hl_strings_intern(&trace->strings, text);
}

/* Interns a formatted text, while an input is open. */
uint32_t hl_trace_printf(hl_trace *trace, const char *format, ...) HL_PRINTF(2);

/* Stores a list of arguments, which ends with its end mark. An empty text or list gives 0. */
uint32_t hl_trace_add_args(hl_trace *trace, hl_str list);
/* Gives the list its end mark, stores it, and empties the buffer for the next. */
uint32_t hl_trace_take_args(hl_trace *trace, hl_buf *list);

/* Many lists can be stored in one call, if each is padded with this. The id of one that starts
 * `offset` bytes in then follows from the id of the first. */
static inline void hl_args_pad(hl_buf *lists)
{
    memset(hl_buf_reserve(lists, 4), 0, 4);
    lists->len = (lists->len + 3) & ~(size_t)3;
}

static inline uint32_t hl_args_id_at(uint32_t first, size_t offset)
{
    return first + (uint32_t)(offset / 4);
}

static inline hl_identity hl_numbered(int64_t number)
{
    return (hl_identity){number, 0};
}

/* Find or make. An identity that is not stated is the same one as 0. Set names directly. */
uint32_t hl_trace_process(hl_trace *trace, hl_identity pid);
uint32_t hl_trace_thread(hl_trace *trace, uint32_t process, hl_identity tid);

/* Counts a time towards the trace's extent. The functions below do so themselves. */
static inline void hl_trace_cover(hl_trace *trace, int64_t start, int64_t end)
{
    trace->start = HL_MIN(trace->start, start);
    trace->end = HL_MAX(trace->end, end);
}

/* A begin has these flags and no duration; an end has HL_SPAN_END_EVENT. An end closes the
 * innermost open begin whose name and category equal its own, where it has them; its `args` become
 * the span's `end_args`, and it passes on HL_SPAN_INCOMPLETE. Ties in time keep their order. */
#define HL_SPAN_BEGIN_EVENT (HL_SPAN_PAIRED | HL_SPAN_UNFINISHED)

/* Adds a whole span, a begin or an end. `parent` is worked out later. */
static inline void hl_trace_add_span(hl_trace *trace, uint32_t track, hl_span span)
{
    hl_trace_cover(trace, span.start, hl_span_end(&span));
    HL_PUSH(trace->tracks.at[track].spans, span);
}

/* The same, for a hot loop: the caller fills in the name, category, `args` and flags in place. */
static inline hl_span *hl_trace_new_span(hl_trace *trace, uint32_t track, int64_t start,
                                         int64_t duration)
{
    hl_track *owner = &trace->tracks.at[track];
    hl_trace_cover(trace, start, start + duration);
    HL_RESERVE(owner->spans, 1);
    hl_span *span = &owner->spans.at[owner->spans.len++];
    span->start = start;
    span->duration = duration;
    span->end_args = 0;
    return span;
}

/* The same for async spans, which pair up within a `lane`, and land on the async track of the
 * thread that began them. Give them the FIELDS that identify the lane in JSON. */
void hl_trace_add_async(hl_trace *trace, uint32_t thread, uint64_t lane, hl_span span);

void hl_trace_add_mark(hl_trace *trace, hl_mark mark);
void hl_trace_add_flow_point(hl_trace *trace, hl_flow_point point);

/* Sets where --time counts from, for a format whose clock starts with its recording. */
void hl_trace_set_origin(hl_trace *trace, int64_t origin);

typedef struct {
    uint64_t count;
    int64_t first_time; /* The earliest. */
    uint32_t first_name;
} hl_trace_fault;

typedef struct {
    hl_trace_fault unmatched_ends, unfinished, overlapping;
    uint64_t unfinished_async, unmatched_async; /* Usual at a recording's edges. */
} hl_trace_faults;

/* Pairs, sorts and nests the input's spans, on up to `threads` threads, and binds its flows. */
hl_trace_faults hl_trace_close_input(hl_trace *trace, size_t threads);

/* The rest is for the model's own files, and for closing a track in pieces. */

/* An end looks no further up than this for its begin, which keeps damaged input linear. */
enum { HL_MOST_PASSED_OVER = 1024 };

static inline bool hl_end_closes(const hl_span *end, const hl_span *begin)
{
    return (end->flags & HL_SPAN_ENDS_ANY) ||
           ((!end->name || end->name == begin->name) &&
            (!end->category || end->category == begin->category));
}

static inline void hl_close_span(hl_span *begin, const hl_span *end)
{
    begin->duration = end->start - begin->start;
    begin->end_args = end->args;
    begin->flags =
        (begin->flags & ~(uint32_t)HL_SPAN_UNFINISHED) | (end->flags & HL_SPAN_INCOMPLETE);
}

/* Pairs, sorts and nests events that are in the order of time. The first are `repeated`, as in
 * hl_piece. */
void hl_track_close_piece(hl_track *track, size_t repeated, hl_trace_faults *faults);

/* Gives the trace its final `start`, `end` and `origin`. */
void hl_trace_settle_extent(hl_trace *trace);

typedef struct {
    bool is_closed;
    hl_trace_faults faults;
} hl_closed_track;

typedef struct {
    hl_span span;
    uint64_t lane;
    uint32_t thread;
} hl_async_event;

typedef struct hl_trace_scaffold {
    hl_map process_ids, track_ids;
    HL_VEC(hl_async_event) async;
    HL_VEC(hl_closed_track) closed; /* For the first tracks, if some were closed in pieces. */
    size_t first_track, first_flow_point;
    bool has_origin;
    hl_buf text;
} hl_trace_scaffold;

uint32_t hl_trace_track(hl_trace *trace, uint32_t process, hl_identity tid, hl_track_kind kind);
uint32_t hl_trace_find_track(const hl_trace *trace, uint32_t process, hl_identity tid,
                             hl_track_kind kind);
void hl_trace_bind_flows(hl_trace *trace, size_t first_point);
void hl_trace_drop_scaffold(hl_trace *trace);

#endif
