/* history_table.h: runs as a history: for each benchmark and metric a series of one value for each
 * commit, oldest first. An unknown text is empty, and every text is followed by a NUL. */
#ifndef HL_HISTORY_TABLE_H
#define HL_HISTORY_TABLE_H

#include "base/observer.h"
#include "model/runs/runs.h"

/* What the series of one file can share: a row of a table, or a commit. */
typedef struct {
    hl_str commit, date;
} hl_history_mark;

typedef struct {
    double value;   /* Finite. */
    uint32_t index; /* Its place in the series from 0, which counts the gaps too. */
    uint32_t mark;  /* In the history's `marks`, or HL_NONE. */
} hl_history_point;

typedef struct {
    hl_str name;
    hl_str metric, unit, arch;
    bool more_is_better, states_direction;
    bool secondary; /* Another metric of the same benchmark is shown by default. */
    HL_VEC(hl_history_point) points;
    /* Of a table: how many commits follow its last value, and whether its last cell held something
     * that is no number. */
    size_t commits_since;
    bool ends_unreadable;
} hl_history_series;

/* It borrows from its runs. */
typedef struct {
    HL_VEC(hl_history_series) series;
    HL_VEC(hl_history_mark) marks;
    bool marks_are_commits; /* One for each, in order. */
    hl_arena arena;
} hl_history_table;

/* Measurements without a revision are rows of a table, which are put in order of date. The notices
 * about that name `file`. Release `out` whatever happens. */
bool hl_history_table_build(const hl_runs *runs, const char *file, const hl_observer *observer,
                            hl_history_table *out, hl_error *err);
void hl_history_table_free(hl_history_table *history);

static inline hl_history_mark hl_history_mark_of(const hl_history_table *history,
                                                 hl_history_point point)
{
    return point.mark == HL_NONE ? (hl_history_mark){HL_S(""), HL_S("")}
                                 : history->marks.at[point.mark];
}

/* Whether `word` is the commit, or at least its first seven characters if it is a hash. */
bool hl_commit_is_called(hl_str commit, const char *word);
/* The last mark whose commit is called so, or HL_NONE. */
uint32_t hl_history_find_commit(const hl_history_table *history, const char *word);

/* "commit abc123", or else "index 12" with any date. It lives in `arena`. */
hl_str hl_history_place(const hl_history_table *history, hl_history_point point, hl_arena *arena);

/* A step of hl_history_table_build. It leaves each series' points oldest first, with their gaps,
 * and sets its `commits_since` to the commits that have no row for it. Fails if the order depends
 * on whether 01/02 is in January. */
bool hl_history_order_rows(hl_history_table *history, const char *file, const hl_observer *observer,
                           hl_error *err);

#endif
