/* diff.h: what changed between two sides, each of one or more captures, and whether it is real.
 * docs/internals/statistics.md explains the tests. */
#ifndef HL_DIFF_H
#define HL_DIFF_H

#include "analyze/frames/iterations.h"
#include "model/capture.h"
#include "stats/compare.h"
#include "stats/estimate.h"

/* No row is significant that moves by less than this share of the total. */
#define HL_DIFF_FLOOR 0.005
#define HL_DIFF_DISCOVERY_RATE 0.05

typedef enum { HL_BASE, HL_NEW_SIDE, HL_SIDES } hl_side;

typedef struct {
    const hl_capture *capture;
    const char *name;
    hl_span_scope scope; /* Of a trace. */
    int64_t written_ns;  /* When its file was last changed, since 1970; 0 if unknown. */
} hl_diff_input;

typedef struct {
    const hl_view_options *view;
    double noise; /* What a rerun is assumed to vary by, as a fraction; NaN to go by the data. */
    double min_change; /* A fraction. */
    bool normalize;
    hl_iteration_choice iterations; /* With no name, a span is taken that is surely a frame. */
    bool no_iterations;
    bool may_share_nothing; /* Results with no benchmark in common are no error: a gate says so. */
    bool by_path;           /* The rows are call paths. */
    bool with_tree;
    bool tree_is_optional; /* So that benchmark results, which have none, are no error. */
    size_t most_rows;  /* Of those too light to be significant; 0 for all. Not for benchmarks. */
    size_t most_paths; /* Their names are long, so only so many are kept. */
    /* Above 0 if the caller itself ran two inputs of benchmark results in turns. Their rounds then
     * form pairs, and this is the error rate of its look at them. */
    double rounds_error_rate;
} hl_diff_options;

typedef enum {
    HL_DIFF_OF_PROFILES,
    HL_DIFF_OF_SPANS,
    HL_DIFF_OF_ITERATIONS,
    HL_DIFF_OF_RUNS,
} hl_diff_kind;

/* Which noise the data shows. */
typedef enum {
    HL_COVERS_NOTHING,
    HL_COVERS_SAMPLING,
    HL_COVERS_CALLS,
    HL_COVERS_ITERATIONS,
    HL_COVERS_REPEATS, /* Within a file. */
    HL_COVERS_PHASES,
    HL_COVERS_PAIRS,
    HL_COVERS_RUNS, /* Between files. */
} hl_coverage;

typedef enum { HL_ON_BOTH_SIDES, HL_APPEARED, HL_VANISHED } hl_presence;

typedef struct {
    hl_str name;
    uint32_t id;
    hl_presence presence;
    hl_estimate sides[HL_SIDES]; /* An absent benchmark's value is NaN, and any other row's 0. */
    double counts[HL_SIDES];     /* A span's calls, or a benchmark's observations. */
    hl_change change;
    double p; /* Adjusted for the number of rows; NaN if the row was not tested. */
    bool significant;
    float unconfirmed; /* Of a benchmark; see hl_outcome. */
    /* Which of these make up a span's change: each is -1, 0 or 1. */
    int calls_moved, cost_moved;
} hl_diff_row;

static inline double hl_diff_delta(const hl_diff_row *row)
{
    return row->sides[HL_NEW_SIDE].value - row->sides[HL_BASE].value;
}

typedef HL_VEC(hl_diff_row) hl_diff_rows;

/* Among the rows from index `from` on. */
static inline size_t hl_count_significant(const hl_diff_rows *rows, size_t from)
{
    size_t count = 0;
    for (size_t i = from; i < rows->len; i++)
        count += rows->at[i].significant;
    return count;
}

typedef struct {
    double totals[HL_SIDES]; /* With all that it calls. */
    bool significant;
} hl_diff_node;

/* The stacks of both sides. Each weighs the larger of its two weights, so that none is lost. */
typedef struct {
    hl_view view;
    hl_diff_node *nodes; /* For each node of the view's tree. */
} hl_diff_tree;

typedef struct {
    hl_diff_kind kind;
    hl_str metric, unit;
    hl_str iteration; /* What a frame is called. */
    bool filtered;    /* The totals are of the work in a frame that the filters keep. */
    hl_str titles[HL_SIDES];
    size_t captures[HL_SIDES];
    uint64_t counts[HL_SIDES]; /* Of samples, spans, frames or observations; 0 if unknown. */

    double totals[HL_SIDES]; /* For one capture or frame; of runs, the geometric mean. */
    size_t compared;         /* The benchmarks in that mean. */
    hl_unsteadiness machine; /* As they show it. */
    hl_change change;
    hl_verdict verdict;
    bool more_is_better, normalized, by_path;
    bool counts_calls; /* Of profiles: their files say how often each function was called. */
    bool is_of_heap_recordings; /* Both sides are from `hotlap record --heap`. */
    hl_grouping by;
    double min_change;

    hl_coverage coverage;
    hl_run_order order;   /* With HL_COVERS_RUNS. */
    bool is_of_rounds;    /* The caller ran them, and so knows what more of them would cost. */
    double assumed_noise; /* The allowance for reruns in `change`, as a fraction. */
    bool noise_is_given;  /* By the options, and not judged from the data. */
    bool is_steady;       /* The machine's speed has no bearing on the metric. */
    double drift;         /* The move that most rows share, against which each is judged. */
    bool drifted;         /* It is beyond the noise. */
    HL_VEC(hl_str) notes;
    hl_doubts doubts; /* Of all captures. The notes have them too. */

    hl_diff_rows rows;  /* The largest change first: a difference, or for runs a ratio. */
    size_t all_rows;    /* Before they were cut to `most_rows` or `most_paths`. */
    hl_diff_rows paths; /* The significant call paths of profiles, if the rows are functions. */
    hl_diff_tree tree;

    hl_strings names;
    hl_arena arena;
} hl_diff;

/* The first `base_count` inputs are the base. One input alone must hold both sides: two columns of
 * weights, or two commands or variants. Release `out` whatever happens. */
bool hl_diff_captures(const hl_diff_input *inputs, size_t count, size_t base_count,
                      const hl_diff_options *options, const hl_observer *observer, hl_diff *out,
                      hl_error *err);
void hl_diff_free(hl_diff *diff);

#endif
