/* history.h: series of one value for each commit, oldest first. An unknown text is empty, and
 * every text is followed by a NUL. */
#ifndef HL_HISTORY_H
#define HL_HISTORY_H

#include "base/base.h"

/* What the series of one file can share: a row of a table, or a commit. */
typedef struct {
    hl_str commit, date;
} hl_history_mark;

typedef struct {
    double value;   /* Finite. */
    uint32_t index; /* Its place in the series from 0, which counts the gaps too. */
    uint32_t mark;  /* In the history's `marks`, or HL_NONE. */
} hl_history_point;

typedef enum { HL_BETTER_UNSTATED, HL_BETTER_LOWER, HL_BETTER_HIGHER } hl_better;

typedef struct {
    hl_str name; /* Unique in its history. */
    hl_str metric, unit, arch;
    hl_better better;
    bool secondary; /* Another metric of the same benchmark is shown by default. */
    HL_VEC(hl_history_point) points;
    /* Of a table: how many commits follow its last value, and whether its last cell held something
     * that is no number. */
    size_t commits_since;
    bool ends_unreadable;
} hl_history_series;

/* All zero is empty. */
typedef struct {
    HL_VEC(hl_history_series) series;
    HL_VEC(hl_history_mark) marks;
    bool marks_are_commits; /* One for each, in order. */
    bool ends_damaged;      /* Its last line is unreadable, as that of a file that was cut off. */
    hl_arena arena;
} hl_history;

void hl_history_free(hl_history *history);

static inline hl_history_mark hl_history_mark_of(const hl_history *history, hl_history_point point)
{
    return point.mark == HL_NONE ? (hl_history_mark){HL_S(""), HL_S("")}
                                 : history->marks.at[point.mark];
}

/* Whether `word` is the commit, or at least its first seven characters if it is a hash. */
bool hl_commit_is_called(hl_str commit, const char *word);
/* The last mark whose commit is called so, or HL_NONE. */
uint32_t hl_history_find_commit(const hl_history *history, const char *word);

/* "commit abc123", or else "index 12" with any date. It lives in `arena`. */
hl_str hl_history_place(const hl_history *history, hl_history_point point, hl_arena *arena);

/* One line of a history file: a row of a board, or one metric of a benchmark. */

#define HL_HISTORY_VERSION 1
#define HL_HISTORY_VERSION_KEY "hotlap_history"

typedef enum {
    HL_ENTRY_COMMIT,
    HL_ENTRY_COMMERCIAL,
    /* These name its series. With the two above they are its key. */
    HL_ENTRY_ARCH,
    HL_ENTRY_WORKLOAD,
    HL_ENTRY_SUBJECT,
    HL_ENTRY_BASELINE,
    HL_ENTRY_METRIC,
    HL_ENTRY_UNIT,
    HL_ENTRY_KEY_TEXTS,
    HL_ENTRY_BETTER = HL_ENTRY_KEY_TEXTS, /* "lower" or "higher". */
    HL_ENTRY_DATE,
    HL_ENTRY_TEXTS
} hl_entry_text;

typedef enum {
    HL_ENTRY_X_CPU,
    HL_ENTRY_X_SHIP,
    HL_ENTRY_SUBJECT_COST,
    HL_ENTRY_BASELINE_COST,
    HL_ENTRY_COLD_FIRST,
    HL_ENTRY_WARM_FIRST,
    HL_ENTRY_TTFP_WARM,
    HL_ENTRY_TTI_COLD,
    HL_ENTRY_RSS,
    HL_ENTRY_VALUE, /* A benchmark's line has this one alone, and a board's all the others. */
    HL_ENTRY_FIGURES
} hl_entry_figure;

extern const char *const hl_entry_text_keys[HL_ENTRY_TEXTS];
extern const char *const hl_entry_figure_keys[HL_ENTRY_FIGURES];

typedef struct {
    hl_str texts[HL_ENTRY_TEXTS];     /* Borrowed, and not always followed by a NUL. */
    double figures[HL_ENTRY_FIGURES]; /* NaN if unknown. */
} hl_history_entry;

#endif
