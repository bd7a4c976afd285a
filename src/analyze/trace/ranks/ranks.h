/* ranks.h: the processes of a distributed job, and which of them the others wait for.
 *
 * A collective cannot finish until its last rank has entered it. So the ranks' parts of one are
 * matched up, the clocks are set by when those parts end, and each rank waits from its own start to
 * the last one's. A straggler is a rank that waits much less than the others, for whom they wait.
 * Times are nanoseconds. */
#ifndef HL_RANKS_H
#define HL_RANKS_H

#include "analyze/trace/span_filter.h"
#include "model/trace/gpu_launches.h"

/* A rank straggles if it costs the others at least this share of their time. */
#define HL_LEAST_STRAGGLE 0.05
/* With fewer steps nothing can be said of chance. */
enum { HL_FEWEST_STEPS_TO_CONFIRM = 3 };

typedef struct {
    uint64_t number;
    int64_t start, end;
} hl_rank_step;

/* Part of a rank's waiting. */
typedef struct {
    int64_t from, to;
    uint32_t collective;
    uint32_t culprit; /* Index of the rank that came last. */
} hl_wait;

typedef struct {
    uint32_t number;
    uint32_t input; /* Its first. */
    hl_ids tracks;
    HL_VEC(hl_rank_step) steps; /* By start, on its own clock. */
    int64_t shift;              /* That still has to be added to its times. */
    int64_t moved;              /* That hl_align_ranks has added. */
    uint32_t island; /* The first rank that collectives join it with; HL_NONE if none do. */

    /* The rest is of the matched collectives and their steps, on the common clock. */
    hl_window window;
    int64_t active;        /* The window less any gaps between recordings. */
    HL_VEC(hl_wait) waits; /* In order, and not overlapping. */
    int64_t in_collectives, waited;
    double caused; /* The others' waiting for it, added up. */
    double lead;   /* How much less it waits than their median. */
    size_t late_steps;
    bool straggles;
} hl_rank_figures;

/* One rank's part in a collective. */
typedef struct {
    uint32_t series; /* Collectives of one name and process group. */
    uint32_t rank;   /* Index. */
    uint32_t step;   /* Index among the rank's, or HL_NONE. */
    uint64_t step_number;
    int64_t ordinal; /* Within series, rank and step. */
    int64_t issued;  /* When the CPU asked for it, on the rank's own clock. */
    int64_t start, end;
    hl_span_ref span;
} hl_rank_part;

typedef struct {
    hl_str name;
    bool rooted; /* As a broadcast is, so that some ranks can leave before others come. */
    uint32_t ranks;
} hl_collective_series;

/* A run of `parts`, by rank. */
typedef struct {
    uint32_t first, count;
    uint32_t step; /* Index among the matched steps. */
} hl_collective;

/* A span that takes a straggler longer than the median of the others. */
typedef struct {
    hl_str name;   /* Empty for a step's time outside any span. */
    hl_str within; /* The annotation around it, or empty. */
    double own, typical;
} hl_rank_excess;

typedef struct {
    const hl_trace *trace;
    hl_strings names;
    HL_VEC(hl_rank_figures) all; /* By number. */
    uint64_t world_size;         /* 0 if the trace does not say. */
    uint32_t repeated_rank;      /* The number of one that has a step twice, or HL_NONE. */
    bool by_step; /* Otherwise the job marks no steps, and runs of collectives stand in for them. */
    HL_VEC(hl_collective_series) series;
    HL_VEC(hl_rank_part) parts;
    HL_VEC(hl_collective) matched;
    size_t unmatched_parts;

    size_t steps;
    double duration;               /* The mean rank's `active`. */
    uint32_t straggler;            /* Index of the worst, or HL_NONE. */
    double others_wait;            /* The mean over the ranks on its island that do not straggle. */
    HL_VEC(hl_rank_excess) excess; /* Of the worst, largest first. */
    hl_wait longest_wait;          /* Of any rank; empty if none waits. */
} hl_ranks;

/* Only the scope's window and names apply. With fewer than two ranks, or no `matched`, there are
 * no figures. */
hl_ranks hl_measure_ranks(const hl_trace *trace, const hl_span_scope *scope);
void hl_ranks_free(hl_ranks *ranks);

/* Moves the ranks whose clocks evidently differ from the first one's, and tells the observer. */
void hl_align_ranks(hl_trace *trace, const hl_observer *observer);

#endif
