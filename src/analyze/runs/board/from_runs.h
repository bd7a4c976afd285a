/* from_runs.h: other tools' results as launches, so that a board can rank them. */
#ifndef HL_BOARD_FROM_RUNS_H
#define HL_BOARD_FROM_RUNS_H

#include "analyze/runs/board/board.h"

typedef struct {
    hl_str variant;            /* Of all the runs; if empty, it is found in each name. */
    const hl_contest *contest; /* As the user named it. */
    hl_str title;              /* The workload, where a benchmark's whole name is its variant. */
    hl_str commit;             /* For runs that state none. */
    const char *metric;        /* Null for the first. */
    const hl_observer *observer;
} hl_run_adoption;

/* Appends to `launches`. The texts of `measure` live as long as those of the launches. */
bool hl_launches_adopt(hl_launches *launches, const hl_runs *runs, const hl_run_adoption *how,
                       hl_board_measure *measure, hl_error *err);

#endif
