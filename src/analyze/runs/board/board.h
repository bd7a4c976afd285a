/* board.h: a scoreboard: how one variant, the subject, fares against one or two baselines on each
 * workload of each architecture. docs/board.md defines the figures. An unknown one is NaN, an
 * unknown text is empty, and every text is followed by a NUL. */
#ifndef HL_BOARD_H
#define HL_BOARD_H

#include "analyze/profile/view.h"
#include "model/doubts.h"
#include "model/runs/history.h"
#include "model/runs/launches.h"
#include "stats/estimate.h"

enum { HL_MOST_BASELINES = 2 };

/* Workloads whose `other_range` is above this many cores are called noisy. */
#define HL_NOISY_CORES 0.5

typedef struct {
    hl_str subject;
    hl_str baselines[HL_MOST_BASELINES]; /* The second may be empty. Rows go by the first. */
} hl_contest;

typedef enum {
    HL_SCORE_COST, /* The headline measure: `cpu` in summary.json. */
    HL_SCORE_FIRST,
    HL_SCORE_RSS,
    HL_SCORE_RSS_PEAK,
    HL_SCORE_COLD_FIRST,
    HL_SCORE_WARM_FIRST,
    HL_SCORE_TTFP_COLD,
    HL_SCORE_TTFP_WARM,
    HL_SCORE_TTI_COLD,
    HL_SCORE_TTI_WARM,
    HL_SCORE_CTI_COLD,
    HL_SCORE_CTI_WARM,
    HL_SCORE_TICK_INS,
    HL_SCORE_DRAW_INS,
    HL_SCORE_MEDIANS
} hl_score_median;

/* The good launches of one variant on one workload. */
typedef struct {
    hl_str variant;
    uint32_t count; /* At least 1. */
    uint32_t check_count;
    uint32_t first_launch; /* Of its group, while the row is made. */
    hl_str *checks;
    double medians[HL_SCORE_MEDIANS];
    double least, most; /* Of the cost. */
    double other_cores;
} hl_score;

/* Subject / baseline, or the inverse where more is better: above 1 the subject is worse. */
typedef struct {
    double value;
    double low, high; /* The 95% interval. */
} hl_ratio;

typedef struct {
    hl_str workload, unit;
    hl_str tree;               /* Each "commit+commercial" of its launches. */
    hl_str commit, commercial; /* Unless it mixes trees. */
    hl_score *scores;
    hl_str *failures;
    uint32_t score_count, failure_count;
    const hl_score *subject, *baselines[HL_MOST_BASELINES]; /* Null with no good launch. */

    hl_ratio ratios[HL_MOST_BASELINES];
    double spreads[HL_MOST_BASELINES][2];  /* The lowest and highest ratio of two launches. */
    hl_estimate shifts[HL_MOST_BASELINES]; /* Behind the intervals. */
    hl_ratio memory;                       /* Against the first baseline. */
    double other_range;
    bool is_startup; /* A "start:" workload, which the means and counts leave out. */
    bool checks_agree, mixes_trees, mixes_units;
} hl_board_row;

typedef struct {
    hl_str name, host;
    const hl_board_row **rows; /* Worst first. */
    size_t row_count;
    hl_ratio means[HL_MOST_BASELINES]; /* Geometric. */
    size_t rated, within;              /* Rows with a ratio, and those inside the margin. */
} hl_board_arch;

/* Set the first two, zero the rest, and add the architectures. */
typedef struct {
    hl_contest contest; /* Names that are left empty are chosen from the first architecture. */
    double margin;      /* A fraction. */

    hl_str metric, metric_unit; /* Of the cost: "cpu" and "ms", unless another was asked for. */
    bool more_is_better;
    hl_str date;                       /* Set by the caller. */
    hl_str commit, commercial, settle; /* Of the last architecture. */
    hl_str tree;
    HL_VEC(hl_board_arch) arches;
    hl_doubts doubts; /* From reading the files. Filled by the caller. */

    hl_strings variants; /* All that were seen. */
    hl_arena arena;
    HL_VEC(hl_arena) more_arenas;
} hl_board;

/* What a file's cost is. */
typedef struct {
    hl_launch_figure figure;
    hl_str metric, unit;
    bool more_is_better;
} hl_board_measure;

typedef struct {
    const char *name, *file; /* The architecture, and where its launches are from. */
    hl_launches *launches;
    hl_board_measure measure;
    const hl_view_options *view; /* Its `focus` and `ignore` choose workloads. */
    size_t threads;
    const hl_observer *observer;
} hl_board_input;

/* Takes over the texts of the launches, which can then only be freed. An input without launches
 * adds nothing but a warning. */
bool hl_board_add(hl_board *board, const hl_board_input *input, hl_error *err);

/* Fails if there is no architecture, or if a variant in `named` was never seen. */
bool hl_board_check(hl_board *board, const hl_contest *named, hl_error *err);

void hl_board_free(hl_board *board);

/* Whether it is sbsum.py's contest: the CPU of jit against that of ncpu. */
bool hl_board_is_classic(const hl_board *board);

/* The row's line in a history. */
hl_history_entry hl_board_entry(const hl_board *board, const hl_board_arch *arch,
                                const hl_board_row *row);

/* Row `index`, for a walk in order. Ranked rows lie all over memory, so it fetches ahead. */
static inline const hl_board_row *hl_board_row_at(const hl_board_arch *arch, size_t index)
{
    if (index + 8 < arch->row_count) {
        const hl_board_row *soon = arch->rows[index + 4];
        for (size_t at = 0; at < sizeof *soon + 64; at += 64)
            hl_prefetch((const char *)arch->rows[index + 8] + HL_MIN(at, sizeof *soon - 1));
        for (size_t at = 0; at < soon->score_count * sizeof(hl_score); at += 64)
            hl_prefetch((const char *)soon->scores + at);
        hl_prefetch(soon->workload.ptr);
    }
    return arch->rows[index];
}

/* The score may be null. */
static inline double hl_score_median_of(const hl_score *score, hl_score_median median)
{
    return score ? score->medians[median] : __builtin_nan("");
}

/* Whether the row enters the mean against that baseline. */
static inline bool hl_board_row_is_rated(const hl_board_row *row, size_t baseline)
{
    return !row->is_startup && row->ratios[baseline].value > 0;
}

#endif
