/* board.h: a scoreboard: how one variant, the subject, fares against one or two baselines on each
 * workload of each architecture. docs/reference/board.md defines the figures. An unknown one is
 * NaN, an unknown text is empty, and every text is followed by a NUL. */
#ifndef HL_BOARD_H
#define HL_BOARD_H

#include "analyze/runs/compare.h"
#include "model/doubts.h"
#include "model/runs/history.h"
#include "model/runs/launches.h"

enum { HL_MOST_BASELINES = 2 };

/* Workloads whose `other_range` is above this many cores are called noisy. */
#define HL_NOISY_CORES 0.5

/* The variants that a board compares. */
typedef struct {
    hl_str subject;
    hl_str baselines[HL_MOST_BASELINES]; /* The second may be empty. Rows go by the first. */
} hl_board_sides;

bool hl_board_compares(const hl_board_sides *sides, hl_str variant);

/* The good launches of one variant on one workload: those that worked, and have the cost. */
typedef struct {
    hl_str variant;
    uint32_t count; /* At least 1. */
    uint32_t check_count;
    hl_str *checks;
    double cost, least, most;    /* The median and the extremes. */
    double (*medians)[HL_MODES]; /* For each of hl_figures. */
    double other_cores;
    hl_series_list costs; /* Valid only while its architecture is being added. */
} hl_score;

/* Subject / baseline, or the inverse where more is better: above 1 the subject is worse. */
typedef struct {
    double value;     /* Of medians. */
    double low, high; /* The 95% interval, as `diff` gives it. */
} hl_ratio;

/* The revisions that a launch was built from. */
typedef struct {
    hl_str commit, commercial;
    hl_str name; /* "commit+commercial", with a dash for what is unknown. */
} hl_source_tree;

typedef struct {
    hl_str workload, unit;
    hl_source_tree tree; /* If it mixes trees, there is only a name, which lists them. */
    hl_score *scores;
    hl_str *failures;
    uint32_t score_count, failure_count;
    const hl_score *subject, *baselines[HL_MOST_BASELINES]; /* Null with no good launch. */

    hl_ratio ratios[HL_MOST_BASELINES];
    double spreads[HL_MOST_BASELINES][2]; /* The lowest and highest ratio of two launches. */
    hl_ratio memory;                      /* Against the first baseline. */
    hl_verdict verdict;                   /* Likewise, if the board is `with_verdicts`. */
    double other_range;
    bool is_startup; /* A "start:" workload, which the means and counts leave out. */
    bool checks_agree, mixes_trees, mixes_units;
} hl_board_row;

typedef struct {
    hl_str name, host;
    hl_board_row *rows; /* Worst first. */
    size_t row_count;
    hl_ratio means[HL_MOST_BASELINES]; /* Geometric. */
    size_t rated, within;              /* Rows with a ratio, and those inside the margin. */
} hl_board_arch;

/* Set the first four, zero the rest, and add the architectures. */
typedef struct {
    hl_board_sides named; /* By the user, who may leave any name empty. */
    double margin;        /* A fraction. */
    double noise;         /* As in hl_compare_options. */
    bool with_verdicts;   /* Their p-values take about as long as all the rest. */

    hl_board_sides sides;       /* With the empty names chosen from the first architecture. */
    hl_str metric, metric_unit; /* Of the cost: "cpu" and "ms", unless another was asked for. */
    bool more_is_better;
    hl_str date;         /* Set by the caller. */
    hl_source_tree tree; /* The commonest of the last architecture. */
    hl_str settle;       /* Of the last architecture. */
    HL_VEC(hl_board_arch) arches;
    hl_doubts doubts; /* From reading the files. Filled by the caller. */

    hl_strings variants; /* All that were seen. */
    hl_arena arena;
} hl_board;

typedef struct {
    hl_runs *runs; /* The board borrows their texts for as long as it lives. */
    const char *file;
    hl_str variant; /* Of all these runs. If it is empty, they state theirs, or their names do. */
    int64_t written_ns; /* When the file was last changed, since 1970; 0 if unknown. */
} hl_board_source;

/* Moves the launches of all sources into the first that has any, so that a launch in one file
 * replaces its namesake in an earlier one. Frees the emptied sources, and returns how many are
 * left. */
size_t hl_board_join_launches(hl_board_source *sources, size_t count);

typedef struct {
    const char *name; /* Of the architecture. */
    const hl_board_source *sources;
    size_t source_count;
    const hl_view_options
        *view;     /* Its `metric` is the cost; `focus` and `ignore` choose workloads. */
    hl_str commit; /* Of results that are no launches. */
    const hl_observer *observer;
    size_t threads;
} hl_board_input;

/* An input without launches adds nothing but a warning. */
bool hl_board_add(hl_board *board, const hl_board_input *input, hl_error *err);

/* Fails if there is no architecture, or if a variant that the user named was never seen. */
bool hl_board_check(hl_board *board, hl_error *err);

void hl_board_free(hl_board *board);

/* Whether it is sbsum.py's board: the CPU of jit against that of ncpu. */
bool hl_board_is_classic(const hl_board *board);

/* The row's line in a history. */
hl_history_entry hl_board_entry(const hl_board *board, const hl_board_arch *arch,
                                const hl_board_row *row);

/* For these two the score may be null. */
static inline double hl_score_cost(const hl_score *score)
{
    return score ? score->cost : __builtin_nan("");
}

static inline double hl_score_median(const hl_score *score, size_t figure, hl_launch_mode mode)
{
    return score ? score->medians[figure][mode] : __builtin_nan("");
}

/* Whether the row enters the mean against that baseline. */
static inline bool hl_board_row_is_rated(const hl_board_row *row, size_t baseline)
{
    return !row->is_startup && row->ratios[baseline].value > 0;
}

#endif
