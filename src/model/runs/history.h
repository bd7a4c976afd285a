/* history.h: one line of a history file: a row of a board, or one metric of a benchmark. */
#ifndef HL_HISTORY_H
#define HL_HISTORY_H

#include "base/base.h"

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
