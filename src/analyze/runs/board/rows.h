/* rows.h: one workload's launches as a row of a board. */
#ifndef HL_BOARD_ROWS_H
#define HL_BOARD_ROWS_H

#include "analyze/runs/board/board.h"

/* For one thread. Set the first three, and zero the rest. */
typedef struct {
    const hl_board *board;
    const hl_board_input *input;
    hl_score *next_score; /* With room for one for each group. */
    hl_arena arena;       /* Holds what the rows point to. */
    HL_VEC(double) samples[HL_SCORE_MEDIANS];
    HL_VEC(hl_str) texts, failures;
    HL_VEC(uint64_t) trees;
    HL_VEC(double) sides[2];
    hl_buf text;
    uint64_t last_tree;
    hl_str last_tree_name;
} hl_row_maker;

void hl_row_make(hl_row_maker *maker, const hl_launch_workload *workload, hl_board_row *row);
/* Releases all but the arena. */
void hl_row_maker_free(hl_row_maker *maker);

static inline uint64_t hl_tree_of(const hl_launch_record *launch)
{
    return hl_pair(launch->texts[HL_LAUNCH_COMMIT], launch->texts[HL_LAUNCH_COMMERCIAL]);
}

/* "commit+commercial", with a dash for what is unknown. Launches from a suite or from other tools
 * have only the first, unless they state both. */
hl_str hl_tree_name(const hl_launches *launches, uint64_t tree, hl_arena *arena);

#endif
