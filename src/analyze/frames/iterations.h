/* iterations.h: a trace as a series of iterations, each with the work that belongs to it.
 *
 * An iteration is anything that repeats: a rendered frame, a training step, a GC pause, a request.
 * Users know it as a frame, from `hotlap frames`; in C names that word is kept for a stack's
 * frames.
 *
 * Figures are doubles, added up in the order of the capture. The scripts that users compare them
 * with do the same, so ties and roundings come out alike. */
#ifndef HL_ITERATIONS_H
#define HL_ITERATIONS_H

#include "analyze/trace/span_filter.h"
#include "base/number.h"
#include "model/trace/iteration_kind.h"

typedef HL_VEC(uint64_t) hl_iteration_numbers;

/* What the user has said of the iterations. */
typedef struct {
    const char *name;                 /* Of the repeated span. Null finds the obvious one. */
    const char *process, *swap_chain; /* Where to look for iterations. Null is anywhere. */
} hl_iteration_choice;

static inline bool hl_iterations_are_chosen(const hl_iteration_choice *choice)
{
    return choice->name || choice->process || choice->swap_chain;
}

typedef struct {
    hl_iteration_choice choice;
    hl_iteration_numbers numbers; /* Select only these, if there are any. */
    /* Iterations that start in its window are selected. Its patterns choose the work that is
     * counted, and change no iteration's length or idle time. */
    hl_span_scope scope;
    hl_span_grouping grouping;
    bool no_guess; /* With no name, take only a span that is called as iterations are. */
} hl_iterations_options;

/* A span that belongs to an iteration. */
typedef struct {
    const hl_span *span;
    double us; /* Its self time within the iteration. */
    uint32_t track;
    uint32_t group; /* HL_NONE if the filters leave it out. */
} hl_iteration_member;

typedef struct {
    uint64_t number;
    int64_t start, end; /* When work can start in it. */
    /* pace.c explains these three. */
    int64_t finish;       /* When its span and its GPU work have ended. */
    int64_t timed_from;   /* When its time begins: `start`, or later. */
    int64_t queued_until; /* When the GPU has done the work of no iteration that was ahead of it. */
    const hl_span *span;  /* One of these two is set. */
    const hl_mark *mark;
    uint32_t track;
    bool selected;
    hl_iteration_member *members; /* By start. */
    size_t member_count;

    size_t spans;
    size_t holders;                  /* See HL_SHOWS_HOLDERS. */
    double sum_us;                   /* Of the members' `us`. */
    double span_us;                  /* The iteration's time, from `timed_from` on. */
    double idle_us;                  /* The part of that in which no member runs. */
    double self_us;                  /* The part of `idle_us` that is within `span`. */
    double gpu_us;                   /* When some GPU work that it launched runs. */
    hl_fixed totals[HL_MOST_TOTALS]; /* Of the summed arguments: whole numbers, not scaled. */
} hl_iteration;

/* Summed over the selected iterations. */
typedef struct {
    uint32_t group;
    uint64_t count;
    double us;
    hl_fixed totals[HL_MOST_TOTALS];
} hl_iteration_group;

typedef struct {
    const hl_trace *trace;
    const hl_iteration_kind *kind;
    hl_str name;                     /* What an iteration is called in the trace. */
    HL_VEC(hl_iteration) all;        /* By input, then by start. There is at least one. */
    hl_ids selected;                 /* The same holds. */
    HL_VEC(hl_iteration_group) rows; /* By `us`, largest first, then by first appearance. */
    hl_span_groups groups;
    hl_iteration_member *members;
    hl_arena arena;
} hl_iterations;

/* Tells the observer what it chose or left out. Release `out` whatever happens. */
bool hl_iterations_find(const hl_trace *trace, const hl_iterations_options *options,
                        const hl_observer *observer, hl_iterations *out, hl_error *err);
void hl_iterations_free(hl_iterations *iterations);

/* The counted spans of one name, as the choice of iterations looks at them. */
typedef struct {
    uint64_t count;
    hl_fixed duration;
    uint32_t roles; /* Their flags, together. */
} hl_name_total;

/* Adds a track's spans, from index `first` on, to a table with an entry for each string. */
void hl_name_totals_add(hl_name_total *totals, const hl_track *track, size_t first);
void hl_name_total_merge(hl_name_total *into, const hl_name_total *more);

/* Whether hl_iterations_find would know what the iterations are without being told. `dropped` is
 * null, or such a table of the spans that the trace no longer has. */
bool hl_iterations_are_obvious(const hl_trace *trace, const hl_name_total *dropped);

static inline const hl_iteration *hl_iterations_selected(const hl_iterations *iterations,
                                                         size_t index)
{
    return &iterations->all.at[iterations->selected.at[index]];
}

static inline uint32_t hl_iteration_input(const hl_iterations *iterations,
                                          const hl_iteration *iteration)
{
    return hl_track_process(iterations->trace, iteration->track)->input;
}

/* Another thread's span can outlast the iteration, and counts only up to its end. GPU work is
 * whole. */
static inline int64_t hl_member_end(const hl_iteration *iteration, const hl_span *span)
{
    return span->flags & HL_SPAN_GPU_WORK ? hl_span_end(span)
                                          : HL_MIN(hl_span_end(span), iteration->end);
}

/* The `span_us` of all iterations, or of the selected ones. The caller frees them. */
double *hl_iterations_times(const hl_iterations *iterations, bool only_selected);

/* A number among the arguments of the iteration's span or mark, or NaN. */
double hl_iteration_figure(const hl_iterations *iterations, const hl_iteration *iteration,
                           hl_str key);
/* A text among the arguments of its span. It is empty if there is none. */
hl_str hl_iteration_text(const hl_iterations *iterations, const hl_iteration *iteration,
                         hl_str key);

#endif
