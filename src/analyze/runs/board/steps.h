/* steps.h: what the steps of adding an architecture share. gather.c sorts its runs by workload and
 * variant, rows.c takes their medians, and ratios.c compares the variants. */
#ifndef HL_BOARD_STEPS_H
#define HL_BOARD_STEPS_H

#include "analyze/runs/board/board.h"

/* One of the input's sources. */
typedef struct {
    const hl_runs *runs;
    bool has_launches;  /* Which go under their own variants, and whose failures are shown. */
    hl_run_table table; /* The series of the cost. */
    double cost_scale;  /* From a stored value of the cost to the board's unit. */
    uint32_t *figures;  /* For each metric, its index in hl_figures, or HL_NONE. */
} hl_board_file;

/* A series of one workload and variant, or one launch of theirs that has no cost. */
typedef struct {
    uint32_t workload; /* An id in `workloads`. */
    uint32_t group;    /* One for each workload and variant, in order of first appearance. */
    hl_str variant;
    const hl_board_file *file;
    const hl_run_series *series;
    const hl_measurement *failed; /* Set if `series` is null. */
    hl_str reason;                /* Empty if it worked, and only lacks the cost. */
} hl_board_part;

typedef struct {
    hl_str name;
    double place; /* See hl_variant_place. */
} hl_board_variant;

typedef struct {
    hl_board *board;
    const hl_board_input *input;
    hl_board_file *files;
    HL_VEC(hl_board_part) parts; /* By workload and then group. */
    bool has_runs;               /* Even if the filters left no part. */
    hl_strings workloads;
    HL_VEC(hl_board_variant) variants; /* In order of first appearance. */
    bool is_from_script;               /* It has only launches, and no suite made them. */
    hl_source_tree last_tree;
    hl_arena arena; /* For what the board does not keep. */
} hl_arch_maker;

/* Sets the maker's files, parts and variants, and the board's metric. */
bool hl_arch_gather(hl_arch_maker *maker, hl_error *err);

/* The name has only the commit, unless the run states both or the maker `is_from_script`. */
hl_source_tree hl_tree_of(hl_arch_maker *maker, const hl_board_file *file,
                          const hl_measurement *run);

/* Makes the rows, in order of first appearance and without their ratios. */
void hl_arch_make_rows(hl_arch_maker *maker, hl_board_arch *arch);

/* Sets the ratios of the rows, and the means and counts. */
void hl_arch_rate(const hl_arch_maker *maker, hl_board_arch *arch);

/* The metric of resident memory: a launch's, in MB, or else other tools', in bytes. Or HL_NONE. */
uint32_t hl_memory_metric(const hl_runs *runs);

#endif
